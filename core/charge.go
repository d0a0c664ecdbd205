package weir

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/quota"
)

// A charge is one limiter's part in one request.
type charge struct {
	payer
	stage    stage
	awaited  bool // a waiter is in its client's line, so it is the likeliest to refuse
	call     backend.Call
	decision Decision
	err      error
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

// prepare runs l's callbacks on r, to learn who pays and how much. The lookups of
// one request share a deadline.
func (c *charge) prepare(l *Limiter, r Request, deadline *time.Time) {
	r.settings = l.engine.settings.Load()
	if l.engine.identify(r, &c.payer); !c.skipped {
		c.call.Op.Cost, c.call.Op.Span = int64(l.costOf(r)), c.settings.blockOnRefusal()
		if c.settings.lookup != nil {
			c.lookUp(r.Context(), deadline)
		}
	}
}

func (c *charge) canRefuse() bool { return !c.skipped && !c.settings.shadow }
func (c *charge) refuses() bool   { return !c.decision.Allowed && c.canRefuse() }

// isFinal reports whether nothing that the handler does can change the charge.
func (c *charge) isFinal() bool {
	return c.decision.place == nil && (c.settings.counts == nil && c.settings.meter == "" || c.decision.charged == 0)
}

// wait ranks refusals. A 503 has no wait, so any 429 outranks it.
func (c *charge) wait() time.Duration {
	if c.err != nil && errors.Is(c.err, ErrCostTooHigh) {
		return math.MaxInt64
	}
	return c.decision.RetryAfter
}

// chargeAll makes all the charges or none. If none, it returns the refusal with
// the longest wait.
func chargeAll(ctx context.Context, charges []charge) (refusing *charge) {
	if c := &charges[0]; len(charges) == 1 {
		if c.err = c.decide(ctx, &c.call, &c.decision); c.decision.Allowed {
			return nil
		}
		return c
	}
	askInStages(ctx, charges)
	for i := range charges {
		c := &charges[i]
		c.err = c.conclude(ctx, &c.call, &c.decision, c.err)
		if !c.decision.Allowed && (refusing == nil || c.wait() > refusing.wait()) {
			refusing = c
		}
	}
	return refusing
}

// askInStages asks for each charge, and refunds them all if one is refused.
func askInStages(ctx context.Context, charges []charge) {
	var room [2]*sync.RWMutex
	for _, lock := range arrange(charges, room[:0]) {
		lock.RLock()
		defer lock.RUnlock()
	}

	request, refused := changes{ctx: ctx}, false
	for stage, left := knownRefusal, len(charges); left > 0; stage++ {
		for i := range charges {
			c := &charges[i]
			if c.stage != stage {
				continue
			}
			if left--; refused {
				c.call.Op.Verb = quota.Peek // asked only for its wait
			}
			c.joint, c.call.Failures = true, request.failures
			c.err = c.decide(ctx, &c.call, &c.decision)
			request.failures, refused = c.call.Failures, refused || c.refuses()
		}
	}
	for i := 0; refused && i < len(charges); i++ {
		c := &charges[i]
		_ = request.settle(&c.payer, &c.decision, c.decision.charged, 0, true) // one that fails is kept
	}
}

func releaseAll(ctx context.Context, charges []charge) {
	request := changes{ctx: ctx}
	for i := range charges {
		_ = request.release(&charges[i].payer, &charges[i].decision) // one that fails is kept
	}
}

// arrange gives each charge its stage. It appends to locks those that guard the
// provisional charges, in the order in which to take them.
func arrange(charges []charge, locks []*sync.RWMutex) []*sync.RWMutex {
	var last *charge // of those that can refuse
	for i := range charges {
		c := &charges[i]
		if c.stage = ordinary; c.call.Op.Span > 0 {
			c.stage = blocking
		} else if c.settings.kind == clientkey.Everyone {
			c.stage = global
		}
		if c.canRefuse() && (last == nil || c.stage >= last.stage) {
			last = c
		}
	}

	type guarded struct {
		engine *engine
		hash   uint64
	}
	provisional := make([]guarded, 0, 2)
	for i := range charges {
		c := &charges[i]
		if c.call.Op.Span > 0 && last != nil && c != last {
			provisional = append(provisional, guarded{c.engine, c.key.Hash()})
		}
		if c.call.Op.Plan = c.rate.plan; c.awaited || c.canRefuse() && c.engine.backend.LikelyRefuses(&c.key, &c.call.Op) {
			c.stage = knownRefusal
		}
	}
	slices.SortFunc(provisional, func(a, b guarded) int { return cmp.Compare(a.engine.serial, b.engine.serial) })
	for _, c := range provisional {
		if c.engine.provisional.Load() == nil {
			c.engine.provisional.CompareAndSwap(nil, new(provisionalCharges))
		}
		locks = append(locks, c.engine.provisional.Load().of(c.hash))
	}
	return locks
}
