package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/quota"
)

// decide is the one way to a decision. The caller sets the Verb, Cost and Span of
// call.Op, and d must be zero.
func (p *payer) decide(ctx context.Context, call *backend.Call, d *Decision) (err error) {
	op, s := &call.Op, p.settings
	if op.Verb != quota.Take || p.skipped || p.lookupErr != nil || !p.engine.takeAlone(p.rate, p.key.Hash(), op.Cost, op.Span, d) {
		err = p.ask(ctx, call, d)
	}
	if !p.joint && (op.Span > 0 || s.observers != nil || s.shadow) {
		err = p.conclude(ctx, call, d, err)
	}
	return err
}

// takeAlone is ask for most decisions, whose question and answer fit in registers.
// If it reports false it has changed nothing, as a refusal that may start a block does.
func (e *engine) takeAlone(rate *preparedRate, hash uint64, cost, block int64, d *Decision) bool {
	memory, plan := e.backend.Memory(), rate.plan
	if memory == nil || plan.Sole == nil || cost > plan.MaxCost {
		return false
	}
	v, full, now, done := memory.TakeAlone(hash, plan.Sole, cost)
	if !done || v.Wait > 0 && block > 0 {
		return false
	}
	d.fillVerdict(rate, 0, v, full, now, cost)
	return true
}

// ask puts any question to the back end.
func (p *payer) ask(ctx context.Context, call *backend.Call, d *Decision) (err error) {
	if p.lookupErr != nil {
		// A rate that may not be the client's earns it no block.
		d.Degraded, call.Op.Span = true, 0
	}
	op, span := &call.Op, call.Op.Span
	if span > 0 && p.engine.provisional.Load() != nil {
		op.Span = 0 // it is for conclude to start
	}
	switch op.Plan = p.rate.plan; {
	case p.skipped:
		d.Allowed = true
		d.describeUnspent(p.rate)
	case p.lookupErr != nil && p.settings.failure == FailClosed:
		err = d.fillDegraded(p.rate, call, p.lookupErr)
	case op.Cost > op.Plan.MaxCost:
		err = p.refuseForEver(ctx, call, d)
	default:
		err = p.consult(ctx, call, d)
	}
	op.Span = span
	return err
}

// consult fills d with the answer of the back end, or of the failure policy in its place.
func (p *payer) consult(ctx context.Context, call *backend.Call, d *Decision) error {
	if err := p.engine.backend.Do(ctx, &p.key, call); call.Outage != 0 {
		return d.fillDegraded(p.rate, call, err)
	}
	d.fill(p.rate, call)
	return nil
}

// acquire is decide for a Take that also holds a place, if the rate has any.
func (p *payer) acquire(ctx context.Context, call *backend.Call, d *Decision) error {
	p.wantPlace(call)
	returned := false
	defer func() {
		if !returned { // an observer has panicked
			_ = (&changes{ctx: ctx}).release(p, d)
		}
	}()
	err := p.decide(ctx, call, d)
	returned = true
	return err
}

func (p *payer) wantPlace(call *backend.Call) bool {
	if p.rate.plan.Holder >= 0 {
		call.Place = new(backend.Place)
	}
	return call.Place != nil
}

var errDenied = fmt.Errorf("%w: the rate is deny", ErrCostTooHigh)

// refuseForEver describes the client's quota in a refusal with no time to retry.
func (p *payer) refuseForEver(ctx context.Context, call *backend.Call, d *Decision) error {
	if call.Place = nil; p.rate.rate.is(deny) {
		d.describeUnspent(p.rate)
		return errDenied
	}
	cost := call.Op.Cost
	call.Op.Verb, call.Op.Cost, call.Op.Span = quota.Peek, 1, 0
	_ = p.consult(ctx, call, d) // the answer is the same without the store
	call.Op.Cost, d.Allowed, d.RetryAfter, d.ResetAfter, d.cause = cost, false, 0, 0, byCost
	return fmt.Errorf("%w: %v admits at most %d at once, not %d; lower the cost, or raise the limit or burst",
		ErrCostTooHigh, p.rate.rate, p.rate.maxCost(), cost)
}

// blockIfDeserved starts the block that a refusal has left for later, if the client
// is still refused once no charge of its is provisional.
func (p *payer) blockIfDeserved(ctx context.Context, refused *backend.Call, d *Decision) {
	// Those of other replicas cannot be seen, but are refunded within a few round trips.
	time.Sleep(min(4*refused.StoreTime, p.settings.storeTimeout))
	lock := p.engine.provisional.Load().of(p.key.Hash())
	lock.Lock()
	defer lock.Unlock()
	call := backend.Call{Op: refused.Op, Failures: refused.Failures}
	call.Op.Verb, call.Op.Place = quota.Peek, 0
	if p.engine.backend.Do(ctx, &p.key, &call) == nil && call.Result.Blocked > 0 {
		d.fill(p.rate, &call)
	}
}

// conclude starts any block that was left for later, and tells the observers.
// The caller must hold no provisional charge.
func (p *payer) conclude(ctx context.Context, call *backend.Call, d *Decision, err error) error {
	if call.Op.Span > 0 && d.RetryAfter > 0 && call.Result.Blocked == 0 && d.algorithm() != inFlight && p.engine.provisional.Load() != nil {
		p.blockIfDeserved(ctx, call, d)
	}
	if p.settings.observers != nil && !call.Quiet && !p.skipped {
		var e Event
		e.client.Set(&p.key)
		if e.StoreTime, e.Err = call.StoreTime, p.lookupErr; call.Outage != 0 {
			e.Err = call.Failures.Err
		}
		p.settings.report(ctx, &e, int(call.Op.Cost), d)
	}
	if p.settings.shadow {
		d.Allowed, d.RetryAfter, err = true, 0, nil
	}
	return err
}

// report completes e, which has its client and what the store adds, and tells the observers.
func (s *settings) report(ctx context.Context, e *Event, cost int, d *Decision) {
	e.Limiter, e.Outcome, e.Shadow, e.Degraded, e.Cost, e.ctx = s.name, Allowed, s.shadow, d.Degraded, cost, ctx
	if !d.Allowed {
		if e.Outcome = Refused; d.cause == byOutage {
			e.Outcome = Unavailable
		}
	}
	e.Decision = *d
	for _, observe := range s.observers {
		observe(*e)
	}
}
