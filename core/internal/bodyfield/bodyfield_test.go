package bodyfield_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/core/internal/bodyfield"
)

const (
	form      = "application/x-www-form-urlencoded"
	jsonType  = "application/json"
	multipart = "multipart/form-data; boundary=b"
	absent    = "(absent)"
	ambiguous = "(ambiguous)"
)

func part(parameters, value string) string {
	return "--b\r\nContent-Disposition: form-data; " + parameters + "\r\n\r\n" + value + "\r\n"
}

var (
	annPart = part(`name="user"`, "Ann")
	end     = "--b--\r\n"
	padding = strings.Repeat("x", 64<<10-len("user=ann&"))
)

var requests = []struct{ rule, contentType, query, body, want string }{
	{"a form", form, "next=1", "password=1&user=+Ann%09", "ann"},
	{"a name in any case and escaping", form + "; charset=UTF-8", "", "%55SER=ann", "ann"},
	{"spaces and the like anywhere", form, "", "user=a+n%C2%A0n%00%EF%BB%BF", "ann"},
	{"64 KiB", form, "", "user=ann&" + padding, "ann"},
	{"multipart", multipart, "", part(`name="photo"; filename="a"`, "x") + annPart + end, "ann"},
	{"JSON", jsonType, "", ` {"a":{"user":"bob"},"user":" Ann"} `, "ann"},
	{"a name that only encoding/json folds", jsonType, "", `{"u\u017fer":"ann"}`, "ann"},
	{"a whole number", jsonType, "", `{"user": 7 }`, "7"},
	{"JSON with no type", "", "", `{"user":"ann"}`, "ann"},
	{"JSON as fetch sends it", "text/plain;charset=UTF-8", "", `{"user":"ann"}`, "ann"},
	{"JSON as curl sends it", form, "", `{"user":"ann","password":"%;"}`, "ann"},
	{"JSON with a suffix", "application/vnd.api+json", "", `{"user":"ann"}`, "ann"},

	{"no body", jsonType, "", "", absent},
	{"another field", form, "", "username=ann", absent},
	{"a field inside it", form, "", "user[name]=ann", absent},
	{"a blank", form, "", "user=+", absent},
	{"null", jsonType, "", `{"user":null}`, absent},
	{"a nested field", jsonType, "", `{"a":{"user":"ann"}}`, absent},

	{"over 64 KiB", form, "", "user=ann&x" + padding, ambiguous},
	{"in the query", form, "User=bob", "user=ann", ambiguous},
	{"only in the query", "", "a=%;%75ser=bob", "", ambiguous},
	{"twice in a form", form, "", "user=ann&USER=bob", ambiguous},
	{"twice, once blank", form, "", "user=&user=bob", ambiguous},
	{"twice in multipart", multipart, "", annPart + part("name=user", "bob") + end, ambiguous},
	{"twice in JSON", jsonType, "", `{"user":"ann","uſer":"bob"}`, ambiguous},
	{"with brackets that a binder drops", form, "", "user=ann&user[]=bob", ambiguous},
	{"only with brackets", multipart, "", part(`name="us[]er"`, "bob") + end, ambiguous},
	{"with brackets in the query", form, "user%5B%5D=bob", "user=ann", ambiguous},
	{"after a space", form, "", "user=r1& user=ann", ambiguous},
	{"after a space in the query", form, "+user=ann", "user=r1", ambiguous},
	{"before a NUL", form, "", "user=r1&user%00x=ann", ambiguous},
	{"before a NUL in a malformed query", form, "user%00%zz=ann", "user=r1", ambiguous},
	{"before a NUL in JSON", jsonType, "", `{"user":"r1","user\u0000":"ann"}`, ambiguous},
	{"as a list's item", form, "", "user[0]=ann", ambiguous},
	{"a form inside JSON with no type", "", "", `{"user":"r1","a":"&user=ann&"}`, ambiguous},
	{"JSON after a byte order mark", form, "", "\ufeff" + `{"user":"ann"}`, ambiguous},
	{"a part with two names", multipart, "", annPart + part(`name="a"; name="user"`, "bob") + end, ambiguous},
	{"a part with an encoded name", multipart, "", annPart + part(`name="user"; name*=UTF-8''a`, "bob") + end, ambiguous},
	{"a name in single quotes", multipart, "", annPart + part(`name='user'`, "bob") + end, ambiguous},
	{"a part after the last", multipart, "", annPart + end + part(`name="user"`, "bob") + end, ambiguous},
	{"as a file", multipart, "", part(`name="user"; filename="a"`, "bob") + end, ambiguous},
	{"a malformed form", form, "", "user=ann&a=1;user=bob", ambiguous},
	{"multipart cut short", multipart, "", annPart, ambiguous},
	{"trailing data", jsonType, "", `{"user":"ann"}{"user":"bob"}`, ambiguous},
	{"a batch", jsonType, "", `[{"user":"ann"}]`, ambiguous},
	{"a list", jsonType, "", `{"user":["ann"]}`, ambiguous},
	{"a number with other spellings", jsonType, "", `{"user":7.0}`, ambiguous},
	{"a number that a float rounds", jsonType, "", `{"user":9007199254740993}`, ambiguous},
	{"a form inside JSON", form, "", `{"user":"ann","a":"&user=bob&"}`, ambiguous},
	{"a form after JSON", form, "", `{"user":"ann"}&user=bob`, ambiguous},
	{"multipart after JSON", multipart, "", `{"user":"bob"}` + "\r\n" + annPart + end, ambiguous},
	{"XML inside JSON", "application/xml", "", `{"user":"ann","a":"<a><user>bob</user></a>"}`, ambiguous},
	{"a type that starts as XML", "application/xml+json", "", `{"user":"ann"}`, ambiguous},
	{"YAML", "application/yaml", "", "user: ann", ambiguous},
	{"a form with no type", "", "", "user=ann", ambiguous},
	{"a malformed type", form + "; a", "", "user=ann", ambiguous},
	{"another character set", jsonType + "; charset=utf-7", "", `{"user":"ann"}`, ambiguous},
}

