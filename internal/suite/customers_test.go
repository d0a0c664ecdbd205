package suite

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// selling returns a limiter of 1,000 tokens for good, at an estimate of 100, and its charges.
func (a *app) selling(opts ...weir.Option) (*weir.Limiter, <-chan weir.Charge) {
	charges := make(chan weir.Charge, 16)
	return a.limiter(weir.Total(1000), append(opts, weir.WithName("tokens"), weir.WithStore(new(weirtest.Store)), weir.WithStoreTimeout(patience),
		weir.WithMeter("tokens"), weir.WithCost(func(weir.Request) int { return 100 }),
		weir.WithOnCharge(func(_ context.Context, c weir.Charge) { charges <- c }))...), charges
}

func isIssued(key string) bool { return key == "sk-ann" }

func TestCustomers(t *testing.T) {
	rule(t, "each request that is not free gives one charge, and they add up to the count", func(a *app) {
		l, charges := a.selling(weir.ByUser())
		a.use(a.auth(), a.limit(l))
		a.handle("/silent", a.ok)
		a.handle("/free", reports(0, a.ok))
		a.handle("/failing", func(c *call) error { c.w.WriteHeader(http.StatusBadGateway); return nil })
		a.handle("/dear", reports(750, a.ok))
		a.expect("200", "/silent?user=ann")
		a.expect("200", "/free?user=ann")
		a.expect("502", "/failing?user=ann")
		a.expect("200", "/dear?user=bob")
		a.expect("200 200 429", "/silent?user=bob")
		a.expect("200", "/dear?user=ann")
		var got []string
		for range 5 {
			c := receive(a, charges)
			got = append(got, fmt.Sprint(c.Client, " ", c.Cost, " ", c.Quotas[0].Used, " ", c.Crossed(80)))
		}
		a.equal("charges", got, []string{"ann 100 100 false", "bob 750 750 false", "bob 100 850 true", "bob 100 950 false", "ann 750 850 true"})
		a.equal("further charges", len(charges), 0)
	})
	rule(t, "a grant admits a client whose credit was spent", func(a *app) {
		l, _ := a.selling(weir.ByUser())
		a.handle("/", reports(1000, a.ok), a.auth(), a.limit(l))
		a.expect("200 429", "/?user=ann").has("Retry-After").has("X-Should-Retry", "false")
		a.equal("Grant", l.Client("ann").Grant(a.Context(), 500, "payment"), nil)
		a.expect("200", "/?user=ann").quota(1500, 400)
	})
	rule(t, "where keys are checked, a stranger gets 401 and no quota", func(a *app) {
		l, charges := a.selling(weir.ByBearer(), weir.WithKnownKeys(isIssued))
		a.guard(l)
		a.expect("401", "/").has("Www-Authenticate", "Bearer").has("Retry-After").noQuota()
		a.expect("401", "/", header("Authorization", "Bearer sk-revoked"))
		a.equal("charges", len(charges), 0)
		a.expect("200", "/", header("Authorization", "Bearer sk-ann"))
		a.equal("served", a.served.Load(), int32(1))
	})
	rule(t, "strangers may have a rate of their own", func(a *app) {
		a.guard(a.perMinute(3, weir.ByUser(), weir.WithAnonymous(weir.Window(1, time.Minute))), a.auth())
		a.expect("200 429", "/").quota(1, 0)
		a.expect("200", "/", from("192.0.2.2:1"))
		a.expect("200 200 200 429", "/?user=ann").quota(3, 0)
	})
	errorRule(t, "a stranger's 401 survives the error handler", func(a *app, _ errorRouter) {
		a.guard(a.perMinute(3, weir.ByUser(), weir.WithAnonymous(weir.Deny()), weir.WithErrorHandlerBody()))
		a.expect("401", "/")
	})
	rule(t, "only a wait of over a minute says not to retry", func(a *app) {
		a.guard(a.limiter(weir.Window(1, 61*time.Second)))
		a.expect("200", "/").has("X-Should-Retry")
		a.expect("429", "/").has("X-Should-Retry", "false")
		a.at(time.Second)
		a.expect("429", "/").waits(60).has("X-Should-Retry")
	})
}
