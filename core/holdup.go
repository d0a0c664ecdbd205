package weir

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// A demand is what a waiter asks of one limiter.
type demand struct {
	rate *preparedRate // nil if the limiter cannot refuse it
	cost int64
}

func demandsOf(charges []charge) []demand {
	demands := make([]demand, len(charges))
	for i := range charges {
		if c := &charges[i]; c.canRefuse() {
			demands[i] = demand{c.rate, c.call.Op.Cost}
		}
	}
	return demands
}

func sameRates(a, b []demand) bool {
	return slices.EqualFunc(a, b, func(a, b demand) bool {
		return a.rate == b.rate || a.rate != nil && b.rate != nil && a.rate.plan.Equal(b.rate.plan)
	})
}

// A setback is a refusal by one of a waiter's limiters.
type setback struct {
	limiter  int // an index of its demands
	decision Decision
}

// A holdup is the refusal of the first in a line, from which follows how soon those
// behind it could be admitted. It never changes, but may be outdated.
type holdup struct {
	setback
	demands []demand
	ready   time.Time // the first is not admitted before this
	// outdated is set when the first has left or the client has changed. Two lines may share it.
	outdated *atomic.Bool
}

func newHoldup(charges []charge, refusing int, outdated *atomic.Bool) *holdup {
	c := &charges[refusing]
	return &holdup{setback{refusing, c.decision}, demandsOf(charges), time.Now().Add(c.knownWait()), outdated}
}

// misses returns a refusal if the last of the loads cannot be admitted by deadline. It
// errs only on the side of waiting. There is a load for each of h's demands, or none.
func (h *holdup) misses(deadline time.Time, loads []quota.Load) *setback {
	var longest int64
	var limiter, rule int
	for i, load := range loads {
		asked := h.demands[i]
		if asked.rate == nil {
			continue
		}
		for j := range asked.rate.plan.Rules {
			var first int64
			if h.isSpent(i, j) {
				first = asked.cost
			}
			if span := asked.rate.plan.Rules[j].Drain(load, first); span > longest {
				longest, limiter, rule = span, i, j
			}
		}
	}
	earliest := h.ready.Add(time.Duration(longest))
	if !deadline.Before(earliest) {
		return nil
	}
	late := h.setback
	wait := max(time.Until(earliest), 1)
	if longest > 0 && late.decision.cause != byBlock {
		late = setback{limiter: limiter}
		late.decision.fillVerdict(h.demands[limiter].rate, rule, quota.Verdict{Wait: int64(wait)}, 0, h.decision.at, 0)
	}
	late.decision.RetryAfter, late.decision.ResetAfter = wait, wait
	return &late
}

// isSpent reports whether it is certainly that rule which the first is waiting for. A
// store that cannot tell when a rate is whole cannot tell a block from it either.
func (h *holdup) isSpent(limiter, rule int) bool {
	d := &h.decision
	return limiter == h.limiter && rule == int(d.rule) && d.cause == byRule && !d.Degraded && d.full > 0
}
