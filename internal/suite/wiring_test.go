package suite

import (
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestBudgets(t *testing.T) {
	rule(t, "two Throttle calls are two budgets", func(a *app) {
		a.handle("/a", a.ok, a.throttle(1, time.Minute, a.options()...))
		a.handle("/b", a.ok, a.throttle(1, time.Minute, a.options()...))
		a.expect("200 429", "/a")
		a.expect("200 429", "/b").waits(60)
	})
	ruleFor(t, onNetHTTP, "one Limiter met twice is a finding, even with another between", func(a *app) {
		twice, once := a.perMinute(5), a.perMinute(9)
		a.guard(twice, a.limit(twice), a.limit(once))
		a.expect("200", "/").quota(5, 3)
		a.findings(twice, "charged-twice")
		a.findings(once)
	})
	rule(t, "separate middleware that admitted a request keeps its charge", func(a *app) {
		a.use(a.limit(a.perMinute(5)))
		a.handle("/tight", a.ok, a.limit(a.perMinute(1)))
		a.handle("/", a.ok)
		a.expect("200 429 429", "/tight")
		a.expect("200", "/").quota(5, 1)
	})
}

func TestRegistry(t *testing.T) {
	account := func(r weir.Request) string { return r.URL.Query().Get("account") }

	rule(t, "Named applies each limiter, with the registry's defaults", func(a *app) {
		reg := weir.NewRegistry(a.options(weir.WithTrustedProxies(1))...)
		reg.For("address").Limit(3).MustRegister()
		reg.For("account").Limit(2).By(account).MustRegister()
		a.handle("/", a.ok, a.named(reg, "address", "account"))
		a.expect("200 200 429", "/?account=ann", xff("203.0.113.1")).quota(2, 0)
		a.expect("200 429", "/?account=bob", xff("203.0.113.1")).quota(3, 0)
		a.expect("200 429", "/?account=bob", xff("203.0.113.2")).quota(2, 0)
	})
}

func TestWiringMistakes(t *testing.T) {
	rule(t, "Throttle panics with New's error, which names the mistake", func(a *app) {
		a.panics("limit -3", func() { a.throttle(-3, time.Minute) })
		a.panics("WithTrustedProxies(-1)", func() { a.throttle(5, time.Minute, weir.WithTrustedProxies(-1)) })
	})
	rule(t, "Named panics on an unknown name and lists the known ones", func(a *app) {
		reg := weir.NewRegistry(a.options()...)
		reg.For("api").MustRegister()
		a.panics(`"apj"`, func() { a.named(reg, "api", "apj") })
		a.panics(`"api"`, func() { a.named(reg, "apj") })
	})
	rule(t, "middleware that would limit nothing panics", func(a *app) {
		a.panics("limiter", func() { a.limit() })
		a.panics("nil", func() { a.limit(nil) })
		a.panics("the gate is nil", func() { a.gate(nil) })
		a.panics("limiter", func() { a.named(weir.NewRegistry()) })
	})
}
