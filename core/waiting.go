package weir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/line"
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
			must = must || c.settings.store != nil
		}
	}
	return must || heldUpClient(cs) >= 0 || len(cs) > 1 && cs[0].engine.lines.IsHeldUp(homeKey(cs))
}

// heldUpClient returns the index of a charge whose client has waiters, or -1.
func heldUpClient(cs charges) int {
	for i := range cs {
		if c := &cs[i]; c.canRefuse() && c.engine.lines.IsHeldUp(c.key.Hash()) {
			return i
		}
	}
	return -1
}

var homeSeed = maphash.MakeSeed()

func homeKey(cs charges) uint64 {
	key := cs[0].key.Hash()
	for i := 1; i < len(cs); i++ {
		key = maphash.Comparable(homeSeed, [3]uint64{key, cs[i].engine.serial, cs[i].key.Hash()})
	}
	return key
}

func demandsOf(cs charges) []line.Demand {
	demands := make([]line.Demand, len(cs))
	for i := range cs {
		if c := &cs[i]; c.canRefuse() {
			demands[i] = line.Demand{Rate: c.rate, Cost: c.cost}
		}
	}
	return demands
}

// joinLine returns a seat among those who wait for the same clients.
func joinLine(ctx context.Context, cs charges, heldUp bool) *line.Seat {
	deadline, _ := ctx.Deadline()
	return cs[0].engine.lines.Join(homeKey(cs), demandsOf(cs), deadline, heldUp)
}

// queue waits in line. A waiter asks again after it has joined one, even if it was
// refused a moment ago, since a change in between would not have woken it.
func (w waiting) queue(ctx context.Context, cs charges, heldUp bool) error {
	var (
		home    = joinLine(ctx, cs, heldUp)
		away    *line.Seat // in the line of cs[awaited], or nil
		awaited int
		pause   time.Duration // 0 to sleep until called
		since   time.Time     // when it was first refused
	)
	defer func() { away.Leave(); home.Leave() }()
	// moveTo leaves any client's line, and if the waiter is the first at home, joins another.
	moveTo := func(i int) {
		away.Leave()
		if away, cs[awaited].awaited, pause = nil, false, 0; home.MustWait() {
			away, awaited, cs[i].awaited = joinLine(ctx, cs[i:i+1], true), i, true
		}
	}
	for {
		current, its := home, cs
		if away != nil {
			current, its = away, cs[awaited:awaited+1]
		}
		if late := current.Sleep(ctx, pause); late != nil || ctx.Err() != nil {
			return giveUp(ctx, its, late)
		}
		if away != nil {
			home.Asks()
		} else if i := heldUpClient(cs); len(cs) > 1 && i >= 0 {
			moveTo(i)
			continue
		}
		if w.renew(ctx, cs); cs.attempt(ctx) {
			cs.conclude(ctx, true) // first, so that observers hear of admissions in order
			away.Admitted(leftBy(its))
			home.Admitted(leftBy(cs))
			return nil
		}
		refusing := cs.refusing()
		if c := &cs[refusing]; c.decision.RetryAfter == 0 || c.outlasts(ctx) {
			return turnAway(ctx, cs)
		}
		if len(cs) > 1 && (away == nil || !cs[awaited].refuses()) {
			moveTo(refusing)
			continue
		}
		if pause = 0; since.IsZero() {
			since = time.Now()
		}
		if holdup := holdupOf(cs, awaited); current.HoldUp(holdup.Alone()) {
			if pause = its[0].pause(time.Since(since)); away != nil {
				home.HoldUp(holdup)
			}
		}
	}
}

// leftBy returns what an admission has left under each limiter, and how long their stores took.
func leftBy(admitted charges) (left []int64, storeTime time.Duration) {
	left = make([]int64, len(admitted))
	for i := range admitted {
		c := &admitted[i]
		if storeTime += c.storeTime; c.decision.place() == nil { // it does not tell how many places are free
			left[i] = int64(c.decision.Remaining)
		}
	}
	return left, storeTime
}

func holdupOf(cs charges, refusing int) *line.Holdup {
	d := &cs[refusing].decision
	result := driver.Result{Verdict: driver.Verdict{Left: int64(d.Remaining), Wait: int64(d.RetryAfter)}, Rule: int(d.rule), Full: d.full, At: d.at}
	if d.cause == byBlock {
		result.Blocked = result.Wait
	}
	setback := line.Setback{Limiter: refusing, Rate: d.rate, Result: result, Degraded: d.Degraded}
	return line.NewHoldup(setback, demandsOf(cs), cs[refusing].knownWait())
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
	c := &cs[late.Limiter]
	c.decision, c.err, c.storeTime = Decision{Degraded: late.Degraded}, ended, 0
	c.decision.fill(late.Rate, &late.Result, 0)
	return turnAway(ctx, cs[late.Limiter:][:1])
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
	case !c.decision.Degraded && c.engine.backend.HoldsAllPlaces(&c.key, c.rate.Plan):
		return 0
	}
	return min(max(asking, minPlacePause), maxPlacePause)
}
