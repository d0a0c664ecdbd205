package line

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/quota"
	"github.com/weir/weir/core/internal/rates"
)

// A Demand is what a waiter asks of one limiter.
type Demand struct {
	Rate *rates.Prepared // nil if the limiter cannot refuse it
	Cost int64
}

func sameRates(a, b []Demand) bool {
	return slices.EqualFunc(a, b, func(a, b Demand) bool {
		return a.Rate == b.Rate || a.Rate != nil && b.Rate != nil && a.Rate.Plan.Equal(b.Rate.Plan)
	})
}

// A Setback is a refusal by one of a waiter's limiters.
type Setback struct {
	Limiter  int // an index of its demands
	Rate     *rates.Prepared
	Result   driver.Result
	Degraded bool
}

func (s *Setback) rule() *driver.Rule { return &s.Rate.Plan.Rules[s.Result.Rule] }

// isByThrottle reports whether s is by a window, a bucket or a lack of places.
func (s *Setback) isByThrottle() bool {
	return s.Result.Wait > 0 && s.Result.Blocked == 0 && !s.rule().IsQuota()
}

// knownWait is how long s holds. A refusal for a place may end at any moment.
func (s *Setback) knownWait() time.Duration {
	if s.isByThrottle() && s.rule().Kind == driver.InFlight {
		return 0
	}
	return time.Duration(s.Result.Wait)
}

// endsBy reports whether waiting may cure s by deadline, which is zero for none.
func (s *Setback) endsBy(deadline time.Time) bool {
	return s.Result.Wait > 0 && (deadline.IsZero() || s.knownWait() <= max(0, time.Until(deadline)))
}

// A holdup is the refusal of the first in a line, from which follows how soon those
// behind it could be admitted. It never changes, but may be outdated.
type holdup struct {
	Setback
	demands []Demand
	ready   time.Time // the first is not admitted before this
	// outdated is set when the first has left or the client has changed. Two lines may share it.
	outdated *atomic.Bool
}

func newHoldup(s Setback, demands []Demand) *holdup {
	return &holdup{s, demands, time.Now().Add(s.knownWait()), new(atomic.Bool)}
}

// alone returns h as it is in the line of the one limiter that refused.
func (h holdup) alone() *holdup {
	h.demands, h.Limiter = h.demands[h.Limiter:][:1], 0
	return &h
}

// misses returns a refusal if the last of the loads cannot be admitted by deadline. It
// errs only on the side of waiting. There is a load for each of h's demands, or none.
func (h *holdup) misses(deadline time.Time, loads []quota.Load) *Setback {
	late, longest := h.Setback, int64(0)
	for i, load := range loads {
		asked := h.demands[i]
		for j := 0; asked.Rate != nil && j < len(asked.Rate.Plan.Rules); j++ {
			var first int64
			if i == h.Limiter && j == h.Result.Rule && h.Result.Blocked == 0 && !h.Degraded {
				first = asked.Cost // it is certainly this rule that the first is waiting for
			}
			span := load.Drain(&asked.Rate.Plan.Rules[j], first)
			if span > longest && h.Result.Blocked == 0 {
				late = Setback{Limiter: i, Rate: asked.Rate, Result: driver.Result{Rule: j, At: h.Result.At}}
			}
			longest = max(longest, span)
		}
	}
	earliest := h.ready.Add(time.Duration(longest))
	if !deadline.Before(earliest) {
		return nil
	}
	late.Result.Wait = max(int64(time.Until(earliest)), 1)
	return &late
}
