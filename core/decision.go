package weir

import (
	"time"

	"github.com/weir/weir/core/internal/backend"
)

// A Decision is a limiter's answer to one request.
type Decision struct {
	// Allowed reports whether the request may go ahead.
	Allowed bool
	// Degraded reports that the shared store failed and the [FailurePolicy] decided.
	Degraded bool

	rule uint8 // of rate, the one that Limit and Remaining describe

	// Limit and Remaining describe the joined rate with the longest wait, else
	// the one with the least left. A bucket's Limit is its burst.
	Limit, Remaining int
	// RetryAfter is the time until this same request would pass. It is 0 if the
	// request was allowed, or costs more than can ever fit.
	RetryAfter time.Duration
	// ResetAfter is the time until more quota is available. In a refusal it
	// equals RetryAfter.
	ResetAfter time.Duration

	rate    *preparedRate // nil if nothing was counted
	charged int64         // what a refund gives back
	// The back end's time of the decision, and the backlog of its quota.Result.
	at, backlog int64
}

// fill records the back end's answer.
func (d *Decision) fill(rate *preparedRate, call *backend.Call) {
	result := &call.Result
	d.rate, d.rule, d.at, d.backlog = rate, uint8(result.Rule), result.At, result.Backlog
	d.Limit, d.Remaining = rate.capacities[result.Rule], int(result.Left)
	d.Allowed, d.RetryAfter, d.ResetAfter = result.Wait == 0, time.Duration(result.Wait), time.Duration(result.Wait)
	if d.Allowed {
		d.ResetAfter, d.charged = time.Duration(result.Reset), call.Op.Charge()
	}
}

// fillDegraded records what the failure policy decided, and returns the error for
// the caller. That leaves out the cause, since error handlers often show errors to clients.
func (d *Decision) fillDegraded(rate *preparedRate, call *backend.Call, cause error) error {
	switch d.Degraded = true; {
	case cause != nil:
		d.Limit = rate.maxCost()
		return ErrUnavailable
	case call.Uncounted:
		d.letThrough(rate)
	default:
		d.fill(rate, call)
	}
	return nil
}

// letThrough makes d the Decision for a request that passes uncounted.
func (d *Decision) letThrough(rate *preparedRate) {
	d.Allowed, d.Limit, d.Remaining = true, rate.maxCost(), rate.maxCost()
}
