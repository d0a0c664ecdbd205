package weir

import (
	"context"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/rates"
)

// A payer is whoever a request or an Actor charges: one key of one limiter, at
// a rate, under the settings that were in force when it was made.
//
// On the way to a decision structs are filled in place, field by field: copying one
// that has just been written stalls the processor for as long as a lookup takes.
type payer struct {
	engine   *engine
	settings *settings
	rate     *rates.Prepared // never nil
	key      clientkey.Key
	// lookupErr is why rate is the limiter's own, when it should have been looked up.
	lookupErr error
	rateGiven bool // by At or WithRateFor
	skipped   bool // it always passes, uncounted
}

// lookUp gives p the rate that its lookup has for id, unless it was given one. It
// waits until deadline at most, which the lookups of one request share.
func (p *payer) lookUp(ctx context.Context, id string, deadline *time.Time) {
	if id != "" && !p.rateGiven && !p.skipped {
		var rate *rates.Prepared
		if rate, p.lookupErr = p.settings.lookedUp.Get(ctx, id, deadline); rate != nil {
			p.rate = rate
		}
	}
}
