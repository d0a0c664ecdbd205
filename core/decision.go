package weir

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/rates"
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
	// the one with the least left. A bucket's Limit is its burst, and a quota's has its grants.
	Limit, Remaining int
	// RetryAfter is the time until this same request would pass. It is 0 if the
	// request was allowed, or no wait would help.
	RetryAfter time.Duration
	// ResetAfter is the time until more quota is available. In a refusal it
	// equals RetryAfter.
	ResetAfter time.Duration

	rate    *rates.Prepared // nil only in the zero Decision
	receipt *receipt        // nil unless the limiter has a quota, a meter, places or WithOnCharge
	charged int64           // what a refund gives back
	// From its driver.Result.
	at, backlog, full int64
}

// A receipt is what all copies of a Decision share.
type receipt struct {
	backend.Place
	holds   bool // the Place
	settled atomic.Bool
	clears  uint32       // the engine's, at the charge
	plan    *driver.Plan // that was charged
	// From the driver.Result of the charge. The ledger is there only for WithOnCharge.
	stamp  int64
	ledger []byte
}

func (r *receipt) latest() []byte {
	if r == nil {
		return nil
	}
	return r.ledger
}

func (d *Decision) place() *backend.Place {
	if d.receipt == nil || !d.receipt.holds {
		return nil
	}
	return &d.receipt.Place
}

// A Reason is why a request was refused.
type Reason string

// The reasons for a refusal. Later releases may add to them.
const (
	ReasonRate        Reason = "rate"        // a Window or a Bucket has too little left
	ReasonQuota       Reason = "quota"       // a Calendar or a Total has too little left
	ReasonInFlight    Reason = "in_flight"   // no place is free
	ReasonBlocked     Reason = "blocked"     // the client is in a block
	ReasonDenied      Reason = "denied"      // its rate is Deny
	ReasonCost        Reason = "cost"        // the cost can never fit
	ReasonUnavailable Reason = "unavailable" // the store or the rate lookup is failing, and the FailurePolicy admits nobody
	ReasonUnknownKey  Reason = "unknown_key" // it has no user or known key, and WithAnonymous denies it
)

// A cause is a Reason that the rule does not tell.
type cause uint8

const (
	byRule cause = iota
	byBlock
	byCost
	byOutage
	byStranger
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
	switch kind := d.kind(); {
	case kind == rates.Deny && d.cause < byOutage:
		return ReasonDenied
	case d.cause != byRule:
		return [...]Reason{byBlock: ReasonBlocked, byCost: ReasonCost, byOutage: ReasonUnavailable, byStranger: ReasonUnknownKey}[d.cause]
	case kind == driver.Calendar || kind == driver.Total:
		return ReasonQuota
	case kind == driver.InFlight:
		return ReasonInFlight
	}
	return ReasonRate
}

func (d *Decision) kind() driver.Kind { return d.rate.Rules()[d.rule].Kind }

func (d *Decision) outcome() Outcome {
	switch {
	case d.Allowed:
		return Allowed
	case d.cause == byOutage:
		return Unavailable
	}
	return Refused
}

// Rate returns the one of the joined rates that d describes.
func (d Decision) Rate() Rate {
	if d.rate == nil {
		return Rate{}
	}
	return Rate{d.rate.Part(int(d.rule))}
}

// FullAfter returns the time until the rate that [Decision.Rate] returns is whole again.
func (d Decision) FullAfter() time.Duration { return time.Duration(d.full) }

// fill records the back end's answer to a question that charges so much if it passes.
func (d *Decision) fill(rate *rates.Prepared, result *driver.Result, charge int64) {
	d.fillVerdict(rate, result.Rule, result.Verdict, result.Full, result.At, charge)
	switch d.Limit += int(result.Granted); {
	case result.Wait > result.Blocked && d.kind() == driver.Total:
		d.RetryAfter, d.ResetAfter = 0, 0
	case result.Blocked > 0:
		d.cause = byBlock
	case rate.Is(rates.Unlimited):
		d.Remaining = d.Limit
	}
}

// result is the reverse of fill, for a refusal.
func (d *Decision) result() driver.Result {
	result := driver.Result{Verdict: driver.Verdict{Left: int64(d.Remaining), Wait: int64(d.RetryAfter)}, Rule: int(d.rule), Full: d.full, At: d.at}
	if d.cause == byBlock {
		result.Blocked = result.Wait
	}
	return result
}

// fillVerdict records that of one of rate's rules.
func (d *Decision) fillVerdict(rate *rates.Prepared, rule int, v driver.Verdict, full, at, charge int64) {
	if v.Wait > 0 {
		v.Reset, charge = v.Wait, 0
	}
	d.Allowed, d.counted, d.rule, d.rate = v.Wait == 0, true, uint8(rule), rate
	d.Limit, d.Remaining, d.RetryAfter, d.ResetAfter = rate.Capacities[rule], int(v.Left), time.Duration(v.Wait), time.Duration(v.Reset)
	d.charged, d.at, d.backlog, d.full = charge, at, v.Backlog, full
}

// fillUnavailable records that the failure policy admits nobody. Its error leaves out the
// cause, since error handlers often show errors to clients.
func (d *Decision) fillUnavailable(rate *rates.Prepared) error {
	d.describeUnspent(rate)
	d.Remaining, d.cause = 0, byOutage
	return ErrUnavailable
}

// describeUnspent makes d tell of the smallest of the joined rates, whole.
func (d *Decision) describeUnspent(rate *rates.Prepared) {
	d.rate, d.rule, d.counted = rate, uint8(rate.Smallest()), false
	d.Limit, d.Remaining = rate.Capacities[d.rule], rate.Capacities[d.rule]
}
