package weir

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backend"
)

// changes is what one request, or one call of an Actor, does to quota apart from
// deciding. However many they are, it waits once for a server that is failing.
type changes struct {
	ctx      context.Context
	failures *backend.Failure
}

func (c *changes) do(p *payer, call *backend.Call) error {
	call.Failures = c.failures
	err := p.engine.backend.Do(c.ctx, &p.key, call)
	c.failures = call.Failures
	p.engine.lines.Wake(p.key.Hash())
	return unavailable(err)
}

// A settlement moves a charge from one cost to another.
type settlement struct {
	from, to int64 // for the throttles
	quota    int64 // what it adds to the quotas
	release  bool  // give back the place
}

// settle makes a settlement of what was charged for d, in one call to the back end. It
// returns the client's ledger afterwards, if WithOnCharge wants that and the store has told.
func (c *changes) settle(p *payer, d *Decision, s settlement) (ledger []byte, err error) {
	var call backend.Call
	op, r := &call.Op, d.receipt
	if s.release {
		call.Place = d.place()
	}
	if r != nil && r.plan.Quotas != nil && r.clears == p.engine.clears.Load() {
		op.Amount, op.Stamp, op.Known, op.Report = s.quota, r.stamp, p.isKnown(), p.settings.onCharge != nil
	}
	if call.Place == nil && s.from == s.to && op.Amount == 0 {
		return r.latest(), nil
	}
	if op.Plan = d.rate.Plan; r != nil {
		op.Plan = r.plan
	}
	op.Verb, op.Cost, op.Actual, op.At, op.Backlog, call.Outage = driver.Settle, s.from, s.to, d.at, d.backlog, d.outage
	if err = c.do(p, &call); op.Amount == 0 {
		return r.latest(), err
	}
	return call.Result.Ledger, err
}

func (c *changes) undo(p *payer, d *Decision) error {
	_, err := c.settle(p, d, settlement{from: d.charged, quota: -d.charged, release: true})
	return err
}

func (c *changes) release(p *payer, d *Decision) error {
	_, err := c.settle(p, d, settlement{release: true})
	return err
}

// spend charges for work that is done. The error is for a charge that is not even kept.
func (c *changes) spend(p *payer, plan *driver.Plan, cost int64) (*receipt, error) {
	r, call := p.newReceipt(plan), backend.Call{Op: driver.Op{Verb: driver.Settle, Plan: plan, Actual: cost}}
	if op := &call.Op; plan.Quotas != nil {
		op.Amount, op.Known, op.Report = cost, p.isKnown(), p.settings.onCharge != nil
	}
	if err := c.do(p, &call); err != nil && call.Outage == 0 {
		return nil, err
	}
	r.stamp, r.ledger = call.Result.Stamp, call.Result.Ledger
	return r, nil
}

func (c *changes) block(p *payer, span time.Duration) error {
	return c.do(p, &backend.Call{Op: driver.Op{Verb: driver.Block, Span: int64(span)}})
}

// reset does a Reset or an Unthrottle, and either way forgets the responses that confirm has counted.
func (c *changes) reset(p *payer, call *backend.Call) error {
	err := c.do(p, call)
	if p.settings.blockOnCount() {
		tally := tallyOf(p)
		err = cmp.Or(err, c.do(&tally, &backend.Call{Op: driver.Op{Verb: driver.Reset}}))
	}
	return err
}

// confirm notes a counted response, and blocks the client if those use up its
// limit. The budget itself cannot tell: it also holds requests in flight, here
// and on other replicas, which may yet succeed.
func (c *changes) confirm(p *payer, d *Decision) {
	if d.charged == 0 || d.rate.Plan.Quotas == nil && len(d.rate.Plan.Paces.Rules) == 0 || !p.settings.blockOnCount() {
		return
	}
	tally, call := tallyOf(p), backend.Call{Op: driver.Op{Verb: driver.Take, Plan: d.rate.Plan, Cost: d.charged}}
	if c.do(&tally, &call) == nil && call.Outage&backend.Uncounted == 0 && (call.Result.Wait > 0 || call.Result.Left < d.charged) {
		_ = c.block(p, p.settings.blockFor) // one that fails is kept
	}
}

// tallyOf returns the payer that holds p's counted responses.
func tallyOf(p *payer) payer {
	tally := *p
	tally.key = p.key.Tally()
	return tally
}
