package weir

import (
	"context"
	"errors"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/quota"
)

const (
	// Nothing tells a waiter of a place that another replica gives back, so it asks again
	// after as long as it has been asking, within these bounds.
	minPlacePause, maxPlacePause = 10 * time.Millisecond, 250 * time.Millisecond
	// maxDegradedPause is how long a waiter goes by an answer that the store did not give.
	maxDegradedPause = time.Second
)

// waiting is a way to wait for charges, which are made all at one moment or not at all.
//
// A waiter on one limiter stands in its client's line. A waiter on several stands in a
// home line, with those who have all the same clients. The first of those also stands
// in the line of the one client that it is waiting for. So a host that is paused holds
// up nobody in the line of a budget that it shares with other hosts.
type waiting struct {
	hold     bool // take a place, where the rate has any
	outbound bool // each key starts with a host
}

// admit makes the charges, each of which has its payer and its cost.
func (w waiting) admit(ctx context.Context, charges []charge) (err error) {
	if err = ctx.Err(); err != nil {
		return err
	}
	admitted := false
	defer func() {
		if w.hold && !admitted { // an observer may have panicked
			releaseAll(ctx, charges)
		}
	}()
	w.renew(ctx, charges)
	refusing, queues := -1, mustQueue(charges)
	if !queues {
		refusing = attempt(ctx, charges)
	}
	if queues || refusing >= 0 && charges[refusing].err == nil {
		err = w.queue(ctx, charges, !queues)
	} else {
		err = finish(ctx, charges, refusing)
	}
	admitted = err == nil
	return err
}

// renew readies the charges for an attempt, under the settings that are now in force.
func (w waiting) renew(ctx context.Context, charges []charge) {
	var deadline time.Time
	for i := range charges {
		c := &charges[i]
		c.call, c.decision, c.err, c.lookupErr = backend.Call{Op: quota.Op{Cost: c.call.Op.Cost}}, Decision{}, nil, nil
		if c.settings = c.engine.settings.Load(); !c.rateGiven {
			c.rate = c.settings.rate
		}
		if id := c.key.Text(); c.settings.lookup != nil {
			if w.outbound {
				id = withoutHost(id)
			}
			c.lookUpAs(ctx, id, &deadline)
		}
		if w.hold {
			c.wantPlace(&c.call)
		}
	}
}

// mustQueue reports whether a waiter needs a seat before it first asks. It does with a
// store, whose answers may come in another order than the questions.
func mustQueue(charges []charge) (must bool) {
	for i := range charges {
		if c := &charges[i]; c.canRefuse() {
			if c.call.Op.Cost > c.rate.plan.MaxCost {
				return false // no wait would help
			}
			must = must || c.settings.store != nil
		}
	}
	return must || heldUpClient(charges) >= 0 || len(charges) > 1 && charges[0].engine.lines.Load().isHeldUp(homeKey(charges))
}

// heldUpClient returns the index of a charge whose client has waiters, or -1.
func heldUpClient(charges []charge) int {
	for i := range charges {
		if c := &charges[i]; c.canRefuse() && c.engine.lines.Load().isHeldUp(c.key.Hash()) {
			return i
		}
	}
	return -1
}

var homeSeed = maphash.MakeSeed()

func homeKey(charges []charge) uint64 {
	key := charges[0].key.Hash()
	for i := 1; i < len(charges); i++ {
		key = maphash.Comparable(homeSeed, [3]uint64{key, charges[i].engine.serial, charges[i].key.Hash()})
	}
	return key
}

// joinLine returns a seat among those who wait for the same clients.
func joinLine(ctx context.Context, charges []charge, heldUp bool) *seat {
	e := charges[0].engine
	if e.lines.Load() == nil {
		e.lines.CompareAndSwap(nil, new(lines))
	}
	deadline, _ := ctx.Deadline()
	return e.lines.Load().join(homeKey(charges), demandsOf(charges), deadline, heldUp)
}

