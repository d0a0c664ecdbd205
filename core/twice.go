package weir

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
)

// each calls visit, with the lock held, for the open charges that p and those around it have
// of the same client and limiter as q, until it reports true.
func (p *Pending) each(q *question, visit func(*Pending, *openCharge) bool) (found bool) {
	for ; p != nil && !found; p = p.outer {
		p.mu.Lock()
		for i := 0; i < len(p.open) && !p.settled && !found; i++ {
			c := &p.open[i]
			found = c.payer.engine == q.engine && c.payer.key.Hash() == q.key.Hash() && visit(p, c)
		}
		p.mu.Unlock()
	}
	return found
}

// yieldToOuter makes a limiter that is mounted twice charge once, at the higher cost. If the
// outer middleware has charged as much, q is skipped. If less, that is undone, and left vacant
// for q's charge. A handler may send many requests through a router with its own context, so
// only the first can be the same request unless it has the same response.
func (q *question) yieldToOuter(ctx context.Context, h http.Header) {
	pendingOf(ctx).each(q, func(p *Pending, c *openCharge) bool {
		if c.met && !p.answersIn(h) {
			return false
		}
		if c.met, q.skipped = true, c.decision.charged >= q.cost; !q.skipped {
			_ = (&changes{ctx: ctx}).undo(&c.payer, &c.decision) // one that fails is kept
			c.ticket.Leave(c.payer.budget(), true)
			c.decision.charged, c.decision.receipt, c.paid, c.billed, c.vacant = 0, nil, 0, 0, true
		}
		return true
	})
}

// adopt puts a charge in the place that was left vacant for it, if there is one.
func (p *Pending) adopt(made *charge) bool {
	return p.each(&made.question, func(_ *Pending, c *openCharge) bool {
		vacant := c.vacant
		if c.vacant = false; vacant {
			c.hold(made)
		}
		return vacant
	})
}

func (p *Pending) answersIn(h http.Header) bool {
	return reflect.ValueOf(p.header).Pointer() == reflect.ValueOf(h).Pointer()
}

// noteRefusal tells p and those around it of a refusal by inner middleware. That of a request
// which a handler has made, as for a batch, leaves its own served unless that fails too.
func (p *Pending) noteRefusal(h http.Header, target *url.URL) {
	for ; p != nil; p = p.outer {
		p.mu.Lock()
		p.refused, p.unserved = true, p.unserved || p.url == target || p.answersIn(h)
		p.mu.Unlock()
	}
}
