package weir

import (
	"slices"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/quota"
)

// A Decision is a limiter's answer to one request.
type Decision struct {
	// Allowed reports whether the request may go ahead.
	Allowed bool
	// Degraded reports that the shared store or the rate lookup failed, and the
	// [FailurePolicy] decided.
	Degraded bool

	rule    uint8          // of rate, the one that Limit and Remaining describe
	counted bool           // they come from what the client has spent
	cause   cause          // of a refusal
	outage  backend.Outage // how it was Degraded

	// Limit and Remaining describe the joined rate with the longest wait, else
	// the one with the least left. A bucket's Limit is its burst.
	Limit, Remaining int
	// RetryAfter is the time until this same request would pass. It is 0 if the
	// request was allowed, or costs more than can ever fit.
	RetryAfter time.Duration
	// ResetAfter is the time until more quota is available. In a refusal it
	// equals RetryAfter.
	ResetAfter time.Duration

	rate    *preparedRate  // nil only in the zero Decision
	place   *backend.Place // the one it holds, or nil
	charged int64          // what a refund gives back
	// From its quota.Result.
	at, backlog, full int64
}

// A Reason is why a request was refused.
type Reason string

// The reasons for a refusal. Later releases may add to them.
const (
	ReasonRate        Reason = "rate"        // a Window or a Bucket has too little left
	ReasonQuota       Reason = "quota"       // a Calendar has too little left
	ReasonInFlight    Reason = "in_flight"   // no place is free
	ReasonBlocked     Reason = "blocked"     // the client is in a block
	ReasonDenied      Reason = "denied"      // its rate is Deny
	ReasonCost        Reason = "cost"        // the cost can never fit
	ReasonUnavailable Reason = "unavailable" // the store or the rate lookup is failing, under FailClosed
)

// A cause is a Reason that the rule does not tell.
type cause uint8

const (
	byRule cause = iota
	byBlock
	byCost
	byOutage
)

// Reason returns why the request was refused, or "" if it was not.
func (d Decision) Reason() Reason { return d.reason() }

func (d *Decision) reason() Reason {
	switch {
	case d.Allowed:
		return ""
	case d.rate == nil:
		return ReasonCost // one below 1
	}
	switch algorithm := d.algorithm(); {
	case algorithm == deny && d.cause != byOutage:
		return ReasonDenied
	case d.cause != byRule:
		return [...]Reason{byBlock: ReasonBlocked, byCost: ReasonCost, byOutage: ReasonUnavailable}[d.cause]
	case algorithm == calendar:
		return ReasonQuota
	case algorithm == inFlight:
		return ReasonInFlight
	}
	return ReasonRate
}

func (d *Decision) algorithm() algorithm { return d.rate.rate.rules[d.rule].algorithm }

// Rate returns the one of the joined rates that d describes.
func (d Decision) Rate() Rate {
	if d.rate == nil {
		return Rate{}
	}
	return d.rate.rate.rules[d.rule].rate()
}

// FullAfter returns the time until the rate that [Decision.Rate] returns is whole
// again, or 0 where a store cannot tell.
func (d Decision) FullAfter() time.Duration { return time.Duration(d.full) }

// fill records the back end's answer.
func (d *Decision) fill(rate *preparedRate, call *backend.Call) {
	result, charge := &call.Result, call.Op.Charge()
	if !rate.charges {
		charge = 0
	}
	if d.fillVerdict(rate, result.Rule, result.Verdict, result.Full, result.At, charge); d.Allowed {
		d.place = call.Place
	} else if result.Blocked > 0 {
		d.cause = byBlock
	}
}

// fillVerdict records that of one of rate's rules.
func (d *Decision) fillVerdict(rate *preparedRate, rule int, v quota.Verdict, full, at, charge int64) {
	if v.Wait > 0 {
		v.Reset, charge = v.Wait, 0
	}
	d.Allowed, d.counted, d.rule, d.rate = v.Wait == 0, true, uint8(rule), rate
	d.Limit, d.Remaining, d.RetryAfter, d.ResetAfter = rate.capacities[rule], int(v.Left), time.Duration(v.Wait), time.Duration(v.Reset)
	d.charged, d.at, d.backlog, d.full = charge, at, v.Backlog, full
}

// fillDegraded records what the failure policy decided, and returns the error for
// the caller. That leaves out the cause, since error handlers often show errors to clients.
func (d *Decision) fillDegraded(rate *preparedRate, call *backend.Call, failure error) error {
	d.Degraded, d.outage = true, call.Outage
	if failure != nil {
		d.describeUnspent(rate)
		d.Remaining, d.cause = 0, byOutage
		return ErrUnavailable
	}
	if d.fill(rate, call); call.Outage&backend.Uncounted != 0 {
		d.describeUnspent(rate)
	}
	return nil
}

// describeUnspent makes d tell of the smallest of the joined rates, whole.
func (d *Decision) describeUnspent(rate *preparedRate) {
	d.rate, d.rule, d.counted = rate, uint8(max(0, slices.Index(rate.capacities[:], rate.maxCost()))), false
	d.Limit, d.Remaining = rate.capacities[d.rule], rate.capacities[d.rule]
}
