package weir_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestEachReasonHasItsResponse(t *testing.T) {
	const start = `{"error":"rate_limited","message":"Too Many Requests"`
	one, spend := weir.Window(1, time.Minute), func(a weir.Actor) { acquire(t, a, 1) }
	for reason, c := range map[weir.Reason]struct {
		rate                          weir.Rate
		before                        func(weir.Actor)
		cost                          int
		retryAfter, limit, json, says string
	}{
		weir.ReasonRate: {one.And(monthlyQuota).And(weir.InFlight(1)), spend, 1, "60", "1", `,"retry_after":60}`, ""},
		weir.ReasonQuota: {one.And(weir.Calendar(1, weir.Daily, time.Time{})), spend, 1, "86400", "1",
			`,"reason":"quota","retry_after":86400}`, "The quota for this period is used up."},
		weir.ReasonInFlight: {tenThousand.And(weir.InFlight(1)), spend, 1, "1", "1",
			`,"reason":"in_flight","retry_after":1}`, "Too many requests are in progress at once."},
		weir.ReasonBlocked: {monthlyQuota, func(a weir.Actor) { check(t, a.Block(t.Context(), time.Hour)) }, 1, "3600", "1000000",
			`,"retry_after":3600}`, ""},
		weir.ReasonDenied: {weir.Deny(), func(weir.Actor) {}, 1, "", "", `,"reason":"denied"}`, "This client is denied access."},
		weir.ReasonCost:   {monthlyQuota, spend, 2e6, "", "1000000", `}`, "This request is larger than the limit allows."},
	} {
		t.Run(string(reason), func(t *testing.T) {
			everywhere(t, func(t *testing.T, limiter maker) {
				var seen weir.Reason
				l, _ := limiter(c.rate, weir.WithObserver(func(e weir.Event) { seen = e.Decision.Reason() }))
				c.before(l.IP(ann))
				equal(t, "the reason before", seen, "")
				for _, accept := range []string{"application/json", "application/problem+json", "text/plain", "text/html"} {
					w := serve(request(annsAddr, "Accept", accept), 200, l.Costing(c.cost))
					equal(t, "reason", seen, reason)
					equal(t, "status", w.Code, http.StatusTooManyRequests)
					equal(t, "Retry-After", w.Header().Get("Retry-After"), c.retryAfter)
					equal(t, "X-RateLimit-Limit", w.Header().Get("X-RateLimit-Limit"), c.limit)
					switch accept {
					case "application/json":
						equal(t, "body", w.Body.String(), start+c.json)
					case "application/problem+json":
						mentions(t, w.Body, c.says, `."`+c.json)
					default:
						mentions(t, w.Body, c.says)
					}
				}
			})
		})
	}
}

func TestAnOutageIsNoDenial(t *testing.T) {
	down := weir.WithRateLookup(func(context.Context, string) (weir.Rate, error) { return weir.Rate{}, errors.New("down") }, time.Minute)
	l, _ := limiter(t, weir.Deny(), weir.ByBearer(), down, weir.WithFailure(weir.FailClosed))
	d, err := l.Header("k").Peek(t.Context())
	equal(t, "Reason", d.Reason(), weir.ReasonUnavailable)
	equal(t, "unavailable", errors.Is(err, weir.ErrUnavailable), true)
	equal(t, "body", serve(request(annsAddr, "Authorization", "Bearer k"), 200, l).Body.String(),
		`{"error":"unavailable","message":"Service Unavailable","retry_after":1}`)
	l, _ = limiter(t, weir.Deny(), weir.ByBearer(), down, weir.WithFailure(weir.FailOpen))
	equal(t, "under FailOpen", serve(request(annsAddr, "Authorization", "Bearer k"), 200, l).Code, 503)
}

func TestUnlimitedAndDeny(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		rate := weir.Window(5, time.Minute)
		l, _ := limiter(rate, weir.WithBlockFor(time.Hour), weir.WithRateFor(func(weir.Request) weir.Rate { return weir.Unlimited() }),
			weir.WithHeaders(weir.XRateLimit, weir.IETFDraft10), weir.WithHeaderFunc(func(h http.Header, _ weir.Decision) { h.Set("Own", "1") }))
		a, ctx := l.IP(ann), t.Context()
		take(t, a, 2)

		d := take(t, a.At(weir.Unlimited()), math.MaxInt)
		equal(t, "unlimited", d.Allowed && d.Limit == math.MaxInt && d.Remaining == math.MaxInt && d.Rate() == weir.Unlimited(), true)
		check(t, errors.Join(a.Settle(ctx, d, 9), a.Refund(ctx, d)))
		equal(t, "headers", len(serve(request(annsAddr), 200, l).Header()), 0)

		denied := a.At(weir.Deny())
		d, err := denied.Take(ctx, 1)
		equal(t, "denied", fmt.Sprint(d.Allowed, d.Limit, d.Remaining, d.RetryAfter, d.Rate()), "false 0 0 0s deny")
		equal(t, "Take's error", errors.Is(err, weir.ErrCostTooHigh), true)
		equal(t, "Wait's error", errors.Is(denied.Wait(ctx, 1), weir.ErrCostTooHigh), true)
		equal(t, "Peek", peek(t, denied).Reason(), weir.ReasonDenied)
		equal(t, "usage under each", used(t, denied)+used(t, a.At(weir.Unlimited())), "00")
		equal(t, "left at its own rate, with no block", admitted(t, a, 3), 3)

		check(t, a.Block(ctx, time.Minute))
		w := serve(request(annsAddr), 200, l)
		equal(t, "blocked though unlimited", w.Header().Get("Retry-After"), "60")
		equal(t, "its quota headers", w.Header().Get("X-RateLimit-Limit")+w.Header().Get("RateLimit"), "")
	})
}

