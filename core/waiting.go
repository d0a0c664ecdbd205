package weir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/line"
)

// waiting is a way to wait for charges, which are made all at one moment or not at all.
type waiting struct {
	hold     bool // take a place, where the rate has any
	outbound bool // each key starts with a host
}

// admit makes the charges, each of which has its payer and its cost.
func (w waiting) admit(ctx context.Context, cs charges) (err error) {
	if err = ctx.Err(); err != nil {
		return err
	}
	admitted := false
	if w.hold {
		defer cs.releaseUnless(ctx, &admitted)
	}
	w.renew(ctx, cs)
	switch queues := mustQueue(cs); {
	case !queues && cs.attempt(ctx):
		cs.conclude(ctx, true)
	case !queues && cs[cs.refusing()].decision.RetryAfter == 0:
		err = turnAway(ctx, cs)
	default:
		err = w.queue(ctx, cs, !queues)
	}
	admitted = err == nil
	return err
}

// renew readies the charges for an attempt, under the settings that are now in force.
func (w waiting) renew(ctx context.Context, cs charges) {
	var deadline time.Time
	for i := range cs {
		c := &cs[i]
		c.verb, c.holds, c.failures, c.storeTime, c.decision = driver.Take, w.hold, nil, 0, Decision{}
		if c.settings = c.engine.settings.Load(); !c.rateGiven {
			c.rate, c.lookupErr = c.settings.rate, nil
		}
		if id := c.key.Text(); c.settings.lookup != nil {
			if w.outbound {
				id = withoutHost(id)
			}
			c.lookUp(ctx, id, &deadline)
		}
	}
}

// mustQueue reports whether a waiter needs a seat before it first asks. It does with a
// store, whose answers may come in another order than the questions.
func mustQueue(cs charges) (must bool) {
	for i := range cs {
		if c := &cs[i]; c.canRefuse() {
			if c.cost > min(c.rate.Plan.MaxCost, c.rate.MaxRenewed) {
				return false // no wait would help
			}
			must = must || c.settings.store != nil || c.engine.lines.IsHeldUp(c.key.Hash())
		}
	}
	return must || len(cs) > 1 && cs[0].engine.lines.IsHeldUp(homeKey(cs))
}

var homeSeed = maphash.MakeSeed()

// homeKey names the line of those who wait for the same budgets, however many those are.
func homeKey(cs charges) uint64 {
	key := cs[0].key.Hash()
	for i := 1; i < len(cs); i++ {
		key = maphash.Comparable(homeSeed, [3]uint64{key, cs[i].engine.serial, cs[i].key.Hash()})
	}
	return key
}

// queue waits in line, and returns what admit does.
func (w waiting) queue(ctx context.Context, cs charges, heldUp bool) error {
	parts := cs.parts(nil)
	end := line.Wait(ctx, parts, homeKey(cs), heldUp, func(awaited int) int {
		w.renew(ctx, cs)
		if cs.await(awaited); cs.attempt(ctx) {
			cs.conclude(ctx, true) // before it leaves the line, so that observers hear of admissions in order
		}
		cs.parts(parts)
		return cs.refusing()
	})
	switch {
	case end.Admitted:
		return nil
	case end.GaveUp:
		return giveUp(ctx, cs, end.Late)
	}
	return turnAway(ctx, cs)
}

func (cs charges) await(awaited int) {
	for i := range cs {
		cs[i].awaited = i == awaited
	}
}

// parts returns the charges and their answers as lines know them, in the given room.
func (cs charges) parts(room []line.Part) []line.Part {
	parts := slices.Grow(room[:0], len(cs))[:len(cs)]
	for i := range cs {
		c, d, p := &cs[i], &cs[i].decision, &parts[i]
		*p = line.Part{Lines: &c.engine.lines, Key: c.key.Hash(), Refuses: c.refuses(), StoreTime: c.storeTime}
		p.Answer = line.Setback{Limiter: i, Rate: d.rate, Degraded: d.Degraded, Result: d.result()}
		if c.canRefuse() {
			p.Demand, p.Queue, p.Shared = line.Demand{Rate: c.rate, Cost: c.cost}, c.settings.queue, c.key.Kind() == clientkey.Everyone
		}
		if d.place() == nil { // it does not tell how many places are free
			p.Left = int64(d.Remaining)
		}
		p.Local = d.reason() == ReasonInFlight && !d.Degraded && c.engine.backend.HoldsAllPlaces(&c.key, c.rate.Plan)
	}
	return parts
}

// turnAway ends a wait that no more waiting would help, and returns its error.
func turnAway(ctx context.Context, cs charges) error {
	cs.conclude(ctx, false)
	c := &cs[cs.refusing()]
	if c.err != nil {
		return c.err
	}
	refused := &RefusedError{Decision: c.decision, Code: refusedCode, Limiter: c.engine.name}
	if c.decision.RetryAfter == 0 {
		return refused
	}
	return fmt.Errorf("%w, which is too late: %w", refused, context.DeadlineExceeded)
}

// giveUp ends a wait that is late, or whose context is done. A waiter that was
// cancelled has not been refused.
func giveUp(ctx context.Context, cs charges, late *line.Setback) error {
	ended := ctx.Err()
	if late == nil || errors.Is(ended, context.Canceled) || !cs[late.Limiter].canRefuse() {
		return cmp.Or(ended, context.DeadlineExceeded)
	}
	cs[late.Limiter].refuseAs(late, ended)
	return turnAway(ctx, cs[late.Limiter:][:1])
}

func (c *charge) refuseAs(late *line.Setback, err error) {
	c.decision, c.err, c.storeTime = Decision{Degraded: late.Degraded}, err, 0
	c.decision.fill(late.Rate, &late.Result, 0)
}
