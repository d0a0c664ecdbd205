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

func (d *Decision) fill(p *plan, q *quota.Query, res *quota.Result) {
	d.Allowed = res.Wait == 0
	d.Limit, d.Remaining = int(p.rules[res.Rule].Capacity()), int(res.Left)
	d.RetryAfter, d.ResetAfter = time.Duration(res.Wait), time.Duration(res.Reset)
	d.plan, d.rule, d.at, d.backlog = p, uint8(res.Rule), res.At, res.Backlog
	if !d.Allowed {
		d.ResetAfter = d.RetryAfter
	} else if !q.Peek {
		d.charged = int32(q.Cost)
	}
}

// uncounted is the Decision for a request that is let through unseen.
func uncounted(p *plan) Decision {
	return Decision{Allowed: true, Limit: p.maxCost, Remaining: p.maxCost}
}

func (d *Decision) hit() quota.Hit {
	return quota.Hit{Rules: d.plan.rules, Cost: int64(d.charged), At: d.at, Backlog: d.backlog}
}
