package weir_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// An invoice collects charges.
type invoice []weir.Charge

func (v *invoice) option() weir.Option {
	return weir.WithOnCharge(func(_ context.Context, c weir.Charge) { *v = append(*v, c) })
}

func (v invoice) String() string {
	var lines []string
	for _, c := range v {
		lines = append(lines, fmt.Sprint(c.Kind, " ", c.Cost))
	}
	return strings.Join(lines, ", ")
}

func TestErrorsCostNoQuota(t *testing.T) {
	for name, c := range map[string]struct {
		status            int
		late              []int
		hangUp, countOnly bool
		used, charges     string
	}{
		"a success":            {status: 200, used: "100 100", charges: "spent 100"},
		"an error":             {status: 400, used: "100 0"},
		"and a late report":    {status: 502, late: []int{30, 90}, used: "120 120", charges: "spent 30, spent 90"},
		"an unknown status":    {status: 0, used: "100 100", charges: "spent 100"},
		"a hang-up":            {status: 500, hangUp: true, used: "100 100", charges: "spent 100"},
		"a status that counts": {status: 401, countOnly: true, used: "100 100", charges: "spent 100"},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, limiter maker) {
				var charges invoice
				opts := []weir.Option{tokens, estimate, charges.option()}
				if c.countOnly {
					opts = append(opts, weir.WithCountOnly(func(status int) bool { return status == 401 }))
				}
				l, _ := limiter(tenThousand.And(monthlyQuota), opts...)
				ctx, hangUp := context.WithCancel(t.Context())
				defer hangUp()
				handle(within(ctx), func(inner context.Context) int {
					if ctx = inner; c.hangUp {
						hangUp()
					}
					return c.status
				}, l)
				reporting(0, c.late...)(ctx)
				equal(t, "used", used(t, l.IP(ann)), c.used)
				equal(t, "charges", charges.String(), c.charges)
			})
		})
	}
}

// nest passes a request through a middleware for each limiter, the first outermost.
func nest(ctx context.Context, handler func(context.Context) int, limiters ...*weir.Limiter) int {
	h := http.Header{}
	var pass func(context.Context, []*weir.Limiter) int
	pass = func(ctx context.Context, rest []*weir.Limiter) (status int) {
		if len(rest) == 0 {
			return handler(ctx)
		}
		pending, refusal := weir.NewGate(rest[0]).Check(h, within(ctx))
		if refusal != nil {
			return refusal.Status()
		} else if pending != nil {
			defer func() { pending.Settle(status) }()
			if inner := pending.Context(); inner != nil {
				ctx = inner
			}
		}
		return pass(ctx, rest[1:])
	}
	return pass(ctx, limiters)
}

func TestALimiterMountedTwiceChargesOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		var charges invoice
		l, _ := limiter(tenThousand.And(monthlyQuota).And(weir.InFlight(1)), tokens, estimate, charges.option())
		equal(t, "at one cost", nest(t.Context(), reporting(200), l, l, l), 200)
		equal(t, "at a higher", nest(t.Context(), reporting(200), l, l.Costing(300), l.Costing(200)), 200)
		equal(t, "with a report", nest(t.Context(), reporting(200, 7), l.Costing(5), l), 200)
		equal(t, "used", used(t, l.IP(ann)), "407 407 0")
		equal(t, "charges", charges.String(), "spent 100, spent 300, spent 7")

		batches, _ := limiter(monthlyQuota)
		nest(t.Context(), func(ctx context.Context) int {
			for range 10 {
				nest(ctx, reporting(200), batches)
			}
			return 200
		}, batches)
		equal(t, "requests that a handler sends through the router", used(t, batches.IP(ann)), "10")
	})
}

func TestARefusalByInnerMiddlewareCostsNoQuota(t *testing.T) {
	var charges invoice
	outer, _ := limiter(t, tenThousand.And(monthlyQuota), inMemory, charges.option())
	inner, _ := limiter(t, weir.Window(1, time.Hour))
	equal(t, "statuses", fmt.Sprint(nest(t.Context(), reporting(200), outer, inner), nest(t.Context(), reporting(200), outer, inner)), "200 429")
	equal(t, "in the same middleware", serve(request(annsAddr), 200, outer, inner).Code, 429)
	equal(t, "used", used(t, outer.IP(ann)), "2 1")
	equal(t, "charges", charges.String(), "spent 1")

	for _, status := range []int{200, 429} {
		handle(request(annsAddr), func(ctx context.Context) int {
			equal(t, "a part of a batch", serve(within(ctx), 200, inner).Code, 429)
			return status
		}, outer)
		equal(t, "after a batch that was served, and then one that was not", charges.String(), "spent 1, spent 1")
	}
}

func TestADecisionSettlesOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		for rate, opt := range map[weir.Rate]weir.Option{monthlyQuota: quiet, tenThousand: tokens, tenThousand.And(weir.InFlight(9)): quiet} {
			l, _ := limiter(rate, opt)
			a, ctx := l.Key("k"), t.Context()
			take(t, a, 500)
			settled, refunded := take(t, a, 100), take(t, a, 200)
			check(t, errors.Join(a.Settle(ctx, settled, 400), a.Settle(ctx, settled, 400), a.Refund(ctx, settled), a.Refund(ctx, refunded), a.Refund(ctx, refunded)))
			equal(t, rate.String(), strings.Fields(used(t, a))[0], "900")
		}
		l, _ := limiter(monthlyQuota)
		for _, lift := range []func(context.Context) error{l.Key("k").Reset, l.Clear} {
			d := take(t, l.Key("k"), 200)
			check(t, lift(t.Context()))
			take(t, l.Key("k"), 300)
			check(t, l.Key("k").Refund(t.Context(), d))
			equal(t, "after a refund from before", used(t, l.Key("k")), "300")
		}
	})
}

func TestWhatAChargeSays(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		var charges invoice
		l, clock := limiter(tenThousand.And(monthlyQuota), weir.ByBearer(), weir.WithName("api"), tokens, charges.option())
		a, ctx, start := l.Client("secret"), t.Context(), clock.Now()
		d := take(t, a, 100)
		clock.Advance(31 * day)
		check(t, errors.Join(a.Settle(ctx, d, 60), a.Spend(ctx, 7), a.Grant(ctx, 500, "x"), a.Grant(ctx, 500, "x"), a.Unthrottle(ctx), a.Reset(ctx)))
		equal(t, "charges", charges.String(), "spent 100, spent -40, spent 7, granted 500, reset -7")
		c := charges[1]
		equal(t, "the client", c.Client, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("secret"))))
		equal(t, "a settlement", fmt.Sprint(c.Limiter, c.Unit, c.At.Equal(start), c.ID != charges[0].ID), "apitokenstrue true")
		u := charges[3].Quotas[0]
		equal(t, "afterwards", fmt.Sprint(u.Used, u.Limit, u.Granted, u.Previous, u.PeriodStart.Equal(clock.Now())), "7 1000500 500 60 true")
	})
}

func TestChargesAddUpInAnOutage(t *testing.T) {
	var charges invoice
	store := new(weirtest.Store)
	l, _ := limiter(t, monthlyQuota, onStore(store, tokens, estimate, charges.option())...)
	for _, err := range []error{nil, errors.New("down"), weir.ErrNotApplied} {
		store.Fail(err)
		handle(request(annsAddr), reporting(200, 40), l)
		check(t, l.IP(ann).Spend(t.Context(), 2))
	}
	equal(t, "a grant is never kept", errors.Is(l.IP(ann).Grant(t.Context(), 1, ""), weir.ErrUnavailable), true)
	store.Fail(nil)
	check(t, l.Flush(t.Context()))
	equal(t, "used", used(t, l.IP(ann)), "126")
	equal(t, "charges", charges.String(), strings.Repeat("spent 40, spent 2, ", 2)+"spent 40, spent 2")
	equal(t, "quotas without an answer", len(charges[5].Quotas), 0)
}

func TestNoChargeIsGivenTwiceOrForNothing(t *testing.T) {
	var charges invoice
	l, _ := limiter(t, weir.Unlimited(), charges.option())
	nest(t.Context(), reporting(200), l, l)
	d := take(t, l.Key("k"), 5)
	check(t, errors.Join(l.Key("k").Refund(t.Context(), d), l.Key("k").Refund(t.Context(), d)))
	equal(t, "under a plan with no quota", charges.String(), "spent 1, spent 5, spent -5")

	charges = nil
	l, _ = limiter(t, tenThousand.And(monthlyQuota), inMemory, tokens, estimate, charges.option(), weir.WithObserver(func(e weir.Event) { d = e.Decision }))
	preflight := request(annsAddr, "Origin", "https://example.com", "Access-Control-Request-Method", "POST")
	preflight.Method = http.MethodOptions
	serve(preflight, http.StatusNoContent, l)
	equal(t, "a preflight", charges.String(), "")

	handle(request(annsAddr), func(ctx context.Context) int {
		check(t, l.IP(ann).Refund(ctx, d))
		return reporting(200, 40)(ctx)
	}, l)
	equal(t, "a refund of what middleware settles", charges.String(), "spent 40")
	equal(t, "used", used(t, l.IP(ann)), "40 40")
}

func TestAGrantThatCannotBeMadeChangesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, _ := limiter(weir.Total(0))
		a, ctx := l.Client("192.0.2.1"), t.Context()
		check(t, a.Grant(ctx, 1e15, ""))
		mentions(t, a.Grant(ctx, 1, ""), "1e15")
		mentions(t, a.Grant(ctx, 0, ""), "not 0")
		mentions(t, a.Grant(ctx, math.MinInt, ""), "1e15")
		mentions(t, a.At(tenThousand).Grant(ctx, 1, ""), "no quota")
		mentions(t, l.Client("ann").Grant(ctx, 1, ""), "not an address")
		equal(t, "the limit", serve(request(annsAddr), 200, l).Header().Get("X-RateLimit-Limit"), "1000000000000000")
	})
}

