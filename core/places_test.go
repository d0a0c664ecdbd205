package weir_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestAcquireAndRelease(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, _ := limiter(weir.Window(100, time.Minute).And(weir.InFlight(2)), weir.WithBlockFor(time.Hour))
		a, ctx := l.Key("k"), t.Context()
		take(t, a, 1)
		check(t, a.Wait(ctx, 1))
		first, second := acquire(t, a, 10), acquire(t, a, 10)
		equal(t, "the rate that an admission describes", second.Rate(), weir.Window(100, time.Minute))
		equal(t, "Status.InFlight", l.Status().InFlight, 2)

		refused := acquire(t, a, 1)
		equal(t, "Reason", refused.Reason(), weir.ReasonInFlight)
		equal(t, "Rate", refused.Rate(), weir.InFlight(2))
		equal(t, "RetryAfter", refused.RetryAfter, time.Second)
		equal(t, "Take with no place free", take(t, a, 1).Reason(), weir.ReasonInFlight)
		check(t, errors.Join(a.Release(ctx, refused), a.Release(ctx, weir.Decision{}), a.Refund(ctx, first), a.Settle(ctx, second, 5)))
		equal(t, "used with both held", used(t, a), "7 2")

		check(t, errors.Join(a.Release(ctx, first), a.Release(ctx, first)))
		equal(t, "used after one release", used(t, a), "7 1")
		equal(t, "at once, with no block", acquire(t, a, 1).Allowed, true)

		check(t, a.Reset(ctx))
		acquire(t, a, 1)
		check(t, a.Release(ctx, second))
		equal(t, "after a Reset and a late release", used(t, a), "1 1")
		_, err := a.TryAcquire(ctx, 0)
		mentions(t, err, "cost 0")
	})
}

func TestMiddlewareAlwaysGivesThePlaceBack(t *testing.T) {
	boom := func(context.Context) int { panic("boom") }
	for name, c := range map[string]struct {
		own, other weir.Option
		otherRate  weir.Rate
		handler    func(context.Context) int
	}{
		"a return":                      {handler: reporting(200)},
		"a panic":                       {handler: boom},
		"an uncounted status":           {own: onlySuccess, handler: reporting(500)},
		"shadow mode":                   {own: weir.WithShadow(), handler: reporting(200)},
		"another's refusal":             {otherRate: weir.Deny()},
		"its observer's panic":          {own: weir.WithObserver(func(weir.Event) { panic("boom") })},
		"another's observer's panic":    {otherRate: tenThousand, other: weir.WithObserver(func(weir.Event) { panic("boom") })},
		"a header function's panic":     {own: weir.WithHeaderFunc(func(http.Header, weir.Decision) { panic("boom") })},
		"another's count-only's panic":  {otherRate: tenThousand, other: weir.WithCountOnly(func(int) bool { panic("boom") }), handler: reporting(200)},
		"a cost that can never fit":     {own: weir.WithCost(func(weir.Request) int { return 1e6 })},
		"a return beside another place": {otherRate: weir.InFlight(1), handler: reporting(200)},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, limiter maker) {
				build := func(rate weir.Rate, opt weir.Option) *weir.Limiter {
					if opt == nil {
						opt = weir.ByIP()
					}
					l, _ := limiter(rate, opt)
					return l
				}
				l := build(weir.InFlight(1).And(tenThousand), c.own)
				orders := [][]*weir.Limiter{{l}}
				if c.otherRate != (weir.Rate{}) {
					other := build(c.otherRate, c.other)
					orders = [][]*weir.Limiter{{l, other}, {other, l}}
				}
				for _, limiters := range orders {
					panicOf(func() {
						handle(request(annsAddr), func(ctx context.Context) int {
							equal(t, "the handler may run", c.handler != nil, true)
							equal(t, "places in the handler", used(t, l.IP(ann))[:2], "1 ")
							return c.handler(ctx)
						}, limiters...)
					})
					equal(t, "places afterwards", used(t, l.IP(ann))[:2], "0 ")
					equal(t, "Status.InFlight", l.Status().InFlight, 0)
				}
			})
		})
	}
}

func TestAcquireHoldsNoPlaceAfterAnObserversPanic(t *testing.T) {
	l, _ := limiter(t, weir.InFlight(1), weir.WithObserver(func(weir.Event) { panic("boom") }))
	mentions(t, panicOf(func() { acquire(t, l.Key("k"), 1) }), "boom")
	equal(t, "places", used(t, l.Key("k")), "0")
}

// A refusal that is left for later, behind another limiter, takes its own path to a block.
func TestARefusalForAPlaceStartsNoBlockAmongSeveralLimiters(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, _ := limiter(weir.InFlight(1), weir.WithBlockFor(time.Hour))
		other, _ := limiter(tenThousand, weir.WithBlockFor(time.Hour))
		handle(request(annsAddr), func(context.Context) int {
			equal(t, "a second request", serve(request(annsAddr), 200, l, other).Header().Get("Retry-After"), "1")
			return 200
		}, l, other)
		equal(t, "a third", serve(request(annsAddr), 200, l, other).Code, 200)
		equal(t, "the other's charges", used(t, other.IP(ann)), "2")
	})
}

func TestTryAcquireStartsABlockAsTakeDoes(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Minute).And(weir.InFlight(2)), weir.WithBlockFor(time.Hour))
	acquire(t, l.Key("k"), 1)
	equal(t, "RetryAfter", acquire(t, l.Key("k"), 1).RetryAfter, time.Hour)
}

func TestEachRefusalForAPlaceAsksTheStoreOnce(t *testing.T) {
	store := new(watchedStore)
	here, _ := limiter(t, weir.InFlight(1), onStore(store, weir.WithBlockFor(time.Hour))...)
	there, _ := limiter(t, weir.InFlight(1), onStore(store)...)
	other, _ := limiter(t, tenThousand, weir.WithBlockFor(time.Hour))
	held := acquire(t, there.IP(ann), 1)
	for range 3 {
		equal(t, "status", serve(request(annsAddr), 200, here, other).Code, 429)
	}
	equal(t, "calls", store.takes.Load(), 1+3)
	check(t, there.IP(ann).Release(t.Context(), held))
	equal(t, "as soon as the other replica lets go", serve(request(annsAddr), 200, here, other).Code, 200)
}
