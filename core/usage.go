package weir

import (
	"context"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/quota"
)

// Usage is where a client stands under each of its rates.
type Usage struct {
	Rates        []RateUsage // one for each joined rate, in order
	BlockedUntil time.Time   // zero if it is not blocked

	_ struct{}
}

// RateUsage is where a client stands under one rate.
type RateUsage struct {
	Rate Rate
	// Used may be above Limit, after a settlement or a move to a lower rate. Under
	// [InFlight] it is the places held.
	Limit, Used, Remaining int
	// ResetAt is when more is available, and FullAt when all is. Either is the present
	// if it is so already, except that a [Calendar]'s ResetAt is always its boundary.
	ResetAt, FullAt time.Time

	_ struct{}
}

// Usage returns where the client stands, and records nothing. It never guesses:
// while the store or the lookup is failing, its error matches [ErrUnavailable].
func (a Actor) Usage(ctx context.Context) (usage Usage, err error) {
	p := a.asker(ctx, new(payer))
	if err := needsMetering(p.settings.store, "Usage"); err != nil {
		return usage, named(p.engine.name, err)
	}
	if p.lookupErr != nil {
		return usage, unavailable(p.lookupErr)
	}
	call := backend.Call{Op: quota.Op{Verb: quota.Peek, Plan: p.rate.plan, Cost: 1, Report: true}, Quiet: true}
	if _ = p.engine.backend.Do(ctx, &p.key, &call); call.Outage != 0 {
		return usage, unavailable(call.Failures.Err)
	}

	now := call.Result.At
	if p.settings.store == nil {
		now = p.engine.clock.Wall(now)
	}
	after := func(span int64) time.Time { return time.Unix(0, now).Add(time.Duration(span)).UTC() }
	if call.Result.Blocked > 0 {
		usage.BlockedUntil = after(call.Result.Blocked)
	}
	for i, rule := range p.rate.rate.list() {
		var u quota.Usage
		if i < len(call.Result.Usage) {
			u = call.Result.Usage[i]
		}
		limit, used := p.rate.capacities[i], asInt(u.Used)
		usage.Rates = append(usage.Rates, RateUsage{
			Rate: rule.rate(), Limit: limit, Used: used, Remaining: max(0, limit-used), ResetAt: after(u.Reset), FullAt: after(u.Full),
		})
	}
	return usage, nil
}