func post(contentType, query, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.URL.RawQuery, r.GetBody = query, nil
	if contentType != "" {
		r.Header.Set("Content-Type", contentType)
	}
	return r
}

func read(r *http.Request) string {
	value, result := bodyfield.Read(r, "user")
	return value + map[bodyfield.Result]string{bodyfield.Absent: absent, bodyfield.Ambiguous: ambiguous}[result]
}

func expect(t *testing.T, when string, r *http.Request, want string) {
	t.Helper()
	if got := read(r); got != want {
		t.Errorf("%s: got %s, want %s", when, got, want)
	}
}

func TestRead(t *testing.T) {
	for _, tt := range requests {
		for _, chunked := range []bool{false, true} {
			t.Run(fmt.Sprint(tt.rule, ", chunked ", chunked), func(t *testing.T) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					expect(t, "at first", r, tt.want)
					r = r.WithContext(t.Context())
					expect(t, "for another limiter", r, tt.want)
					r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
					if body, err := io.ReadAll(r.Body); err != nil || string(body) != tt.body {
						t.Errorf("the handler read %d bytes of %d: %v", len(body), len(tt.body), err)
					}
					_ = r.Body.Close()
					expect(t, "after the handler", r, tt.want)
				}))
				defer server.Close()
				body := io.Reader(strings.NewReader(tt.body))
				if chunked && tt.body != "" {
					body = io.MultiReader(body)
				}
				res, err := server.Client().Post(server.URL+"?"+tt.query, tt.contentType, body)
				if err != nil {
					t.Fatal(err)
				}
				_ = res.Body.Close()
			})
		}
	}
}

func TestHeadersThatHideTheBody(t *testing.T) {
	for line, want := range map[[2]string]string{
		{"Content-Encoding", "gzip"}: ambiguous, {"Content-Encoding", "identity"}: "ann", {"Content-Type", "application/xml"}: ambiguous,
		{"Connection", "close, content-type"}: ambiguous, {"Connection", "keep-alive"}: "ann",
	} {
		r := post(form, "", "user=ann")
		r.Header.Add(line[0], line[1])
		expect(t, line[1], r, want)
	}
}

