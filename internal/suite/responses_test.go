package suite

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestHeaders(t *testing.T) {
	rule(t, "every counted response has the quota, with the reset rounded up", func(a *app) {
		a.guard(a.perMinute(2))
		a.at(500 * time.Millisecond)
		reset := fmt.Sprint(a.start.Unix() + 61)
		a.expect("200", "/").quota(2, 1).has("X-RateLimit-Reset", reset).has("Retry-After").has("Cache-Control").has("Vary").says("ok")
		a.expect("200", "/").quota(2, 0)
		r := a.expect("429", "/").quota(2, 0).has("X-RateLimit-Reset", reset).waits(60).has("Vary", "Accept").has("RateLimit")
		r.has("Content-Length", fmt.Sprint(len(r.body)))
		a.equal("handler calls", a.served.Load(), int32(2))
	})
	rule(t, "a refusal keeps earlier headers, but not their caching or type", func(a *app) {
		a.guard(a.perMinute(1), a.before(func(c *call) {
			h := c.w.Header()
			h.Set("X-Request-Id", "7")
			h.Set("Vary", "Cookie")
			h.Set("Cache-Control", "max-age=60")
			h.Set("Content-Type", "image/png")
		}))
		a.expect("200 429", "/").waits(60).has("X-Request-Id", "7").has("Vary", "Cookie", "Accept").has("Content-Type", "application/json")
	})
	rule(t, "CORS headers survive a refusal", func(a *app) {
		a.guard(a.perMinute(1), a.cors())
		a.listen()
		a.expect("200 429", "/", header("Origin", origin)).has("Access-Control-Allow-Origin", origin).has("Vary", "Origin", "Accept")
	})
	rule(t, "HEAD gets the same headers and no body", func(a *app) {
		a.guard(a.perMinute(1))
		get := a.expect("200 429", "/")
		a.equal("headers", a.expect("429", "/", method(http.MethodHead)).says("").res.Header, get.res.Header)
	})
	rule(t, "HEAD gets the same headers from a real server, with gzip too", func(a *app) {
		a.guard(a.perMinute(1), a.gzip(0))
		a.listen()
		get := a.expect("200 429", "/", zipped).says(refusalJSON(60))
		head := a.expect("429", "/", zipped, method(http.MethodHead))
		varying := []string{"Date"}
		if get.res.Header.Get("Content-Encoding") != "" { // these two are known only by compressing
			varying = append(varying, "Content-Encoding", "Content-Length")
		}
		for _, name := range varying {
			get.res.Header.Del(name)
			head.res.Header.Del(name)
		}
		a.equal("headers", head.res.Header, get.res.Header)
	})
	for _, limits := range [][2]int{{2, 5}, {5, 2}} {
		rule(t, fmt.Sprint("stacked limits of ", limits, " report the tighter, once"), func(a *app) {
			both := weir.WithHeaders(weir.XRateLimit, weir.IETFDraft10)
			a.guard(a.perMinute(limits[1], both), a.limit(a.perMinute(limits[0], both)))
			a.expect("200", "/").quota(2, 1).has("RateLimit", `"default";r=1;t=60`)
			a.expect("200 429", "/").quota(2, 0).waits(60).has("RateLimit-Policy", `"default";q=2;w=60`)
		})
	}
	rule(t, "a refusing limiter's headers replace those of one with less left", func(a *app) {
		a.guard(a.perMinute(5).Costing(3), a.limit(a.perMinute(2)))
		a.expect("200 429", "/").quota(5, 2)
	})
	rule(t, "the IETF fields replace the X-RateLimit three", func(a *app) {
		a.guard(a.perMinute(2, weir.WithName("api"), weir.WithHeaders(weir.IETFDraft10)))
		a.expect("200", "/").noQuota().has("RateLimit-Policy", `"api";q=2;w=60`).has("RateLimit", `"api";r=1;t=60`)
		a.at(30 * time.Second)
		a.expect("200 429", "/").noQuota().has("RateLimit", `"api";r=0;t=30`).waits(30)
	})
	rule(t, "with no header style, Retry-After stays", func(a *app) {
		a.guard(a.perMinute(1, weir.WithHeaders()))
		a.expect("200", "/").noQuota()
		a.expect("429", "/").noQuota().waits(60)
	})
}

func TestBodies(t *testing.T) {
	const asJSON, asProblem, asText, asHTML = "application/json", "application/problem+json", "text/plain; charset=utf-8", "text/html; charset=utf-8"
	exhaust := func(a *app) {
		a.guard(a.perMinute(1, weir.ByHeader("X-API-Key")))
		a.expect("200", "/")
		a.at(45 * time.Second)
	}
	rule(t, "the body is in the format that the client prefers, and never a 406", func(a *app) {
		exhaust(a)
		for _, c := range []struct{ accept, agent, want string }{
			{"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Mozilla/5.0", asHTML},
			{"*/*", "Mozilla/5.0", asJSON},
			{"", "Go-http-client/1.1", asJSON},
			{"*/*", "curl/8.5.0", asText},
			{"*/*", "Wget/1.21", asText},
			{"*/*", "HTTPie/3.2", asText},
			{"application/json", "curl/8.5.0", asJSON},
			{"image/png", "curl/8.5.0", asText},
			{"application/problem+json", "", asProblem},
		} {
			r := a.expect("429", "/", header("Accept", c.accept), header("User-Agent", c.agent))
			a.equal(fmt.Sprintf("type for %q from %q", c.accept, c.agent), r.res.Header.Get("Content-Type"), c.want)
		}
	})
	rule(t, "no body repeats anything from the request", func(a *app) {
		exhaust(a)
		a.expect("200", "/", header("X-API-Key", "s3cret"))
		for _, format := range []string{asJSON, asProblem, asText, asHTML} {
			body := a.expect("429", "/?s3cret", header("X-API-Key", "s3cret"), header("User-Agent", "s3cret"), header("Accept", format+", s3cret/*")).body
			a.equal(format+" repeats the request", strings.Contains(body, "s3cret") || strings.Contains(body, "192.0.2.1"), false)
		}
	})
}

func TestResponder(t *testing.T) {
	rule(t, "a responder that only writes a body is a 429, and the handler does not run", func(a *app) {
		a.guard(a.perMinute(1, weir.WithResponder(func(w http.ResponseWriter, r weir.Request, d weir.Decision) {
			_, _ = fmt.Fprint(w, r.User(), " ", d.RetryAfter, " ", w.Header().Get("Retry-After"))
		})), a.auth())
		a.expect("200 429", "/?user=ann").says("ann 1m0s 60").quota(1, 0).has("Content-Length", "11")
		a.equal("handler calls", a.served.Load(), int32(1))
	})
	rule(t, "a responder may set another status, and the handler still does not run", func(a *app) {
		a.guard(a.perMinute(1, weir.WithResponder(func(w http.ResponseWriter, _ weir.Request, _ weir.Decision) {
			w.Header().Set("Content-Type", "text/csv")
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, "no")
		})))
		a.expect("200 403", "/").says("no").has("Content-Type", "text/csv")
		a.equal("handler calls", a.served.Load(), int32(1))
	})
}
