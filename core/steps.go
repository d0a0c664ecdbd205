package weir

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/grpcstatus"
	"github.com/weir/weir/core/internal/response"
	"github.com/weir/weir/core/internal/unsettled"
)

// newGate takes over limiters. If any reads the body, it puts first those that are charged
// before that is read, so that they bound the bodies which one client can leave unfinished.
func newGate(limiters []*Limiter) *Gate {
	g := &Gate{limiters: limiters, early: len(limiters)}
	if slices.ContainsFunc(limiters, func(l *Limiter) bool { return l.engine.settings.Load().readsBody() }) {
		g.early = 0
		for i, l := range limiters {
			if s := l.engine.settings.Load(); !s.readsBody() && s.source.Kind != clientkey.Everyone {
				copy(limiters[g.early+1:], limiters[g.early:i])
				limiters[g.early], g.early = l, g.early+1
			}
		}
	}
	return g
}

// admitInSteps serves a request that holds something, or waits for its body or its turn. The
// last charges are those of the late limiters, and are not prepared yet.
func (cs charges) admitInSteps(ctx context.Context, late []*Limiter, h http.Header, r Request, quotas []response.Quota, room *Refusal) (pending *Pending, refusal *Refusal) {
	defer func() { // after a callback's panic too
		handedOver := pending != nil || refusal != nil
		cs.releaseUnless(ctx, &handedOver)
		for i := range cs {
			if c := &cs[i]; c.ticket != 0 { // or it may be unprepared
				c.ticket.Leave(c.budget(), false)
			}
		}
	}()
	var paid charges
	if len(late) > 0 {
		if paid = cs[:len(cs)-len(late)]; len(paid) > 0 && !paid.attemptOrQueue(ctx, r, 0) {
			return paid.answer(ctx, false, h, r, quotas[:len(paid)], room)
		}
	}
	var deadline time.Time
	for i, l := range late {
		cs[len(paid)+i].prepare(l, h, r, &deadline)
	}
	for i := range cs {
		if c := &cs[i]; c.key.Kind() == clientkey.Ambiguous && c.canRefuse() {
			cs, quotas = append(cs, c.ceiling()), append(quotas, response.Quota{})
		}
		cs[len(paid)].failures = cmp.Or(cs[len(paid)].failures, cs[i].failures)
	}
	admitted := cs.attemptOrQueue(ctx, r, len(paid))
	if pending, refusal = cs.answer(ctx, admitted, h, r, quotas, room); pending != nil && pending.NeedsStatus() && !r.isBorrowed() {
		pending.call = grpcstatus.Of(r.Header, h)
	}
	return pending, refusal
}

// attemptPatiently is attempt, repeated if patient while what refuses may be charges of
// requests in progress, which WithCountOnly may yet refund.
func (cs charges) attemptPatiently(ctx context.Context, verb driver.Verb, patient bool) (admitted bool) {
	for deadline := new(time.Time); ; {
		for i := range cs {
			c := &cs[i]
			if c.verb, c.decision = verb, (Decision{}); c.settings.counts != nil && verb == driver.Take && c.canRefuse() {
				c.ticket = unsettled.Enter(c.budget())
			}
		}
		if cs.attempt(ctx) {
			return true
		}
		var awaited unsettled.Ticket
		c := &cs[cs.refusing()]
		if reason := c.decision.reason(); patient && c.settings.queue == nil && (reason == ReasonRate || reason == ReasonQuota) {
			awaited, c.ticket = c.ticket, awaited
		}
		for i := range cs {
			cs[i].ticket.Leave(cs[i].budget(), false)
		}
		if !awaited.Await(ctx, c.budget(), deadline) {
			return false
		}
	}
}

// budget names p's among those of all limiters in this process.
func (p *payer) budget() uint64 { return p.key.Hash() ^ p.engine.serial }
