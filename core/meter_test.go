package weir_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

var (
	tokens       = weir.WithMeter("tokens")
	estimate     = weir.WithCost(func(weir.Request) int { return 100 })
	onlySuccess  = weir.WithCountOnly(func(status int) bool { return status == http.StatusOK })
	tenThousand  = weir.Window(10_000, time.Minute)
	monthlyQuota = weir.Calendar(1_000_000, weir.Monthly, time.Time{})
)

// reporting returns a handler that reports each cost and answers with status.
func reporting(status int, costs ...int) func(context.Context) int {
	return func(ctx context.Context) int {
		for _, n := range costs {
			weir.Meter(ctx, "tokens", n)
		}
		return status
	}
}

func TestWhatAMeteredRequestPays(t *testing.T) {
	const panics = -1
	for name, c := range map[string]struct {
		status            int
		reports, late     []int
		countOnly, hangUp bool
		want              int
	}{
		"the sum":                         {status: 200, reports: []int{300, 40, 2}, want: 342},
		"less than the estimate":          {status: 200, reports: []int{7}, want: 7},
		"past the limit":                  {status: 200, reports: []int{40_000}, want: 40_000},
		"no report":                       {status: 200, want: 100},
		"a report of 0":                   {status: 200, reports: []int{0}, want: 0},
		"only a negative report":          {status: 200, reports: []int{-5}, want: 100},
		"a negative report among others":  {status: 200, reports: []int{30, -5}, want: 30},
		"an error status":                 {status: 500, reports: []int{7}, want: 7},
		"an unknown status, less":         {status: 0, reports: []int{7}, want: 100},
		"an unknown status, more":         {status: 0, reports: []int{700}, want: 700},
		"a panic, less":                   {status: panics, reports: []int{7}, want: 100},
		"a panic, more":                   {status: panics, reports: []int{700}, countOnly: true, want: 700},
		"a status that counts":            {status: 200, reports: []int{700}, countOnly: true, want: 700},
		"a status that does not":          {status: 500, reports: []int{700}, late: []int{900}, countOnly: true, want: 0},
		"the same after a hang-up":        {status: 500, reports: []int{700}, countOnly: true, hangUp: true, want: 700},
		"a hang-up before any report":     {status: 500, countOnly: true, hangUp: true, want: 100},
		"a late report":                   {status: 200, reports: []int{30}, late: []int{5, 6}, want: 41},
		"a late one within the estimate":  {status: 200, late: []int{60}, want: 100},
		"late ones that pass it together": {status: 200, late: []int{60, 60, 60}, hangUp: true, want: 180},
		"a late one after a free request": {status: 200, reports: []int{0}, late: []int{5}, want: 5},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, limiter maker) {
				opts := []weir.Option{tokens, estimate}
				if c.countOnly {
					opts = append(opts, onlySuccess)
				}
				l, _ := limiter(tenThousand.And(monthlyQuota).And(weir.InFlight(1)), opts...)
				ctx, hangUp := context.WithCancel(t.Context())
				defer hangUp()
				var kept context.Context
				panicOf(func() {
					handle(within(ctx), func(ctx context.Context) int {
						kept = ctx
						weir.Meter(ctx, "another unit", 9)
						reporting(0, c.reports...)(ctx)
						equal(t, "used in the handler", used(t, l.IP(ann)), "100 100 1")
						if c.hangUp {
							hangUp()
						}
						if c.status == panics {
							panic("boom")
						}
						return c.status
					}, l)
				})
				reporting(0, c.late...)(kept)
				equal(t, "used", used(t, l.IP(ann)), fmt.Sprint(c.want, c.want, 0))
				equal(t, "Status.Metered", l.Status().Metered, uint64(c.want))
			})
		})
	}
}

func TestAHangUpCountsOnlyUnderAMeter(t *testing.T) {
	l, _ := limiter(t, tenThousand, onlySuccess)
	ctx, hangUp := context.WithCancel(t.Context())
	hangUp()
	handle(within(ctx), reporting(500), l)
	equal(t, "used", used(t, l.IP(ann)), "0")
	handle(request(annsAddr), reporting(200, 700), l)
	equal(t, "Status.Metered with no meter", l.Status().Metered, 0)

	metered, _ := limiter(t, tenThousand, onlySuccess, tokens)
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	handle(within(ctx), reporting(504, 700), metered)
	equal(t, "used after the server's own timeout", used(t, metered.IP(ann)), "0")
}

func TestReportsThatRaceWithTheReturnAllCount(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, _ := limiter(monthlyQuota, tokens, estimate)
		done := make(chan struct{})
		handle(request(annsAddr), func(ctx context.Context) int {
			report := func(int) { reporting(0, 1, 2, 3, 4)(context.WithoutCancel(ctx)) }
			inParallel(50, report)
			go func() {
				defer close(done)
				inParallel(50, report)
			}()
			return 200
		}, l)
		<-done
		equal(t, "used", used(t, l.IP(ann)), "1000")
	})
}

