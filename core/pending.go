package weir

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/grpcstatus"
	"github.com/weir/weir/core/internal/unsettled"
)

// MeterKey is the key under which a context gives [Meter] the request's [Pending].
// An adapter whose router has a context of its own puts the Pending there too.
// It is a string because Gin's context looks up no other kind of key.
const MeterKey = "weir.meter"

// A Pending is a request that is not done with when it is admitted: its charge depends on
// its status ([WithCountOnly]), on what the handler reports ([WithMeter]) or on its being
// served at all (a quota), or it holds a place ([InFlight]).
type Pending struct {
	ctx    meteredContext
	outer  *Pending         // of the nearest enclosing middleware that has a Context
	call   *grpcstatus.Call // nil unless the true status may hide behind a 200
	header http.Header      // the response's
	url    *url.URL         // the request's, only to know it by

	mu       sync.Mutex // guards the tallies in open, settled, unserved and refused
	open     []openCharge
	settled  bool
	unserved bool
	refused  bool // inner middleware has refused it, or a request that its handler made
	findable bool // through its Context
	// outbound is for a call to another API, whose cost is often read from a body that has
	// been closed. Its first report replaces the estimate however late it is.
	outbound bool
	first    [1]openCharge // room for the usual one
}

// An openCharge is one that was made and may yet change.
type openCharge struct {
	payer    payer
	decision Decision
	ticket   unsettled.Ticket
	// Under WithMeter, sum is the total reported, or -1 before any report. So far the
	// client's throttles have been charged paid, and its quotas billed.
	sum, paid, billed int64
	free              bool // its status did not count, so nor do later reports
	// An inner middleware with the same limiter has met it, and has undone it to put a higher charge in its place.
	met, vacant bool
}

// isFinal reports whether nothing that happens to the request can change the charge.
func (c *charge) isFinal() bool {
	s := c.settings
	return c.decision.receipt == nil && (s.counts == nil && s.meter == "" && s.onCharge == nil || c.decision.charged == 0)
}

func pendingOf(ctx context.Context) *Pending {
	p, _ := ctx.Value(MeterKey).(*Pending)
	return p
}

// newPending returns nil if all the charges are final.
func newPending(ctx context.Context, h http.Header, target *url.URL, cs charges) (p *Pending) {
	outer := pendingOf(ctx)
	for i := range cs {
		c := &cs[i]
		if c.isFinal() || outer.adopt(c) {
			continue
		}
		if p == nil {
			p = new(Pending)
			p.ctx.Context, p.ctx.pending, p.outer, p.header, p.url, p.open = ctx, p, outer, h, target, p.first[:0]
		}
		p.open = slices.Grow(p.open, 1)[:len(p.open)+1]
		open := &p.open[len(p.open)-1]
		open.hold(c)
		open.sum, p.findable = -1, p.findable || c.countsOnce()
	}
	if p != nil && len(p.open) > 1 { // places go back last, so that whoever takes one next finds this request paid for
		slices.SortStableFunc(p.open, func(a, b openCharge) int { return a.turn() - b.turn() })
	}
	return p
}

func (c *openCharge) hold(made *charge) {
	c.payer, c.decision, c.paid, c.billed = made.payer, made.decision, made.decision.charged, made.decision.charged
	c.ticket, made.ticket = made.ticket, c.ticket
}

// turn orders settlements: those with no place, those with one, and those with one that is queued for.
func (c *openCharge) turn() int {
	if c.decision.place() == nil {
		return 0
	} else if c.payer.settings.queue != nil {
		return 2 // the next in line may need the others
	}
	return 1
}

func (c *openCharge) isMetered() bool { return c.payer.settings.meter != "" && c.decision.charged > 0 }

type meteredContext struct {
	context.Context
	pending *Pending
}

func (c *meteredContext) Value(key any) any {
	if key == MeterKey {
		return c.pending
	}
	return c.Context.Value(key)
}

// Context returns the context to give the handler's request so that [Meter] and inner
// middleware find p, or nil if they need not and the request may stay as it is.
func (p *Pending) Context() context.Context {
	if !p.findable {
		return nil
	}
	return &p.ctx
}

// NeedsStatus reports whether any of the charges depends on the response's status. If not,
// an adapter need not find that out, and may pass 200 when the handler returns.
func (p *Pending) NeedsStatus() bool {
	for i := range p.open {
		if c := &p.open[i]; c.payer.settings.counts != nil || c.isMetered() && (c.payer.rate.Plan.Quotas != nil || c.payer.settings.onCharge != nil) {
			return true
		}
	}
	return false
}

// Unserved notes that the request got no service, as when a proxy could not pass it on. It
// then costs no quota, unless a cost is reported. Call it before Settle.
func (p *Pending) Unserved() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unserved = true
}

// BodyWatcher returns nil, unless the status may be in the response's body, as under
// gRPC-Web. The adapter then writes a copy of the body to it, or that status is unknown.
func (p *Pending) BodyWatcher() io.Writer { return p.call.Watcher() }

// Settle makes the charges final and gives back the places. Call it once, when the
// handler has returned or panicked. A status of 0 means unknown, and lowers no charge.
func (p *Pending) Settle(status int) {
	// The lock is held throughout, so that a late report is charged after this.
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settled {
		return
	}
	p.settled, status = true, p.call.Status(status)
	after, done := changes{ctx: p.ctx.Context}, 0
	defer func() {
		for i := done; i < len(p.open); i++ { // the program's own counts has panicked
			_ = after.release(&p.open[i].payer, &p.open[i].decision)
		}
		for i := range p.open {
			p.open[i].ticket.Leave(p.open[i].payer.budget(), p.open[i].free)
		}
	}()
	for ; done < len(p.open); done++ {
		p.settle(&p.open[done], &after, status)
	}
}

// settle ignores errors, since a change that fails is kept.
func (p *Pending) settle(c *openCharge, after *changes, status int) {
	s, metered, d := c.payer.settings, c.isMetered(), &c.decision
	hungUp := metered && errors.Is(after.ctx.Err(), context.Canceled)
	switch c.free = status != 0 && s.counts != nil && !s.counts(status) && !hungUp; {
	case c.free:
		c.paid, c.billed = 0, 0
	case c.sum > c.paid || c.sum >= 0 && status != 0:
		c.paid, c.billed = c.sum, c.sum
	case c.sum < 0 && (p.unserved || status >= http.StatusBadRequest && (p.refused || metered && !hungUp && s.counts == nil)):
		c.billed = 0
	}
	ledger, _ := after.settle(&c.payer, d, settlement{d.charged, c.paid, c.billed - d.charged, true})
	if c.free {
		return
	}
	if after.confirm(&c.payer, d); metered {
		e := c.payer.engine
		if c.sum >= 0 || !p.outbound {
			e.metered.Add(uint64(c.paid))
		}
		e.doctor.Saw(doctor.MeterSilent, c.sum >= 0)
	}
	after.tell(&c.payer, d, ChargeSpent, c.billed, ledger)
}
