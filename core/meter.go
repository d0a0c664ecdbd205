package weir

import (
	"context"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/doctor"
)

// Meter reports n more units of the true cost of the request that ctx belongs to.
// It may be called many times, from any goroutine. When the handler returns, each
// limiter around it that has [WithMeter] for the unit settles to the sum.
//
// With no report the estimate stands, though a status of 400 or more then costs no quota.
// A report of 0 makes the request free, and a negative one is ignored. One that comes
// after the handler has returned charges whatever lifts the sum above what was paid. For
// an outgoing call, closing the response's body stands for that return, but a first
// report is never too late.
//
// ctx is the request's context or one made from it. Gin's or Fiber's own context serves
// too, until the handler returns.
func Meter(ctx context.Context, unit string, n int) {
	for p := pendingOf(ctx); p != nil && n >= 0; p = p.outer {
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
		e, paid, billed, counted := c.payer.engine, max(c.paid, c.sum), max(c.billed, c.sum), c.paid
		if e.doctor.Saw(doctor.MeterSilent, true); replaces {
			paid, billed, counted = c.sum, c.sum, 0 // none of the estimate was counted as metered
		}
		extra := billed - c.billed
		ledger, _ := after.settle(&c.payer, &c.decision, settlement{from: c.paid, to: paid, quota: extra}) // one that fails is kept
		c.paid, c.billed = paid, billed
		e.metered.Add(uint64(paid - counted))
		after.tell(&c.payer, &c.decision, ChargeSpent, extra, ledger)
	}
}
