package weir

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/quota"
)

// A payer is whoever a request or an Actor charges: one key of one limiter, at
// a rate, under the settings that were in force when it was made.
//
// On this path structs are filled in place, field by field: copying one that has
// just been written stalls the processor for as long as a lookup takes.
type payer struct {
	engine   *engine
	settings *settings
	rate     *preparedRate // never nil
	key      clientkey.Key
	skipped  bool // it always passes, uncounted
	joint    bool // other limiters decide on the same request, so decide leaves conclude to its caller
}

// decide is the one way to a decision. The caller sets the Verb, Cost and Span of
// call.Op, and d must be zero.
func (p *payer) decide(ctx context.Context, call *backend.Call, d *Decision) (err error) {
	op, span := &call.Op, call.Op.Span
	if span > 0 && p.engine.provisional.Load() != nil {
		op.Span = 0 // it is for conclude to start
	}
	switch op.Plan = p.rate.plan; {
	case p.skipped:
		d.Allowed = true
		d.describeUnspent(p.rate)
	case op.Cost > op.Plan.MaxCost:
		err = p.refuseForEver(ctx, call, d)
	default:
		if err = p.engine.backend.Do(ctx, &p.key, call); call.Outage != 0 {
			err = d.fillDegraded(p.rate, call, err)
		} else {
			d.fill(p.rate, call)
		}
	}
	op.Span = span
	if s := p.settings; !p.joint && (span > 0 || s.observers != nil || s.shadow) {
		err = p.conclude(ctx, call, d, err)
	}
	return err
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
	if err := p.engine.backend.Do(ctx, &p.key, call); call.Outage != 0 {
		_ = d.fillDegraded(p.rate, call, err) // the answer is the same without the store
	} else {
		d.fill(p.rate, call)
	}
	call.Op.Cost, d.Allowed, d.RetryAfter, d.ResetAfter, d.cause = cost, false, 0, 0, byCost
	return fmt.Errorf("%w: %v admits at most %d at once, not %d; lower the cost, or raise the limit or burst",
		ErrCostTooHigh, p.rate.rate, p.rate.maxCost(), cost)
}

// blockIfDeserved starts the block that a refusal has left for later, if the client
// is still refused once no charge of its is provisional.
func (p *payer) blockIfDeserved(ctx context.Context, refused *backend.Call, d *Decision) {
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
		p.report(call, d, err)
	}
	if p.settings.shadow {
		d.Allowed, d.RetryAfter, err = true, 0, nil
	}
	return err
}

func (p *payer) report(call *backend.Call, d *Decision, err error) {
	var e Event
	e.Limiter, e.Outcome, e.Shadow = p.engine.name, Allowed, p.settings.shadow
	e.Cost, e.StoreTime = int(call.Op.Cost), call.StoreTime
	e.client.Set(&p.key)
	if !d.Allowed {
		if e.Outcome = Refused; errors.Is(err, ErrUnavailable) {
			e.Outcome = Unavailable
		}
	}
	if d.Degraded {
		e.Degraded, e.Err = true, call.Failures.Err
	}
	e.Decision = *d
	for _, observe := range p.settings.observers {
		observe(e)
	}
}
