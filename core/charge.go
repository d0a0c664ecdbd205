package weir

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/rates"
	"github.com/weir/weir/core/internal/unsettled"
)

// A charge is one limiter's part in one request.
type charge struct {
	question
	decision Decision
	err      error
	ticket   unsettled.Ticket // held from before a charge that WithCountOnly may refund
	stage    stage
	awaited  bool // a waiter is in its client's line, so it is the likeliest to refuse
}

func (c *charge) canRefuse() bool { return !c.skipped && !c.settings.shadow }
func (c *charge) refuses() bool   { return !c.decision.Allowed && c.canRefuse() }

// wait ranks refusals. A 503 has no wait, so any 429 outranks it.
func (c *charge) wait() time.Duration {
	if c.decision.RetryAfter == 0 && c.decision.cause != byOutage {
		return math.MaxInt64 // no wait would help
	}
	return c.decision.RetryAfter
}

// A stage says when a charge is made, among those of one request. Whatever was
// charged before a refusal must be refunded, so those come last that a charge
// could harm meanwhile.
type stage uint8

const (
	// knownRefusal spares the store a charge and a refund for each of the others.
	knownRefusal stage = iota
	ordinary
	// blocking is for limiters whose refusals start a block.
	blocking
	// global is for budgets that all clients share, which a refused client must not touch.
	global
)

// charges are those of one request, or of one waiter: at least one, each of another limiter.
type charges []charge

// attempt makes all the charges or none, and reports which. It tells no observer.
func (cs charges) attempt(ctx context.Context) (admitted bool) {
	if c := &cs[0]; len(cs) == 1 {
		c.err = c.decide(ctx, &c.decision)
		return !c.refuses()
	}
	return cs.attemptInStages(ctx)
}

// attemptInStages is apart because its deferred calls would slow a lone charge.
func (cs charges) attemptInStages(ctx context.Context) (admitted bool) {
	var room [2]*sync.RWMutex
	for _, lock := range cs.arrange(room[:0]) {
		lock.RLock()
		defer lock.RUnlock()
	}
	request, admitted := changes{ctx: ctx, failures: cs[0].failures}, true
	for stage, left := knownRefusal, len(cs); left > 0; stage++ {
		for i := range cs {
			c := &cs[i]
			if c.stage != stage {
				continue
			}
			if left--; !admitted {
				c.verb = driver.Peek // asked only for its wait
			}
			c.failures = request.failures
			c.err = c.decide(ctx, &c.decision)
			request.failures, admitted = c.failures, admitted && !c.refuses()
		}
	}
	if !admitted {
		cs.undo(&request)
	}
	return admitted
}

func (cs charges) undo(request *changes) {
	for i := range cs {
		c := &cs[i]
		_ = request.undo(&c.payer, &c.decision) // one that fails is kept
	}
}

// conclude ends the charges after the last attempt. If that failed, those that had room
// have been undone, and nobody hears of them.
func (cs charges) conclude(ctx context.Context, admitted bool) {
	for i := range cs {
		if c := &cs[i]; c.needsConclusion() && (admitted || !c.decision.Allowed) && !c.isSilentCeiling() {
			c.err = c.conclude(ctx, &c.decision, c.err)
		}
	}
}

// refusing returns the index of the refusal with the longest wait, after a failed attempt.
func (cs charges) refusing() int {
	longest := -1
	for i := range cs {
		if cs[i].refuses() && (longest < 0 || cs[i].wait() > cs[longest].wait()) {
			longest = i
		}
	}
	return longest
}

// releaseUnless is deferred while a callback that panics would leave places held by nobody.
func (cs charges) releaseUnless(ctx context.Context, handedOver *bool) {
	request := changes{ctx: ctx}
	for i := 0; !*handedOver && i < len(cs); i++ {
		_ = request.release(&cs[i].payer, &cs[i].decision) // one that fails is kept
	}
}

// arrange gives each charge its stage. It appends to locks those that guard the
// provisional charges, in the order in which to take them.
func (cs charges) arrange(locks []*sync.RWMutex) []*sync.RWMutex {
	last := -1 // of those that can refuse
	for i := range cs {
		c := &cs[i]
		if c.stage = ordinary; c.block > 0 {
			c.stage = blocking
		} else if c.settings.source.Kind == clientkey.Everyone {
			c.stage = global
		}
		if c.canRefuse() && (last < 0 || c.stage >= cs[last].stage) {
			last = i
		}
	}
	provisional := make([]int, 0, 2)
	for i := range cs {
		c := &cs[i]
		if c.block > 0 && last >= 0 && i != last {
			provisional = append(provisional, i)
		}
		if c.awaited || c.canRefuse() && (c.rate.Is(rates.Deny) || c.engine.backend.LikelyRefuses(&c.key, c.rate.Plan, c.cost, c.block)) {
			c.stage = knownRefusal
		}
	}
	slices.SortFunc(provisional, func(a, b int) int { return cmp.Compare(cs[a].engine.serial, cs[b].engine.serial) })
	for _, i := range provisional {
		e := cs[i].engine
		if e.provisional.Load() == nil {
			e.provisional.CompareAndSwap(nil, new(unsettled.Locks))
		}
		locks = append(locks, e.provisional.Load().Of(cs[i].key.Hash()))
	}
	return locks
}
