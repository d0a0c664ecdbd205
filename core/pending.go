package weir

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/grpcstatus"
	"github.com/weir/weir/core/internal/unsettled"
)

// MeterKey is the key under which a context gives [Meter] the request's [Pending].
// An adapter whose router has a context of its own puts the Pending there too.
// It is a string because Gin's context looks up no other kind of key.
const MeterKey = "weir.meter"

// A Pending is a request that is not done with when it is admitted: its charge
// depends on its status ([WithCountOnly]) or on what the handler reports
// ([WithMeter]), or it holds a place ([InFlight]).
type Pending struct {
	ctx   meteredContext
	outer *Pending         // of the nearest enclosing middleware that meters
	call  *grpcstatus.Call // nil unless the true status may hide behind a 200

	mu      sync.Mutex // guards the tallies in open, and settled
	open    []openCharge
	settled bool
	metered bool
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
	// Under WithMeter, sum is the total reported, or -1 before any report, and paid
	// is what the client has been charged so far.
	sum, paid int64
	free      bool // its status did not count, so nor do later reports
}

// isFinal reports whether nothing that the handler does can change the charge.
func (c *charge) isFinal() bool {
	return c.decision.place == nil && (c.settings.counts == nil && c.settings.meter == "" || c.decision.charged == 0)
}

// newPending returns nil if all the charges are final.
func newPending(ctx context.Context, cs charges) (p *Pending) {
	for i := range cs {
		c := &cs[i]
		if c.isFinal() {
			continue
		}
		if p == nil {
			p = new(Pending)
			p.ctx.Context, p.ctx.pending, p.open = ctx, p, p.first[:0]
		}
		p.open = append(p.open, openCharge{})
		open := &p.open[len(p.open)-1]
		open.payer, open.decision, open.sum, open.paid = c.payer, c.decision, -1, c.decision.charged
		open.ticket, c.ticket = c.ticket, open.ticket
		p.metered = p.metered || open.isMetered()
	}
	if p == nil {
		return nil
	}
	// Places go back last, so that whoever takes one next finds this request paid for.
	slices.SortStableFunc(p.open, func(a, b openCharge) int { return a.places() - b.places() })
	if p.metered {
		p.outer, _ = ctx.Value(MeterKey).(*Pending)
	}
	return p
}

func (c *openCharge) places() int {
	if c.decision.place == nil {
		return 0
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

// Context returns the context to give the handler's request so that [Meter] finds
// p, or nil if nothing is metered and the request may stay as it is.
func (p *Pending) Context() context.Context {
	if !p.metered {
		return nil
	}
	return &p.ctx
}

// NeedsStatus reports whether any of the limiters has [WithCountOnly]. If not,
// an adapter need not find out the status, and may pass 200 when the handler returns.
func (p *Pending) NeedsStatus() bool {
	for i := range p.open {
		if p.open[i].payer.settings.counts != nil {
			return true
		}
	}
	return false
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
			p.open[i].ticket.Leave(p.open[i].free)
		}
	}()
	for ; done < len(p.open); done++ {
		p.open[done].settle(&after, status, p.outbound)
	}
}

// settle ignores errors, since a change that fails is kept.
func (c *openCharge) settle(after *changes, status int, outbound bool) {
	s, metered := c.payer.settings, c.isMetered()
	c.free = status != 0 && s.counts != nil && !s.counts(status) && (!metered || !errors.Is(after.ctx.Err(), context.Canceled))
	switch {
	case c.free:
		c.paid = 0
	case c.sum > c.paid || c.sum >= 0 && status != 0:
		c.paid = c.sum
	}
	_ = after.settle(&c.payer, &c.decision, c.decision.charged, c.paid, true)
	if c.free {
		return
	}
	if after.confirm(&c.payer, &c.decision); metered {
		e := c.payer.engine
		if c.sum >= 0 || !outbound {
			e.metered.Add(uint64(c.paid))
		}
		e.doctor.Saw(doctor.MeterSilent, c.sum >= 0)
	}
}

// Meter reports n more units of the true cost of the request that ctx belongs to.
// It may be called many times, from any goroutine. When the handler returns, each
// limiter around it that has [WithMeter] for the unit settles to the sum.
//
// With no report the estimate stands, and a report of 0 makes the request free. A
// negative one is ignored. One that comes after the handler has returned charges
// whatever lifts the sum above what was paid. For an outgoing call, closing the
// response's body stands for that return, but a first report is never too late.
//
// ctx is the request's context or one made from it. Gin's or Fiber's own context serves
// too, until the handler returns.
func Meter(ctx context.Context, unit string, n int) {
	if n < 0 {
		return
	}
	for p, _ := ctx.Value(MeterKey).(*Pending); p != nil; p = p.outer {
		p.report(unit, min(int64(n), driver.MaxCharge))
	}
}

func (p *Pending) report(unit string, n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	after := changes{ctx: p.ctx.Context}
	for i := range p.open {
		c := &p.open[i]
		if !c.isMetered() || c.payer.settings.meter != unit {
			continue
		}
		replaces := p.outbound && c.sum < 0
		if c.sum = min(max(c.sum, 0)+n, driver.MaxCharge); !p.settled || c.free {
			continue
		}
		e := c.payer.engine
		if e.doctor.Saw(doctor.MeterSilent, true); c.sum > c.paid || replaces {
			_ = after.settle(&c.payer, &c.decision, c.paid, c.sum, false) // one that fails is kept
			if replaces {
				c.paid = 0 // none of the estimate was counted as metered
			}
			e.metered.Add(uint64(c.sum - c.paid))
			c.paid = c.sum
		}
	}
}
