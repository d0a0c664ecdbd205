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

// settle turns what was charged for d into actual and, with release, gives back its
// place, in one call to the back end.
func (c *changes) settle(p *payer, d *Decision, charged, actual int64, release bool) error {
	var call backend.Call
	if release {
		call.Place = d.place
	}
	if call.Place == nil && actual == charged {
		return nil
	}
	op := &call.Op
	op.Verb, op.Plan, op.Cost, op.Actual = driver.Settle, d.rate.Plan, charged, actual
	op.At, op.Backlog, call.Outage = d.at, d.backlog, d.outage
	return c.do(p, &call)
}

func (c *changes) refund(p *payer, d *Decision) error  { return c.settle(p, d, d.charged, 0, false) }
func (c *changes) release(p *payer, d *Decision) error { return c.settle(p, d, 0, 0, true) }

func (c *changes) block(p *payer, span time.Duration) error {
	return c.do(p, &backend.Call{Op: driver.Op{Verb: driver.Block, Span: int64(span)}})
}

func (c *changes) reset(p *payer) error {
	err := c.do(p, &backend.Call{Op: driver.Op{Verb: driver.Reset}})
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
	if d.charged == 0 || !p.settings.blockOnCount() {
		return
	}
	tally, call := tallyOf(p), backend.Call{Op: driver.Op{Verb: driver.Take, Plan: d.rate.Plan.Costs, Cost: d.charged}}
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
