package weir_test

import (
	"errors"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// fiveMethods hides all that a store has beyond [weir.Store].
func fiveMethods() weir.Store { return struct{ weir.Store }{new(weirtest.Store)} }

func TestAStoreIsNotAskedForWhatItLacks(t *testing.T) {
	newError := func(store weir.Store, rate weir.Rate, opts ...weir.Option) error {
		_, err := weir.New(rate, onStore(store, opts...)...)
		return err
	}
	l, _ := limiter(t, weir.Window(5, time.Minute), onStore(fiveMethods())...)
	a, ctx := l.Key("k"), t.Context()
	_, usageErr := a.Usage(ctx)
	_, registerErr := weir.NewRegistry(weir.WithStore(fiveMethods())).For("api").Rate(monthlyQuota).Register()
	for _, c := range []struct {
		feature string
		err     error
	}{
		{"Calendar", newError(fiveMethods(), tenThousand.And(monthlyQuota))},
		{"Calendar", registerErr},
		{"InFlight", newError(fiveMethods(), weir.InFlight(1))},
		{"InFlight", newError(struct{ weir.MeteringStore }{new(weirtest.Store)}, monthlyQuota.And(weir.InFlight(1)))},
		{"WithMeter", newError(fiveMethods(), tenThousand, tokens)},
		{"Calendar", l.Reconfigure(monthlyQuota)},
		{"WithMeter", l.Reconfigure(tenThousand, tokens)},
		{"Settle", a.Settle(ctx, take(t, a, 1), 3)},
		{"Usage", usageErr},
		{"Unblock", a.Unblock(ctx)},
	} {
		equal(t, c.feature+" is unsupported", errors.Is(c.err, errors.ErrUnsupported), true)
		mentions(t, c.err, c.feature, `"api"`)
	}

	equal(t, "a plan that it lacks", take(t, a.At(weir.InFlight(1)), 1).Rate(), weir.Window(5, time.Minute))
	equal(t, "findings", findingCodes(l), "rate-invalid")
}

func TestWhatWorksWithFiveMethods(t *testing.T) {
	l, _ := limiter(t, weir.Window(5, time.Minute), onStore(fiveMethods())...)
	a, ctx := l.Key("k"), t.Context()
	d := acquire(t, a, 2)
	check(t, errors.Join(a.Release(ctx, d), a.Refund(ctx, d)))
	d = take(t, a.At(weir.Unlimited()), 100)
	equal(t, "unlimited", d.Allowed && !d.Degraded, true)
	equal(t, "deny", peek(t, a.At(weir.Deny())).Reason(), weir.ReasonDenied)
	equal(t, "admitted", admitted(t, a, 9), 5)
	equal(t, "the reason", peek(t, a).Reason(), weir.ReasonRate)
	check(t, a.Block(ctx, time.Hour))
	equal(t, "unlimited and blocked", take(t, a.At(weir.Unlimited()), 1).Reason(), weir.ReasonBlocked)
	equal(t, "findings", findingCodes(l), "")
}