func TestUsageAndUnblock(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		events := 0
		l, clock := limiter(weir.Window(10, time.Minute).And(weir.Bucket(1, time.Second, 20)).And(monthlyQuota).And(weir.InFlight(4)),
			weir.WithObserver(func(weir.Event) { events++ }))
		a, ctx, start := l.Key("k"), t.Context(), clock.Now()
		table := func() string {
			usage, err := a.Usage(ctx)
			check(t, err)
			var lines []string
			for _, u := range usage.Rates {
				lines = append(lines, fmt.Sprintf("%v: %d %d %d %v %v", u.Rate, u.Limit, u.Used, u.Remaining, u.ResetAt.Sub(start), u.FullAt.Sub(start)))
			}
			if !usage.BlockedUntil.IsZero() {
				lines = append(lines, fmt.Sprint("blocked ", usage.BlockedUntil.Sub(start)))
			}
			return strings.Join(lines, "; ")
		}
		equal(t, "fresh", table(), "10/min: 10 0 10 0s 0s; 1/s burst 20: 20 0 20 0s 0s; "+
			"1000000/calendar month: 1000000 0 1000000 744h0m0s 0s; 4 in flight: 4 0 4 0s 0s")
		equal(t, "clients in memory", l.Status().Keys, 0)

		d := acquire(t, a, 3)
		equal(t, "the tightest", d.Rate(), weir.Window(10, time.Minute))
		equal(t, "FullAfter", d.FullAfter(), time.Minute)
		clock.Advance(time.Second)
		check(t, errors.Join(a.Settle(ctx, d, 13), a.Block(ctx, time.Hour)))
		const spent = "10/min: 10 13 0 1m1s 1m1s; 1/s burst 20: 20 12 8 2s 13s; " +
			"1000000/calendar month: 1000000 13 999987 744h0m0s 744h0m0s; 4 in flight: 4 1 3 1s 1s"
		equal(t, "blocked", table(), spent+"; blocked 1h0m1s")
		check(t, a.Unblock(ctx))
		equal(t, "unblocked", table(), spent)
		equal(t, "events", events, 1)
	})
}

func TestUnblockEndsARefusalThatWasRemembered(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, _ := limiter(weir.Window(5, time.Minute))
		a := l.Key("k")
		take(t, a, 2)
		check(t, a.Block(t.Context(), time.Hour))
		equal(t, "while blocked", admitted(t, a, 2), 0)
		check(t, a.Unblock(t.Context()))
		equal(t, "afterwards", admitted(t, a, 9), 3)

		perRoute, _ := limiter(tenThousand, weir.WithPerRoute())
		mentions(t, perRoute.IP(ann).Unblock(t.Context()), "Unblock", "WithPerRoute")
	})
}

func TestJoinedCalendarsOfOnePeriodChargeOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, _ := limiter(weir.Calendar(9, weir.Daily, time.Time{}).And(weir.Calendar(6, weir.Daily, time.Time{})))
		equal(t, "admitted", admitted(t, l.Key("k"), 20), 6)
	})
}

type traceKey struct{}

func TestAnEventHasTheRequestsContext(t *testing.T) {
	var traces string
	l, _ := limiter(t, tenThousand, weir.WithObserver(func(e weir.Event) { traces += fmt.Sprint(e.Context().Value(traceKey{})) }))
	other, _ := limiter(t, tenThousand)
	ctx := context.WithValue(t.Context(), traceKey{}, "a")
	serve(within(ctx), 200, l)
	serve(within(ctx), 200, other, l)
	_, _ = l.Key("k").Take(ctx, 1)
	equal(t, "traces", traces, "aaa")
	equal(t, "of the zero Event", weir.Event{}.Context(), context.Background())
}

func TestCalendarFindings(t *testing.T) {
	known := weir.WithKnownKeys(func(string) bool { return true })
	for want, opts := range map[string][][]weir.Option{
		"calendar-in-memory":                    {nil, {weir.ByBearer(), known}},
		"calendar-in-memory calendar-unchecked": {{weir.ByHeader("X-Key")}},
		"calendar-unchecked":                    {onStore(new(weirtest.Store), weir.ByBearer())},
		"": {
			onStore(new(weirtest.Store)),
			onStore(new(weirtest.Store), weir.ByBearer(), weir.WithoutFindings("keys-unchecked")),
		},
	} {
		for _, opts := range opts {
			opts = append(opts, weir.WithProduction(false))
			l, _ := limiter(t, weir.Calendar(9, weir.Daily, time.Time{}), opts...)
			equal(t, "as the limiter's rate", findingCodes(l), want)
			l, _ = limiter(t, tenThousand, opts...)
			equal(t, "before any calendar", findingCodes(l), "")
			l.IP(ann).At(weir.Calendar(9, weir.Daily, time.Time{}))
			equal(t, "as a plan", findingCodes(l), want)
		}
	}
}
