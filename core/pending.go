package weir

import (
	"context"

	"github.com/weir/weir/core/internal/quota"
)

// A Pending is a request whose charge depends on the status of its response;
// see [WithCountOnly].
type Pending struct {
	ctx     context.Context
	charges []charge
}

// Settle keeps or refunds the charge. Call it once, when the handler has
// returned or panicked. A status of 0 means unknown, and keeps the charge.
func (p *Pending) Settle(status int) {
	for i := range p.charges {
		c := &p.charges[i]
		if status != 0 && !c.settings.counts(status) {
			c.refund(p.ctx, p.charges)
		} else if c.settings.blockOnCount() {
			c.client.confirm(p.ctx, c.settings, &c.decision)
		}
	}
}

// refund undoes c if it can. If not, the charge stands, and the outage is logged.
func (c *charge) refund(ctx context.Context, all []charge) {
	if c.decision.charged == 0 || !c.decision.Degraded && c.storeFailure(all) != nil {
		return
	}
	if err := c.client.refund(ctx, &c.decision); err != nil {
		c.storeErr = err
	}
}

// confirm notes a counted response, and blocks the client if those use up its
// limit. The budget itself cannot tell: it also holds requests in flight,
// here and on other replicas, which may yet succeed.
func (c *client) confirm(ctx context.Context, s *settings, charged *Decision) {
	tally := c.tally()
	try := attempt{Query: quota.Query{Cost: int64(charged.charged)}}
	var d Decision
	if err := tally.ask(ctx, s, charged.plan, &try, &d); err != nil || d.plan == nil || d.Allowed && d.Remaining >= int(try.Cost) {
		return
	}
	if d.Degraded {
		c.budget.table.Block(c.key.hash(), int64(s.blockFor))
	} else {
		_ = c.block(ctx, s.blockFor) // a failure is logged as an outage
	}
}

// tally returns the client that holds c's counted responses.
func (c *client) tally() *client {
	tally := *c
	tally.key.tally = true
	return &tally
}