func TestAReportReachesEveryEnclosingLimiterOfItsUnit(t *testing.T) {
	var all [5]*weir.Limiter
	for i, opt := range []weir.Option{tokens, weir.WithMeter("images"), onlySuccess, tokens, tokens} {
		all[i], _ = limiter(t, tenThousand, opt, estimate)
	}
	handle(request(annsAddr), func(ctx context.Context) int {
		weir.Meter(ctx, "tokens", 1000) // outside the inner middleware
		return handle(within(ctx), func(ctx context.Context) int {
			return handle(within(ctx), func(ctx context.Context) int {
				weir.Meter(ctx, "images", 2)
				return reporting(200, 30)(ctx)
			}, all[3], all[4]).Code
		}, all[2]).Code
	}, all[0], all[1])
	for i, want := range []string{"1030", "2", "100", "30", "30"} {
		equal(t, fmt.Sprint("limiter ", i), used(t, all[i].IP(ann)), want)
	}
	weir.Meter(t.Context(), "tokens", 1) // with no limiter, harmless
}

func TestAPendingSettlesOnce(t *testing.T) {
	l, _ := limiter(t, monthlyQuota, tokens, estimate)
	pending, _ := weir.NewGate(l).Check(http.Header{}, request(annsAddr))
	weir.Meter(pending.Context(), "tokens", 300)
	pending.Settle(200)
	pending.Settle(200)
	equal(t, "used", used(t, l.IP(ann)), "300")
}

// Otherwise the client's next request takes the place and spends a budget that is already gone.
func TestAPlaceIsHeldUntilTheOtherLimitersHaveSettled(t *testing.T) {
	places, _ := limiter(t, weir.InFlight(1))
	var held string
	quota, _ := limiter(t, monthlyQuota, tokens, weir.WithCountOnly(func(int) bool {
		held = used(t, places.IP(ann))
		return true
	}))
	for _, order := range [][]*weir.Limiter{{places, quota}, {quota, places}} {
		handle(request(annsAddr), reporting(200, 700), order...)
		equal(t, "places held while the quota settles", held, "1")
		equal(t, "places held afterwards", used(t, places.IP(ann)), "0")
	}
	equal(t, "used", used(t, quota.IP(ann)), "1400")
}

func TestAPanicInCountOnlyLosesNoPlaceAndChargesNothingTwice(t *testing.T) {
	l, _ := limiter(t, tenThousand.And(weir.InFlight(1)), tokens, estimate, weir.WithCountOnly(func(int) bool { panic("boom") }))
	var kept context.Context
	mentions(t, panicOf(func() { handle(request(annsAddr), func(ctx context.Context) int { kept = ctx; return 200 }, l) }), "boom")
	weir.Meter(kept, "tokens", 150)
	equal(t, "used", used(t, l.IP(ann)), "150 0")
}

func TestSumsSaturate(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		for rate, want := range map[weir.Rate]string{
			tenThousand: "1000000000", monthlyQuota: "4000000000000000", weir.Bucket(1000, time.Second, 0): "1000001000",
		} {
			l, _ := limiter(rate, tokens)
			handle(request(annsAddr), func(ctx context.Context) int {
				for range 3000 {
					weir.Meter(ctx, "tokens", math.MaxInt)
				}
				return 200
			}, l)
			equal(t, rate.String(), used(t, l.IP(ann)), want)
			equal(t, "Status.Metered", l.Status().Metered, 4e15)
			check(t, l.Key("k").Settle(t.Context(), take(t, l.Key("k"), 1), math.MaxInt))
			equal(t, "after Settle", used(t, l.Key("k")), want)
			equal(t, "Status.Metered after Settle", l.Status().Metered, 8e15)
			d := peek(t, l.IP(ann))
			equal(t, "refused, with a wait", !d.Allowed && d.RetryAfter > 0 && d.Remaining == 0, true)
		}
	})
}

func TestSettle(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, clock := limiter(weir.Window(100, time.Minute).And(weir.Calendar(1000, weir.Daily, time.Time{})), weir.WithBlockFor(time.Hour))
		a, ctx := l.Key("k"), t.Context()
		check(t, a.Settle(ctx, take(t, a, 50), 20))
		equal(t, "after a lower cost", used(t, a), "20 20")
		check(t, a.Settle(ctx, peek(t, a), 500))
		check(t, a.Settle(ctx, weir.Decision{}, 500))
		d := take(t, a, 10)
		mentions(t, a.Settle(ctx, d, -3), "cost -3")
		equal(t, "after those that charged nothing", used(t, a), "30 30")

		clock.Advance(30 * time.Second)
		check(t, a.Settle(ctx, d, 310))
		equal(t, "after a higher cost", used(t, a), "330 330")
		equal(t, "the reason, which is no block", peek(t, a).Reason(), weir.ReasonRate)
		equal(t, "the wait, from the settlement", peek(t, a).RetryAfter, time.Minute)
		equal(t, "Status.Metered", l.Status().Metered, 330)

	})
}

func TestAMeterWithNoReportsIsFound(t *testing.T) {
	l, _ := limiter(t, tenThousand, tokens)
	var kept context.Context
	for i := range 50 {
		equal(t, fmt.Sprint("findings after ", i), findingCodes(l), "")
		handle(request(annsAddr), func(ctx context.Context) int { kept = ctx; weir.Meter(ctx, "token", 5); return 200 }, l)
	}
	equal(t, "findings", findingCodes(l), "meter-silent")
	weir.Meter(kept, "tokens", 0)
	equal(t, "after a late report", findingCodes(l), "")

	l, _ = limiter(t, tenThousand, tokens)
	for range 60 {
		handle(request(annsAddr), reporting(200, 0), l)
	}
	equal(t, "with reports of 0", findingCodes(l), "")
}
