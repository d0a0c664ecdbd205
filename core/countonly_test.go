package weir_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

var onlyUnauthorized = weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized })

// inMemoryAndShared runs story with the options for each.
func inMemoryAndShared(t *testing.T, story func(t *testing.T, where ...weir.Option)) {
	t.Run("memory", func(t *testing.T) { story(t) })
	t.Run("shared", func(t *testing.T) {
		story(t, weir.WithName("api"), weir.WithStore(new(weirtest.Store)), weir.WithStoreTimeout(time.Minute))
	})
}

func TestCountOnlySettlesByStatus(t *testing.T) {
	inMemoryAndShared(t, func(t *testing.T, where ...weir.Option) {
		for name, c := range map[string]struct {
			status          int
			metered, hungUp bool
			left            int
		}{
			"counted":                   {status: 401, left: 8},
			"not counted":               {status: 200, left: 9},
			"unknown":                   {status: 0, left: 8},
			"hung up":                   {status: 200, hungUp: true, left: 9},
			"metered and counted":       {status: 401, metered: true, left: 4},
			"metered and not counted":   {status: 200, metered: true, left: 9},
			"metered, and then hung up": {status: 200, metered: true, hungUp: true, left: 4},
		} {
			opts := append([]weir.Option{onlyUnauthorized}, where...)
			if c.metered {
				opts = append(opts, weir.WithMeter("tokens"))
			}
			l, _ := limiter(t, weir.Window(10, time.Hour), opts...)
			check(t, l.Clear(t.Context()))
			ctx, hangUp := context.WithCancel(t.Context())
			r := weir.NewRequest(request(public).WithContext(ctx), nil)
			take(t, l.Actor(r), 1)
			pending, _ := weir.NewGate(l).Check(http.Header{}, r)
			equal(t, name+": NeedsStatus", pending.NeedsStatus(), true)
			if c.metered {
				ctx = pending.Context()
			}
			if weir.Meter(ctx, "tokens", 3); c.hungUp {
				hangUp()
			}
			pending.Settle(c.status)
			pending.Settle(http.StatusOK) // a second time does nothing
			weir.Meter(ctx, "tokens", 2)
			hangUp()
			equal(t, name, peek(t, l.Actor(r)).Remaining, c.left)
		}
	})
}

func TestCountOnlyBlocksForCountedResponsesAlone(t *testing.T) {
	inMemoryAndShared(t, func(t *testing.T, where ...weir.Option) {
		l, _ := limiter(t, weir.Window(3, time.Minute), append(where, onlyUnauthorized, weir.WithBlockFor(time.Hour))...)
		r := request(public)
		for _, status := range []int{200, 401, 200, 200, 401, 200} {
			equal(t, "status", serve(r, status, l).Code, status)
		}
		serve(r, http.StatusUnauthorized, l)
		equal(t, "the wait", peek(t, l.Actor(r)).RetryAfter, time.Hour)
	})
}

func TestCountOnlyThatPanicsStillReleases(t *testing.T) {
	l, _ := limiter(t, weir.InFlight(1), weir.WithCountOnly(func(int) bool { panic("in counts") }))
	mentions(t, panicOf(func() { serve(request(public), http.StatusOK, l) }), "in counts")
	equal(t, "places held", l.Status().InFlight, 0)
}

func TestChargesAboutToBeRefundedBlockNobody(t *testing.T) {
	inMemoryAndShared(t, func(t *testing.T, where ...weir.Option) {
		for round := range 100 {
			address, _ := limiter(t, weir.Window(6, time.Minute), append(where, weir.WithBlockFor(15*time.Minute))...)
			organisation, _ := limiter(t, weir.Window(5, time.Minute), append(where, weir.WithName("organisation"), weir.WithBlockFor(time.Minute))...)
			check(t, address.Clear(t.Context()))
			check(t, organisation.Clear(t.Context()))
			inParallel(30, func(int) { serve(request(public), http.StatusOK, address, organisation) })
			if d := peek(t, address.Actor(request(public))); d.Remaining != 1 {
				t.Fatalf("round %d: five should have passed and blocked nobody, but the address has %+v", round, d)
			}
		}
	})
}
