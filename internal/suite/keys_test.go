package suite

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	weir "github.com/weir/weir/core"
)

var elsewhere = from("203.0.113.9:80")

func posting(form string) edit {
	return func(r *http.Request) {
		r.Method, r.Body, r.ContentLength = http.MethodPost, io.NopCloser(strings.NewReader(form)), int64(len(form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
}

func TestUsers(t *testing.T) {
	type accountID uint32
	type token struct{ subject string }

	rule(t, "a user has one budget at any address, and nobody falls back to the address", func(a *app) {
		l := a.guard(a.perMinute(1, weir.ByUser()), a.auth())
		a.expect("200", "/?user=ann")
		a.expect("429", "/?user=ann", elsewhere)
		a.expect("200 429", "/?user=bob")
		a.expect("200 429", "/")
		a.expect("200 429", "/", elsewhere)
		a.equal("error", l.User("ann").Reset(a.Context()), nil)
		a.expect("200 429", "/?user=ann")
	})
	rule(t, "an unverified credential is never a user", func(a *app) {
		a.guard(a.perMinute(5, weir.ByUser()))
		a.equal("passed", a.passes(20, func(i int) edit {
			return func(r *http.Request) { r.SetBasicAuth(fmt.Sprint(i), "x") }
		}), 5)
	})
	for _, id := range []any{"7", 7, int64(7), accountID(7)} {
		ruleFor(t, "gin echo echov5 fiber", fmt.Sprintf(`a %T under "user" is the user`, id), func(a *app) {
			l := a.guard(a.perMinute(1, weir.ByUser()), a.before(func(c *call) { c.set("user", id) }))
			a.expect("200", "/")
			a.expect("429", "/", elsewhere)
			a.equal("error", l.User("7").Reset(a.Context()), nil)
			a.expect("200", "/")
		})
	}
	rule(t, `SetUser outranks "user" and leaves it alone`, func(a *app) {
		a.use(a.before(func(c *call) { c.set("user", "bob") }), a.auth())
		a.handle("/", func(c *call) error {
			_, err := fmt.Fprint(c.w, c.request().User(), " ", c.request().Value("user"))
			return err
		})
		a.expect("200", "/?user=ann").says("ann bob")
	})
	rule(t, "WithUserKey reads the id from the context", func(a *app) {
		a.guard(a.perMinute(1, weir.ByUser(), weir.WithUserKey("account")), a.before(func(c *call) { c.set("account", 7) }))
		a.expect("200", "/")
		a.expect("429", "/", elsewhere)
	})
	rule(t, "WithUserKey reaches the request's context, with a key of any type", func(a *app) {
		type key struct{}
		signedIn := func(r *http.Request) { *r = *r.WithContext(context.WithValue(r.Context(), key{}, "ann")) }
		a.guard(a.perMinute(1, weir.ByUser(), weir.WithUserKey(key{})))
		a.expect("200", "/", signedIn)
		a.expect("429", "/", signedIn, elsewhere)
	})
	rule(t, "WithUser shapes User only inside that limiter's callbacks", func(a *app) {
		l := a.perMinute(1, weir.ByUser(),
			weir.WithUser(func(r weir.Request) string { return r.Value("token").(token).subject }),
			weir.WithCost(func(r weir.Request) int { a.equal("user in a callback", r.User(), "ann"); return 1 }))
		a.use(a.before(func(c *call) { c.set("token", token{"ann"}) }), a.limit(l))
		a.handle("/", func(c *call) error { a.equal("user in a handler", c.request().User(), ""); return nil })
		a.expect("200", "/")
		a.expect("429", "/", elsewhere)
	})
	for _, stray := range []any{&token{"ann"}, "eyJhbGciOiJub25lIn0.e30.c2ln"} {
		ruleFor(t, "gin echo echov5 fiber", fmt.Sprintf(`a token in a %T under "user" is a finding, not a user`, stray), func(a *app) {
			l := a.guard(a.perMinute(1, weir.ByUser()), a.before(func(c *call) { c.set("user", stray) }))
			a.expect("200 429", "/")
			a.expect("200", "/", elsewhere)
			a.findings(l, "user-not-an-id")
		})
	}
	rule(t, "ByUser before authentication is a finding, and after it is not", func(a *app) {
		early, late := a.perMinute(1000, weir.ByUser()), a.perMinute(1000, weir.ByUser())
		a.guard(late, a.limit(early), a.auth())
		a.expect(strings.Repeat("200 ", 99)+"200", "/?user=ann")
		a.findings(early, "user-never-found")
		a.findings(late)
	})
}

func TestKeys(t *testing.T) {
	key := func(values ...string) edit { return header("X-API-Key", values...) }

	rule(t, "ByHeader keys on the first value, else on the address", func(a *app) {
		a.guard(a.perMinute(1, weir.ByHeader("x-api-key")))
		a.expect("200", "/", key("a"))
		a.expect("429", "/", key("a", "b"), elsewhere)
		a.expect("200", "/", key("b"))
		a.expect("200", "/")
		a.expect("429", "/", key(""))
	})
	rule(t, "By sees the router's values, and an empty result is the address", func(a *app) {
		l := a.guard(a.perMinute(1, weir.By(func(r weir.Request) string { return r.Value("tenant").(string) })),
			a.before(func(c *call) { c.set("tenant", c.request().URL.RawQuery) }))
		a.expect("200", "/?acme")
		a.expect("429", "/?acme", elsewhere)
		a.expect("200 429", "/")
		a.expect("200", "/", elsewhere)
		a.equal("error", l.Key("acme").Reset(a.Context()), nil)
		a.expect("200", "/?acme")
	})
	rule(t, "ByField keys on the account, and leaves the body to the handler and to Reset", func(a *app) {
		l := a.perMinute(1, weir.ByField("email"))
		a.handle("/", func(c *call) error { _, err := io.Copy(c.w, c.request().Body); return err }, a.limit(l))
		a.handle("/reset", func(c *call) error { return l.Actor(c.request()).Reset(a.Context()) })
		a.listen()
		a.expect("200", "/", posting("email=ann&password=1")).says("email=ann&password=1")
		a.expect("429", "/", posting("password=2&email=+Ann"))
		a.expect("200", "/", posting("email=bob"))
		a.expect("200", "/reset", posting("email=ann"))
		a.expect("200", "/", posting("email=ann"))
	})
}
