package headervalue_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/core/internal/headervalue"
)

var values = []struct {
	name, usual string
	others      []string
}{
	{"Authorization", "Bearer aB", []string{"bearer aB", "BEARER   aB", "Bearer\taB", " Bearer aB "}},
	{"Authorization", "Bearer " + strings.Repeat("aB", 2000), nil},
	{"Authorization", "Basic YTpiYw==", []string{"basic YTpiYw==", "Basic YTpiYx==", "Basic YTpiY/=="}},
	{"Authorization", "Basic YTpiY2Q=", []string{"Basic YTpiY2R="}},
	{"Authorization", "Basic notBase64", nil},
	{"Authorization", "DPoP aB", []string{"dpop aB"}},
	{"Authorization", "Api-Key aB", []string{"API-KEY aB"}},
	{"Authorization", `Digest username="a  B"`, []string{`digest  username="a  B"`}},
	{"Authorization", "bareKey", nil},
	{"Authorization", "", nil},
	{"Proxy-Authorization", "Token aB", []string{"token  aB"}},
	{"Host", "example.com", []string{"Example.COM", "example.com.", "example.com:", "example.com:80", "example.com.:0443"}},
	{"Host", "example.com:8080", []string{"EXAMPLE.com.:08080"}},
	{"Host", "[2001:db8::1]", []string{"[2001:DB8:0::01]:443"}},
	{"Host", "[::1]:8080", []string{"[0::1]:8080"}},
	{"Host", ":80", nil},
	{"X-Forwarded-Host", "example.com", []string{"Example.com:443"}},
	{"Origin", "https://example.com", []string{"HTTPS://Example.com.:443"}},
	{"Origin", "https://example.com:80", nil},
	{"Origin", "null", nil},
	{"X-Api-Key", "bearer  aB.", nil},
}

func TestCanonical(t *testing.T) {
	for _, v := range values {
		for _, spelling := range append(v.others, v.usual) {
			if got := headervalue.Canonical(v.name, spelling); got != v.usual {
				t.Errorf("%s: %q is spelled %q, want %q", v.name, spelling, got, v.usual)
			}
		}
		if n := testing.AllocsPerRun(10, func() { headervalue.Canonical(v.name, v.usual); headervalue.Bearer(v.usual) }); n > 0 {
			t.Errorf("%s: %q takes %v allocations", v.name, v.usual, n)
		}
	}
}

func TestBearer(t *testing.T) {
	for value, want := range map[string]string{
		"Bearer aB": "aB", "bEARER \t aB ": "aB",
		"": "", "Bearer": "", "Bearer ": "", "BeareraB": "", "Basic aB": "", "aB": "", "Bearer a b": "",
	} {
		if got := headervalue.Bearer(value); got != want {
			t.Errorf("%q has the token %q, want %q", value, got, want)
		}
	}
}

// A canonical spelling is final, and means to a server what the value did.
func FuzzCanonical(f *testing.F) {
	for _, v := range values {
		for _, spelling := range append(v.others, v.usual) {
			f.Add(spelling)
		}
	}
	basic := func(value string) ([2]string, bool) {
		user, password, ok := (&http.Request{Header: http.Header{"Authorization": {value}}}).BasicAuth()
		return [2]string{user, password}, ok
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, name := range []string{"Authorization", "Host", "Origin"} {
			once := headervalue.Canonical(name, value)
			if twice := headervalue.Canonical(name, once); twice != once || (once == "") != (value == "") {
				t.Errorf("%s: %q is spelled %q, and then %q", name, value, once, twice)
			}
		}
		canonical := headervalue.Canonical("Authorization", value)
		if headervalue.Bearer(canonical) != headervalue.Bearer(value) {
			t.Errorf("%q has another token than %q", canonical, value)
		}
		after, _ := basic(canonical)
		if before, ok := basic(value); ok && after != before && !strings.ContainsAny(value, "\r\n") {
			t.Errorf("%q has another password than %q", canonical, value)
		}
	})
}
