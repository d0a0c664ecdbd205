package suite

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func preflight(r *http.Request) {
	r.Method = http.MethodOptions
	r.Header.Set("Origin", "https://app.example.com")
	r.Header.Set("Access-Control-Request-Method", http.MethodPost)
}

func TestPreflights(t *testing.T) {
	daily := weir.Calendar(1, weir.Daily, time.Time{})
	rule(t, "an address's throttles count them apart, at a cost of 1, and its quotas do not", func(a *app) {
		a.handle("/", a.ok, a.limit(a.limiter(weir.Window(3, time.Minute).And(daily))))
		a.handle("/costly", a.ok, a.limit(a.perMinute(2).Costing(2)))
		a.expect("200 200 200 429", "/", preflight)
		a.expect("200 429", "/")
		a.expect("200 200 429", "/costly", preflight)
	})
	rule(t, "no other limiter counts them", func(a *app) {
		a.handle("/", a.ok, a.limit(a.limiter(daily), a.perMinute(1, weir.ByBearer()), a.perMinute(1, weir.ByUser()),
			a.perMinute(1, weir.Global()), a.perMinute(1, weir.ByHeader("Origin")), a.perMinute(1, weir.ByField("email"))))
		a.expect("200 200 200", "/", preflight)
		a.expect("200 429", "/")
		a.expect("200", "/", preflight)
	})
	for name, extra := range map[string]edit{
		"a key": header("X-Api-Key", "k"), "credentials": header("Authorization", "Bearer k"), "a cookie": header("Cookie", "a=b"),
		"no origin": func(r *http.Request) { r.Header.Del("Origin") },
		"a body":    func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(strings.NewReader("a")), 1 },
	} {
		rule(t, "a request with "+name+" is none", func(a *app) {
			a.handle("/", a.ok, a.limit(a.perMinute(1, weir.ByHeader("X-Api-Key"))))
			a.expect("200 429", "/", preflight, extra)
		})
	}
}
