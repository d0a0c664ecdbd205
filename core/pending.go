package weir

import "context"

// A Pending is a request whose charge depends on the status of its response;
// see [WithCountOnly].
type Pending struct {
	ctx  context.Context
	open []openCharge
}

// An openCharge is one that was made and may yet be refunded.
type openCharge struct {
	payer    payer
	decision Decision
}

// newPending returns nil if all the charges are final.
func newPending(ctx context.Context, charges []charge) (p *Pending) {
	for i := range charges {
		if c := &charges[i]; c.settings.counts != nil && c.decision.charged > 0 {
			if p == nil {
				p = &Pending{ctx: ctx}
			}
			p.open = append(p.open, openCharge{c.payer, c.decision})
		}
	}
	return p
}

// Settle keeps or refunds the charge. Call it once, when the handler has
// returned or panicked. A status of 0 means unknown, and keeps the charge.
func (p *Pending) Settle(status int) {
	after := changes{ctx: p.ctx}
	for i := range p.open {
		c := &p.open[i]
		if status != 0 && !c.payer.settings.counts(status) {
			_ = after.refund(&c.payer, &c.decision) // one that fails is kept
		} else {
			after.confirm(&c.payer, &c.decision)
		}
	}
}
