package weir

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/weir/weir/core/internal/breaker"
)

// A charge is one limiter's decision on one request.
type charge struct {
	client   client
	settings *settings
	cost     int
	decision Decision
	err      error
	storeErr error
}

// prepare runs l's callbacks on r, to learn who pays and how much.
func (c *charge) prepare(l *Limiter, r Request) {
	c.settings = l.budget.settings.Load()
	r.settings = c.settings
	if l.budget.identify(r, &c.client); !c.client.skipped {
		c.cost = l.costOf(r)
	}
}

func (c *charge) likelyRefused() bool {
	shared, s := c.client.budget.shared, c.settings
	return shared != nil && !c.client.skipped && !s.shadow &&
		shared.likelyRefuses(&c.client.key, cmp.Or(c.client.plan, s.plan), c.cost, s.blockOnRefusal())
}

// decide makes the charge, after the earlier ones of the same request.
func (c *charge) decide(ctx context.Context, peek bool, earlier []charge) {
	if c.client.skipped {
		c.decision.Allowed = true
		return
	}
	s, cost := c.settings, int64(c.cost)
	if p := s.shortcut(c.client.plan, c.cost); p != nil && !peek {
		if v, at, done := c.client.budget.table.TakeKnown(c.client.key.hash(), &p.rules[0], cost); done {
			c.decision.fill(p, 0, v, at, cost)
			return
		}
	}
	var try attempt
	try.Cost, try.BlockFor, try.Peek = cost, s.blockOnRefusal(), peek
	try.storeErr = c.storeFailure(earlier)
	c.err = c.client.decide(ctx, s, &try, &c.decision)
	c.storeErr = try.storeErr
}

// storeFailure returns how c's store has already failed this request, which
// should wait for it once however many limiters use it.
func (c *charge) storeFailure(others []charge) error {
	for i := range others {
		o := &others[i]
		if o.storeErr != nil && !errors.Is(o.storeErr, breaker.ErrOpen) && sameStore(o.settings.store, c.settings.store) {
			return o.storeErr
		}
	}
	return nil
}

// wait ranks refusals. A 503 has no wait, so any 429 outranks it.
func (c *charge) wait() time.Duration {
	if c.err != nil && errors.Is(c.err, ErrCostTooHigh) {
		return math.MaxInt64
	}
	return c.decision.RetryAfter
}