func TestRefusalsThatNoWaitCures(t *testing.T) {
	isKey := weir.WithKnownKeys(func(key string) bool { return key == "k" })
	for want, c := range map[string]struct {
		rate weir.Rate
		opts []weir.Option
	}{
		`429 "" "false" "reason":"quota"`:        {weir.Total(1), nil},
		`429 "2678400" "false" "reason":"quota"`: {weir.Calendar(1, weir.Monthly, time.Time{}), nil},
		`429 "60" "" "retry_after":60`:           {weir.Window(1, time.Minute), []weir.Option{weir.ByBearer(), isKey}},
		`401 "" "false" "reason":"unknown_key"`:  {monthlyQuota, []weir.Option{weir.ByBearer(), isKey}},
		`401 "" "false" "error":"unauthorized"`:  {tenThousand, []weir.Option{weir.ByUser(), weir.WithAnonymous(weir.Deny())}},
		`429 "61" "false" "retry_after":61`:      {monthlyQuota, []weir.Option{weir.ByBearer(), isKey, weir.WithAnonymous(weir.Window(1, 61*time.Second))}},
	} {
		l, _ := limiter(t, c.rate, append(c.opts, inMemory)...)
		serve(bearer("revoked"), 200, l)
		w, body := serve(bearer("revoked"), 200, l), want[strings.LastIndexByte(want, ' '):]
		equal(t, "the refusal", fmt.Sprintf("%d %q %q%s", w.Code, w.Header().Get("Retry-After"), w.Header().Get("X-Should-Retry"), body), want)
		mentions(t, w.Body.String(), body[1:])
		equal(t, "clients in memory", l.Status().Keys == 0, w.Code == 401)
	}
	prepaid, _ := limiter(t, weir.Total(0), inMemory)
	equal(t, "Wait gives up at once", errors.Is(prepaid.Key("k").Wait(t.Context(), 1), weir.ErrRateLimited), true)
	_, err := weir.New(tenThousand, weir.WithAnonymous(tenThousand))
	mentions(t, err, "WithAnonymous")
}

func TestALastingQuotaNeedsAStore(t *testing.T) {
	for _, rate := range []weir.Rate{monthlyQuota, weir.Calendar(1, weir.Yearly, time.Time{}), weir.Total(0)} {
		_, err := weir.New(rate)
		mentions(t, err, "WithStore", "calendar-in-memory")
		l, _ := limiter(t, tenThousand, weir.WithRateFor(func(weir.Request) weir.Rate { return rate }))
		mentions(t, l.Reconfigure(rate), "WithStore")
		equal(t, "as a plan", serve(request(annsAddr), 200, l).Code, 503)
	}
	_, err := weir.ParseRate("5/calendar day, 9/calendar day in Europe/Berlin")
	mentions(t, err, "same start")
	_, err = weir.ParseRate("5/min soft")
	mentions(t, err, "only a calendar or a total")
}

func TestAFloodEvictsNoCustomersQuota(t *testing.T) {
	l, _ := limiter(t, monthlyQuota, inMemory, weir.WithMaxKeys(100))
	for i := range 200 {
		take(t, l.User(strconv.Itoa(i)), 1)
	}
	for i := range 5000 {
		take(t, l.Key(strconv.Itoa(i)), 500)
	}
	for i := range 200 {
		equal(t, "a customer's count", used(t, l.User(strconv.Itoa(i))), "1")
	}
	equal(t, "clients", l.Status().Keys, 300)
}

func TestAShadowsQuotaCountsOn(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		var charges invoice
		l, _ := limiter(weir.Window(250, time.Hour).And(weir.Calendar(150, weir.Daily, time.Time{})), weir.WithShadow(), tokens, estimate, charges.option())
		for range 4 {
			handle(request(annsAddr), reporting(200, 90), l)
		}
		equal(t, "used", used(t, l.IP(ann)), "90 360")
		equal(t, "charges", len(charges), 0)
	})
}

func TestAStrangerWritesNothingUnderOtherLimiters(t *testing.T) {
	store := new(watchedStore)
	limits := weir.NewRegistry(weir.WithStore(store), weir.WithStoreTimeout(time.Minute), weir.ByBearer(),
		weir.WithKnownKeys(func(string) bool { return false }), quiet)
	requests := limits.For("requests").Limit(60).Every(time.Minute).MustRegister()
	tokens := limits.For("tokens").Rate(weir.Total(100)).MustRegister()
	equal(t, "status", serve(request(annsAddr), http.StatusOK, requests, tokens).Code, http.StatusUnauthorized)
	equal(t, "charges in the store", store.takes.Load(), 0)
}