// queue waits in line. A waiter asks again after it has joined one, even if it was
// refused a moment ago, since a change in between would not have woken it.
func (w waiting) queue(ctx context.Context, charges []charge, heldUp bool) error {
	var (
		home    = joinLine(ctx, charges, heldUp)
		away    *seat // in the line of charges[awaited], or nil
		awaited int
		pause   time.Duration // 0 to sleep until called
		since   time.Time     // when it was first refused
	)
	defer func() { away.leave(nil); home.leave(nil) }()
	// moveTo leaves any client's line, and if the waiter is the first at home, joins another.
	moveTo := func(i int) {
		away.leave(nil)
		if away, charges[awaited].awaited, pause = nil, false, 0; home.mustWait() {
			away, awaited, charges[i].awaited = joinLine(ctx, charges[i:i+1], true), i, true
		}
	}
	for {
		current, its := home, charges
		if away != nil {
			current, its = away, charges[awaited:awaited+1]
		}
		if late := current.sleep(ctx, pause); late != nil || ctx.Err() != nil {
			return giveUp(ctx, its, late)
		}
		if away != nil {
			home.asks()
		} else if len(charges) > 1 {
			if i := heldUpClient(charges); i >= 0 {
				moveTo(i)
				continue
			}
		}

		w.renew(ctx, charges)
		refusing := attempt(ctx, charges)
		if refusing < 0 {
			err := finish(ctx, charges, refusing) // first, so that observers hear of admissions in order
			away.leave(its)
			home.leave(charges)
			return err
		}
		if c := &charges[refusing]; c.err != nil || c.outlasts(ctx) {
			return finish(ctx, charges, refusing)
		}
		if len(charges) > 1 && (away == nil || !charges[awaited].refuses()) {
			moveTo(refusing)
			continue
		}

		if pause = 0; since.IsZero() {
			since = time.Now()
		}
		if outdated := new(atomic.Bool); current.holdUp(newHoldup(its, 0, outdated)) {
			if pause = its[0].pause(time.Since(since)); away != nil {
				home.holdUp(newHoldup(charges, awaited, outdated))
			}
		}
	}
}

// attempt makes all the charges or none, and tells no observer. It returns -1, or the
// index of the refusal that matters most: one with an error, else the longest.
func attempt(ctx context.Context, charges []charge) (refusing int) {
	if c := &charges[0]; len(charges) == 1 {
		c.joint = true
		c.err = c.decide(ctx, &c.call, &c.decision)
	} else {
		askInStages(ctx, charges)
	}
	refusing = -1
	for i := range charges {
		switch c := &charges[i]; {
		case !c.refuses():
		case c.err != nil:
			return i
		case refusing < 0 || c.knownWait() > charges[refusing].knownWait():
			refusing = i
		}
	}
	return refusing
}

// finish tells the observers how a wait has ended, and returns its error.
func finish(ctx context.Context, charges []charge, refusing int) error {
	if refusing >= 0 {
		c := &charges[refusing]
		if err := c.conclude(ctx, &c.call, &c.decision, c.err); err != nil {
			return err
		}
		return c.tooLate()
	}
	for i := range charges {
		c := &charges[i]
		_ = c.conclude(ctx, &c.call, &c.decision, nil) // only a shadow can have had an error
	}
	return nil
}

// giveUp ends a wait that is late, or whose context is done. A waiter that was
// cancelled has not been refused.
func giveUp(ctx context.Context, charges []charge, late *setback) error {
	ended := ctx.Err()
	if late == nil || errors.Is(ended, context.Canceled) {
		return ended
	}
	c := &charges[late.limiter]
	c.call, c.decision, c.err = backend.Call{Op: quota.Op{Cost: c.call.Op.Cost}}, late.decision, ended
	return finish(ctx, charges, late.limiter)
}

// knownWait is how long a refusal holds. That for a place may end at any moment.
func (c *charge) knownWait() time.Duration {
	if c.decision.reason() == ReasonInFlight {
		return 0
	}
	return c.decision.RetryAfter
}

func (c *charge) outlasts(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && c.knownWait() > max(0, time.Until(deadline))
}

// pause is how long to sleep after a refusal, or 0 if a change in this process will end it.
func (c *charge) pause(asking time.Duration) time.Duration {
	switch wait := c.knownWait(); {
	case wait > 0 && c.decision.Degraded:
		return min(wait, maxDegradedPause)
	case wait > 0:
		return wait
	case !c.decision.Degraded && c.engine.backend.HoldsAllPlaces(&c.key, c.rate.plan):
		return 0
	}
	return min(max(asking, minPlacePause), maxPlacePause)
}
