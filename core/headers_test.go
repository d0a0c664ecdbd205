package weir_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

var ietf = weir.WithHeaders(weir.IETFDraft10)

func TestPolicyListsEveryLimiterWhicheverIsTightest(t *testing.T) {
	for _, stacked := range []bool{false, true} {
		minute, _ := limiter(t, weir.Window(3, time.Minute), ietf, weir.WithName("minute"))
		daily, _ := limiter(t, weir.Calendar(4, weir.Daily, time.Time{}), ietf, weir.WithName("day"))
		gates := []*weir.Gate{weir.NewGate(minute, daily)}
		if stacked {
			gates = []*weir.Gate{weir.NewGate(minute), weir.NewGate(daily)}
		}
		for _, want := range []string{`"minute";r=2;t=60`, `"day";r=2;t=86400`, `"day";r=1;t=86400`, `"day";r=0;t=86400`, `"day";r=0;t=86400`} {
			h := http.Header{}
			for _, gate := range gates {
				gate.Check(h, request(annsAddr))
			}
			equal(t, "RateLimit", fmt.Sprint(h.Values("RateLimit")), "["+want+"]")
			equal(t, "RateLimit-Policy", fmt.Sprint(h.Values("RateLimit-Policy")), `["minute";q=3;w=60, "day";q=4;w=86400]`)
			check(t, minute.Clear(t.Context()))
		}
	}
}

func TestPlacesShowOnlyWhenTheyRefuseOrAreAlone(t *testing.T) {
	l, _ := limiter(t, weir.Window(9, time.Minute).And(weir.InFlight(1)), ietf)
	w := handle(request(annsAddr), func(context.Context) int {
		h := serve(request(annsAddr), 200, l).Header()
		equal(t, "refused", h.Get("RateLimit"), `"default-2";r=0;t=1`)
		equal(t, "its policies", h.Get("RateLimit-Policy"), `"default-1";q=9;w=60, "default-2";q=1;qu="concurrent-requests"`)
		return 200
	}, l)
	equal(t, "admitted", w.Header().Get("RateLimit"), `"default-1";r=8;t=60`)
	equal(t, "its policies", w.Header().Get("RateLimit-Policy"), `"default-1";q=9;w=60`)

	alone, _ := limiter(t, weir.InFlight(4))
	equal(t, "alone", serve(request(annsAddr), 200, alone).Header().Get("X-RateLimit-Remaining"), "3")
}

func TestTheLargestQuotaFitsAStructuredField(t *testing.T) {
	l, clock := limiter(t, weir.Calendar(1e15, weir.Daily, time.Time{}), weir.WithHeaders(weir.XRateLimit, weir.IETFDraft10))
	h := serve(request(annsAddr), 200, l.Costing(2e15)).Header()
	equal(t, "RateLimit-Policy", h.Get("RateLimit-Policy"), `"default";q=999999999999999;w=86400`)
	equal(t, "RateLimit", h.Get("RateLimit"), `"default";r=999999999999999;t=0`)
	clock.Advance(1500 * time.Millisecond)
	h = serve(request(annsAddr), 200, l).Header()
	equal(t, "X-RateLimit-Limit", h.Get("X-RateLimit-Limit"), "1000000000000000")
	equal(t, "X-RateLimit-Remaining", h.Get("X-RateLimit-Remaining"), "999999999999999")
	equal(t, "X-RateLimit-Reset", h.Get("X-RateLimit-Reset"), strconv.FormatInt(clock.Now().Truncate(day).Add(day).Unix(), 10))
}

func TestHeaderFunc(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		build := func(name string, rate weir.Rate, opts ...weir.Option) *weir.Limiter {
			l, _ := limiter(rate, append(opts, weir.WithHeaderFunc(func(h http.Header, d weir.Decision) {
				h.Add("Left", fmt.Sprintf("%s=%d/%s", name, d.Remaining, h.Get("X-RateLimit-Remaining")))
			}))...)
			return l
		}
		all := []*weir.Limiter{
			build("before", tenThousand, estimate), build("places", weir.InFlight(4)), build("tight", weir.Window(1, time.Minute)),
			build("after", tenThousand), build("shadow", tenThousand, weir.WithShadow()),
			build("skipped", tenThousand, weir.WithSkip(func(weir.Request) bool { return true })),
		}
		left := func() string { return fmt.Sprint(serve(request(annsAddr), 200, all...).Header()["Left"]) }
		equal(t, "admitted", left(), "[before=9900/0 places=3/0 tight=0/0 after=9999/0]")
		for range 2 { // the second refusal is known beforehand
			equal(t, "refused", left(), "[before=9900/0 places=4/0 tight=0/0 after=9999/0]")
		}
	})
}

func TestAHeaderFuncCannotSettleForTheMiddleware(t *testing.T) {
	var l *weir.Limiter
	l, _ = limiter(t, tenThousand.And(weir.InFlight(1)), weir.WithHeaderFunc(func(_ http.Header, d weir.Decision) {
		check(t, l.IP(ann).Refund(t.Context(), d))
		check(t, l.IP(ann).Release(t.Context(), d))
	}))
	handle(request(annsAddr), func(context.Context) int { equal(t, "used", used(t, l.IP(ann)), "1 1"); return 200 }, l)
}

func TestResetIsTheBoundaryByAStoresOwnClock(t *testing.T) {
	l := weir.MustNew(weir.Calendar(9, weir.Daily, time.Time{}), onStore(new(weirtest.Store), quiet)...)
	reset, err := strconv.Atoi(serve(request(annsAddr), 200, l).Header().Get("X-RateLimit-Reset"))
	check(t, err)
	equal(t, "seconds after midnight", reset%86400, 0)
}
