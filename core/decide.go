package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/rates"
)

// A payer is whoever a request or an Actor charges: one key of one limiter, at
// a rate, under the settings that were in force when it was made.
//
// On the way to a decision structs are filled in place, field by field: copying one
// that has just been written stalls the processor for as long as a lookup takes.
type payer struct {
	engine   *engine
	settings *settings
	rate     *rates.Prepared // never nil
	key      clientkey.Key
	// lookupErr is why rate is the limiter's own, when it should have been looked up.
	lookupErr error
	rateGiven bool // by At, WithRateFor or WithAnonymous
	lookedUp  bool // the lookup has a rate for it
	skipped   bool // it always passes, uncounted
}

// lookUp gives p the rate that its lookup has for id, unless it was given one. It
// waits until deadline at most, which the lookups of one request share.
func (p *payer) lookUp(ctx context.Context, id string, deadline *time.Time) {
	if id != "" && !p.rateGiven && !p.skipped {
		var rate *rates.Prepared
		if rate, p.lookupErr = p.settings.lookedUp.Get(ctx, id, deadline); rate != nil {
			p.rate, p.lookedUp = rate, true
		}
	}
}

// isKnown reports whether the client is one that nobody can make up.
func (p *payer) isKnown() bool {
	return p.lookedUp || p.key.Kind() == clientkey.User || p.key.Kind() == clientkey.Header && p.settings.knownKey != nil
}

// countsOnce reports whether a charge must not be made, settled or refunded twice.
func (p *payer) countsOnce() bool {
	return p.rate.Plan.Quotas != nil || p.rate.Plan.Holder >= 0 || p.settings.meter != "" || p.settings.onCharge != nil
}

// guessRate reports whether the failure policy admits a client whose rate is unknown. That
// is then held to throttles alone: a quota is never written under a guessed schedule. Deny
// has none to hold it to, and would tell a customer not to retry.
func (p *payer) guessRate() (admits bool) {
	if admits = p.settings.failure == FailOpen && !p.rate.Is(rates.Deny); admits {
		p.rate = p.rate.Throttles()
	}
	return admits
}

// A question asks whether a payer can afford a cost. It is put with decide, and once
// nothing can undo the answer, ended with conclude.
type question struct {
	payer
	cost  int64
	block int64       // that a refusal starts
	verb  driver.Verb // Take or Peek
	holds bool        // it also takes a place, if the rate has any
	pends bool        // a Pending settles it
	quiet bool        // as in backend.Call

	// As in backend.Call, for the latest answer.
	failures  *backend.Failure
	storeTime time.Duration
}

// decide is the one way to a decision. d must be zero.
func (q *question) decide(ctx context.Context, d *Decision) error {
	// Most questions and their answers fit in registers. A refusal that may start a block does not.
	memory, plan := q.engine.backend.Memory(), q.rate.Plan
	if memory != nil && plan.Sole != nil && q.verb == driver.Take && q.cost <= plan.MaxCost && !q.skipped && q.lookupErr == nil {
		if v, full, now, done := memory.TakeAlone(q.key.Hash(), plan.Sole, q.cost); done && (v.Wait == 0 || q.block == 0) {
			d.fillVerdict(q.rate, 0, v, full, now, q.cost)
			return nil
		}
	}
	return q.ask(ctx, d)
}

var errDenied = fmt.Errorf("%w: the rate is deny", ErrCostTooHigh)

// ask answers any question.
func (q *question) ask(ctx context.Context, d *Decision) error {
	if q.lookupErr != nil {
		d.Degraded, q.block = true, 0 // a rate that may not be the client's earns it no block
	}
	switch {
	case q.skipped:
		d.Allowed = true
		d.describeUnspent(q.rate)
		return nil
	case q.lookupErr != nil && !q.guessRate():
		return d.fillUnavailable(q.rate)
	case q.rate.Is(rates.Deny):
		if d.describeUnspent(q.rate); q.rate == q.settings.anonymous && q.key.Text() == "" {
			d.cause = byStranger
		}
		return errDenied
	}
	var call backend.Call
	if call.Op.Verb, call.Op.Plan, call.Op.Cost = q.verb, q.rate.Plan, min(q.cost, driver.MaxCharge); q.cost > q.rate.Plan.MaxCost {
		call.Op.Verb, call.Op.Cost = driver.Peek, 1 // only to describe the quota, so it may fail
	} else if q.cost <= q.rate.MaxRenewed && q.engine.provisional.Load() == nil { // or else it is for conclude to start
		call.Op.Span = q.block
	}
	err := q.consult(ctx, &call, d)
	if q.cost > q.rate.Plan.MaxCost || q.cost > q.rate.MaxRenewed && d.reason() == ReasonQuota {
		d.Allowed, d.RetryAfter, d.ResetAfter, d.cause = false, 0, 0, byCost
		err = fmt.Errorf("%w: %v admits at most %d at once, not %d; lower the cost, or raise the limit or burst",
			ErrCostTooHigh, q.rate, min(q.rate.Plan.MaxCost, q.rate.MaxRenewed), q.cost)
	}
	if q.settings.shadow && !d.Allowed && q.verb == driver.Take && q.rate.Plan.Quotas != nil {
		// The request is served all the same, so the quota tells how far over the client would go.
		d.charged = min(q.cost, driver.MaxCharge)
		d.receipt, _ = (&changes{ctx, q.failures}).spend(&q.payer, q.rate.Plan.Quotas, d.charged)
	}
	return err
}

