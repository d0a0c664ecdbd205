package negotiate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/negotiate"
)

const (
	json = "application/json"
	text = "text/plain; charset=utf-8"
	html = "text/html"
)

var offers = negotiate.Offer(json, text, html)

var picks = []struct {
	rule, accept, want string
	unacceptable       bool
}{
	{rule: "an empty header accepts anything", accept: "", want: json},
	{rule: "so does */*", accept: "*/*", want: json},
	{rule: "a browser gets a page", accept: "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", want: html},
	{rule: "the server breaks a tie", accept: "text/html, text/plain, application/json", want: json},
	{rule: "q ranks", accept: "application/json;q=0.5, text/html;q=0.501", want: html},
	{rule: "a subtype beats its wildcard", accept: "text/*, text/plain;q=0.1", want: html},
	{rule: "in any order", accept: "text/plain;q=0.1, text/*", want: html},
	{rule: "a type's wildcard beats */*", accept: "*/*, application/*;q=0.2", want: text},
	{rule: "q=0 excludes", accept: "*/*, application/json;q=0", want: text},
	{rule: "case and spaces do not matter", accept: " TEXT/Html ; Q=0.9 ,\t*/*;q=0.1", want: html},
	{rule: "a parameter must match", accept: "text/html;level=1, text/plain;q=0.1", want: text},
	{rule: "a parameter is more specific", accept: `text/plain;charset="UTF-8";q=0, text/plain, text/html;q=0.1`, want: html},
	{rule: "what follows q is not a parameter", accept: "text/html;q=1;ext=x", want: html},
	{rule: "a quoted comma does not split", accept: `image/png;a="x\",text/html,", text/plain;q=0.1`, want: text},
	{rule: "Java's default is understood", accept: "text/html;q=.1, image/gif, *; q=.2, */*; q=.2", want: json},
	{rule: "a malformed q drops its range", accept: "text/html;q=2, text/html;q=1.5, text/html;q=NaN, text/html;q=0.x, text/plain;q=0.1", want: text},
	{rule: "junk is passed over", accept: ",,;/,*/html,text/html", want: html},
	{rule: "nothing fits", accept: "image/png", want: json, unacceptable: true},
	{rule: "the fallback avoids what is excluded", accept: "application/json;q=0", want: text, unacceptable: true},
	{rule: "everything is excluded", accept: "*/*;q=0", want: json, unacceptable: true},
	{rule: "the longest header is read", accept: fmt.Sprintf("%4096s", html), want: html},
	{rule: "a longer one is not", accept: fmt.Sprintf("%4097s", html), want: json},
}

func accepting(lines ...string) *http.Request {
	return &http.Request{Header: http.Header{"Accept": lines}}
}

func TestPick(t *testing.T) {
	for _, tt := range picks {
		if got, ok := offers.Pick(accepting(tt.accept)); got != tt.want || ok == tt.unacceptable {
			t.Errorf("%s: Pick(%.80q) = %q, %v; want %q, %v", tt.rule, tt.accept, got, ok, tt.want, !tt.unacceptable)
		}
	}
	if got, ok := offers.Pick(&http.Request{}); got != json || !ok {
		t.Errorf("with no header: got %q, %v", got, ok)
	}
	if got, _ := offers.Pick(accepting("text/plain;q=0.1", html)); got != html {
		t.Errorf("over two lines: got %q", got)
	}
}

func TestPickDoesNotAllocate(t *testing.T) {
	r := accepting("text/html,text/plain;charset=utf-8;q=0.9,*/*;q=0.8")
	if n := testing.AllocsPerRun(100, func() { offers.Pick(r) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBadOffersPanic(t *testing.T) {
	for _, bad := range [][]string{nil, {"html"}, {"text/*"}, {""}, strings.Fields(strings.Repeat("a/b ", 17))} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.HasPrefix(message, "negotiate: ") {
					t.Errorf("Offer(%q) panicked with %s", bad, message)
				}
			}()
			negotiate.Offer(bad...)
		}()
	}
}

func TestFromTerminal(t *testing.T) {
	for agent, want := range map[string]bool{
		"curl/8.5.0": true, "curl": true, "Wget/1.21": true, "HTTPie/3.2.2": true,
		"": false, "curlew/1": false, "PycURL/7 libcurl/8": false, "Go-http-client/1.1": false,
	} {
		if got := negotiate.FromTerminal(&http.Request{Header: http.Header{"User-Agent": {agent}}}); got != want {
			t.Errorf("%q: got %v", agent, got)
		}
	}
}

func FuzzPick(f *testing.F) {
	for _, tt := range picks {
		if len(tt.accept) < 200 {
			f.Add(tt.accept)
		}
	}
	f.Fuzz(func(t *testing.T, accept string) {
		got, ok := offers.Pick(accepting(accept))
		if !slices.Contains([]string{json, text, html}, got) {
			t.Fatalf("picked %q, which was not offered", got)
		}
		if alone, okAlone := negotiate.Offer(got).Pick(accepting(accept)); okAlone != ok {
			t.Fatalf("%q is acceptable among others: %v; alone: %v", alone, ok, okAlone)
		}
		if len(accept) > 0 && len(accept) < 2000 {
			if twice, _ := offers.Pick(accepting(accept, accept)); twice != got {
				t.Fatalf("picked %q, but %q when the header is repeated", got, twice)
			}
		}
	})
}

func Example() {
	formats := negotiate.Offer("application/json", "text/csv")

	r := &http.Request{Header: http.Header{"Accept": {"text/*, */*;q=0.5"}}}
	fmt.Println(formats.Pick(r))
	// Output: text/csv true
}