func TestAfterOtherMiddleware(t *testing.T) {
	for contentType, body := range map[string]string{form: "user=ann", multipart: annPart + end} {
		r := post(contentType, "", body)
		r.FormValue("token")
		expect(t, "parsed before", r, "ann")

		r = post(contentType, "", body)
		read(r)
		r.FormValue("token")
		expect(t, "parsed after", r, "ann")
	}
	for _, length := range []int64{14, -1} {
		r := post(jsonType, "", `{"user":"ann"}`)
		r.ContentLength = length
		_, _ = io.Copy(io.Discard, r.Body)
		expect(t, "consumed", r, ambiguous)
	}
}

func TestARequestThatAProgramMade(t *testing.T) {
	r, _ := http.NewRequest(http.MethodPost, "/", strings.NewReader(`{"user":"ann"}`))
	expect(t, "with a GetBody", r, "ann")
	again, _ := r.GetBody()
	if body, _ := io.ReadAll(again); string(body) != `{"user":"ann"}` {
		t.Errorf("GetBody gives %q", body)
	}
	r, _ = http.NewRequestWithContext(r.Context(), http.MethodGet, "/", nil)
	expect(t, "with no body", r, absent)
}

func TestTheHandlerGetsAReadError(t *testing.T) {
	r := post(form, "", "")
	r.Body = io.NopCloser(iotest.TimeoutReader(strings.NewReader("user=ann")))
	expect(t, "cut short", r, ambiguous)
	if body, err := io.ReadAll(r.Body); string(body) != "user=ann" || !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("the handler read %q, %v", body, err)
	}
}

func TestALargeBodyIsLeftUnread(t *testing.T) {
	for length, most := range map[int64]int{1 << 20: 0, -1: 64<<10 + 1} {
		source := strings.NewReader(strings.Repeat("x", 1<<20))
		r := post(form, "", "")
		r.Body, r.ContentLength = io.NopCloser(source), length
		expect(t, "large", r, ambiguous)
		if taken := 1<<20 - source.Len(); taken > most {
			t.Errorf("read %d bytes of a body whose length is %d", taken, length)
		}
	}
}

// handlers read the account in the ways that programs do, heedless of errors.
var handlers = map[string]func(*http.Request) []string{
	"Decoder": func(r *http.Request) []string {
		var login struct{ User string }
		_ = json.NewDecoder(r.Body).Decode(&login)
		return []string{login.User}
	},
	"Unmarshal into a map": func(r *http.Request) []string {
		var login map[string]string
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &login)
		return []string{login["user"]}
	},
	"FormValue": func(r *http.Request) []string { return []string{r.FormValue("user"), r.PostFormValue("user")} },
	"a binding that folds names": func(r *http.Request) (accounts []string) {
		r.FormValue("")
		for name, values := range r.Form {
			if strings.EqualFold(name, "user") {
				accounts = append(accounts, values...)
			}
		}
		return accounts
	},
}

// Whatever account a handler reads, the request spent its budget or the shared one.
func FuzzAgainstHandlers(f *testing.F) {
	for _, tt := range requests {
		if len(tt.body) < 1000 {
			f.Add(tt.contentType, tt.query, tt.body, false)
			f.Add(tt.contentType, tt.query, tt.body, true)
		}
	}
	f.Fuzz(func(t *testing.T, contentType, query, body string, parsedBefore bool) {
		for name, handler := range handlers {
			r := post(contentType, query, body)
			if parsedBefore {
				r.FormValue("token")
			}
			spent := read(r)
			for _, account := range handler(r) {
				if account = cmp.Or(bodyfield.Fold(account), spent); account != spent && spent != ambiguous {
					t.Errorf("%s reads %q, but the request spent %q", name, account, spent)
				}
			}
			expect(t, "after "+name, r, spent)
		}
	})
}