// consult fills d with the answer of the back end, or of the failure policy in its place.
func (q *question) consult(ctx context.Context, call *backend.Call, d *Decision) error {
	op, charge := &call.Op, call.Op.Charge()
	var r *receipt
	op.Known = op.Plan.Quotas != nil && q.isKnown()
	if holds := q.holds && op.Plan.Holder >= 0; op.Verb == driver.Take && (holds || op.Plan.Quotas != nil) {
		if r = q.newReceipt(op.Plan); holds {
			call.Place = &r.Place
		}
		op.Report = q.settings.onCharge != nil
	} else if len(op.Plan.Paces.Rules) == 0 && q.settings.onCharge == nil {
		charge = 0
	}
	call.Quiet, call.Failures = q.quiet, q.failures
	err := q.engine.backend.Do(ctx, &q.key, call)
	q.failures, q.storeTime = call.Failures, call.StoreTime
	if d.outage = call.Outage; d.outage != 0 {
		d.Degraded = true
	} else if call.Result.Forgetful {
		q.engine.doctor.Note(doctor.NotDurable, "")
	}
	if err != nil {
		return d.fillUnavailable(q.rate)
	}
	if d.fill(q.rate, &call.Result, charge); d.Allowed && r != nil {
		d.receipt, r.holds, r.stamp, r.ledger = r, call.Place != nil, call.Result.Stamp, call.Result.Ledger
	}
	if d.outage&backend.Uncounted != 0 {
		d.describeUnspent(q.rate)
	}
	return nil
}

func (p *payer) newReceipt(plan *driver.Plan) *receipt {
	return &receipt{plan: plan, clears: p.engine.clears.Load()}
}

// conclude starts any block that was left for later, tells the observers and of a final
// charge, and returns what becomes of err. The caller must hold no provisional charge.
func (q *question) conclude(ctx context.Context, d *Decision, err error) error {
	s := q.settings
	if q.block > 0 && d.RetryAfter > 0 && d.cause != byBlock && d.kind() != driver.InFlight && q.engine.provisional.Load() != nil {
		q.blockIfDeserved(ctx, d)
	}
	if s.observers != nil && !q.quiet && !q.skipped {
		var e Event
		e.Limiter, e.Outcome, e.Shadow, e.Degraded, e.Cost, e.ctx = s.name, d.outcome(), s.shadow, d.Degraded, int(q.cost), ctx
		if e.Decision, e.StoreTime, e.Err = *d, q.storeTime, q.lookupErr; d.outage != 0 {
			e.Err = q.failures.Err
		}
		if e.client.Set(&q.key); q.pends && q.countsOnce() {
			e.Decision.charged, e.Decision.receipt = 0, nil // they are the middleware's to settle
		}
		for _, observe := range s.observers {
			observe(e)
		}
	}
	if d.charged > 0 && !q.pends {
		if d.receipt == nil && q.countsOnce() {
			d.receipt = q.newReceipt(d.rate.Plan)
		}
		(&changes{ctx, q.failures}).tell(&q.payer, d, ChargeSpent, d.charged, d.receipt.latest())
	}
	if s.shadow {
		d.Allowed, d.RetryAfter, err = true, 0, nil
	}
	return err
}

// needsConclusion reports whether conclude may have anything to do.
func (q *question) needsConclusion() bool {
	s := q.settings
	return q.block > 0 || s.observers != nil || s.shadow || !q.pends && (s.meter != "" || s.onCharge != nil || q.rate.Plan.Holder >= 0)
}

// blockIfDeserved starts the block that a refusal has left for later, if the client
// is still refused once no charge of its is provisional.
func (q *question) blockIfDeserved(ctx context.Context, d *Decision) {
	// Those of other replicas cannot be seen, but are refunded within a few round trips.
	time.Sleep(min(4*q.storeTime, q.settings.timeout()))
	lock := q.engine.provisional.Load().Of(q.key.Hash())
	lock.Lock()
	defer lock.Unlock()
	call := backend.Call{Op: driver.Op{Verb: driver.Peek, Plan: q.rate.Plan, Cost: q.cost, Span: q.block}, Failures: q.failures}
	if q.engine.backend.Do(ctx, &q.key, &call) == nil && call.Result.Blocked > 0 {
		d.fill(q.rate, &call.Result, 0)
	}
}
