package weir

import (
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// A Decision is a limiter's answer to one request.
type Decision struct {
	// Allowed reports whether the request may go ahead.
	Allowed bool
	// Degraded reports that the shared store failed and the [FailurePolicy] decided.
	Degraded bool

	rule    uint8 // of plan, the one that Limit and Remaining describe
	charged int32 // what a refund gives back

	// Limit and Remaining describe the joined rate with the longest wait, else
	// the one with the least left. A bucket's Limit is its burst.
	Limit, Remaining int
	// RetryAfter is the time until this same request would pass. It is 0 if the
	// request was allowed, or costs more than can ever fit.
	RetryAfter time.Duration
	// ResetAfter is the time until more quota is available. In a refusal it
	// equals RetryAfter.
	ResetAfter time.Duration

	plan        *plan // nil if nothing was counted
	at, backlog int64 // see quota.Hit
}

// fill records the verdict of one of p's rules on a cost, which is 0 for a peek.
func (d *Decision) fill(p *plan, rule int, v quota.Verdict, at, cost int64) {
	d.plan, d.rule, d.at, d.backlog = p, uint8(rule), at, v.Backlog
	d.Limit, d.Remaining = int(p.rules[rule].Capacity), int(v.Left)
	if v.Wait == 0 {
		d.Allowed, d.charged, d.ResetAfter = true, int32(cost), time.Duration(v.Reset)
	} else {
		d.RetryAfter, d.ResetAfter = time.Duration(v.Wait), time.Duration(v.Wait)
	}
}

// uncounted is the Decision for a request that is let through unseen.
func uncounted(p *plan) Decision {
	return Decision{Allowed: true, Limit: p.maxCost, Remaining: p.maxCost}
}

func (d *Decision) hit() quota.Hit {
	return quota.Hit{Rules: d.plan.rules, Cost: int64(d.charged), At: d.at, Backlog: d.backlog}
}
