package weir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// An Actor is one client of one limiter. It is a small value, cheap to make
// and safe to keep and to share. Get one from a [Limiter]; the zero Actor is
// not usable.
type Actor struct {
	// Four words, the most that the compiler keeps in registers.
	base *client // all but the rate and the key's text, so it can be shared
	plan *plan   // nil for the limiter's own
	text string
}

func (c *client) actor() Actor { return Actor{c, c.plan, c.key.text} }

// client fills c, rather than return one, to save a copy.
func (a Actor) client(c *client) *client {
	*c = *a.base
	c.plan, c.key.text = a.plan, a.text
	return c
}

// At returns the same client held to rate, for where there is no request to
// give to [WithRateFor]. The zero Rate means the limiter's own; so does an
// invalid one, with a finding.
func (a Actor) At(rate Rate) Actor {
	a.plan = a.base.budget.planOrOwn(&rate)
	return a
}

// String names the client as [Event.Client] does, with secrets masked.
func (a Actor) String() string { return a.client(new(client)).key.label().String() }

// Take charges cost if it fits. A refusal is a Decision, not an error, and
// costs nothing. The errors are a cost below 1, [ErrCostTooHigh] and, under
// [FailClosed], [ErrUnavailable]; with any of them the Decision is a refusal.
func (a Actor) Take(ctx context.Context, cost int) (d Decision, err error) {
	if cost < 1 {
		return d, a.badCost(cost)
	}
	b := a.base.budget
	s := b.settings.Load()
	if p := s.shortcut(a.plan, cost); p != nil && a.base.textOnly {
		if v, at, done := b.table.TakeKnown(textHash(a.base.key.kind, a.text), &p.rules[0], int64(cost)); done {
			d.fill(p, 0, v, at, int64(cost))
			return d, nil
		}
	}
	var try attempt
	try.Cost, try.BlockFor = int64(cost), s.blockOnRefusal()
	err = a.client(new(client)).decide(ctx, s, &try, &d)
	return d, err
}

// Peek reports whether a cost of 1 would pass. It records nothing, starts no
// block and reaches no observer.
func (a Actor) Peek(ctx context.Context) (d Decision, err error) {
	try := attempt{Query: quota.Query{Cost: 1, Peek: true}, quiet: true}
	err = a.client(new(client)).decide(ctx, a.base.budget.settings.Load(), &try, &d)
	return d, err
}

// Wait sleeps until cost fits, then charges it. If ctx's deadline would come
// first, it fails at once with an error that matches [ErrRateLimited] and
// [context.DeadlineExceeded]. Waiters are not served in order, and start no block.
func (a Actor) Wait(ctx context.Context, cost int) error {
	if cost < 1 {
		return a.badCost(cost)
	}
	c := a.client(new(client))
	for ctx.Err() == nil {
		var d Decision
		try := attempt{Query: quota.Query{Cost: int64(cost)}}
		if err := c.decide(ctx, c.budget.settings.Load(), &try, &d); err != nil || d.Allowed {
			return err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < d.RetryAfter {
			refused := &RefusedError{Decision: d, Code: refusedCode, Limiter: c.budget.name}
			return fmt.Errorf("%w, which is too late: %w", refused, context.DeadlineExceeded)
		}
		select {
		case <-time.After(d.RetryAfter):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Refund gives back what d charged this client; call it at most once for each
// Decision. It never lifts quota above the limit, and returns nothing for a
// refusal or for a hit that has left its window or been refilled.
func (a Actor) Refund(ctx context.Context, d Decision) error {
	return a.client(new(client)).refund(ctx, &d)
}

// Reset clears the client's hits and any block. Under [WithPerRoute] the Actor
// must come from a request, and only that request's route is cleared.
func (a Actor) Reset(ctx context.Context) error {
	if err := a.checkRoute("Reset"); err != nil {
		return err
	}
	return a.client(new(client)).reset(ctx)
}

// Block refuses the client for d, which may be up to 100 years. It does not
// shorten a longer block; [Actor.Reset] lifts one. Under [WithPerRoute] the
// Actor must come from a request, and only that request's route is blocked.
func (a Actor) Block(ctx context.Context, d time.Duration) error {
	if err := checkBlock(d); err != nil {
		return named(a.base.budget.name, fmt.Errorf("Block(%v): %w", d, err))
	}
	if err := a.checkRoute("Block"); err != nil {
		return err
	}
	return a.client(new(client)).block(ctx, d)
}

func checkBlock(d time.Duration) error {
	if d <= 0 || int64(d) > quota.MaxSpan {
		return errors.New("a block must be longer than zero and at most 100 years")
	}
	return nil
}

func (a Actor) checkRoute(verb string) error {
	if b := a.base.budget; b.settings.Load().perRoute && a.base.key.method == 0 {
		return named(b.name, fmt.Errorf(
			"%s by id cannot reach the budget of each route under WithPerRoute; use Actor with a request for the route, or Clear", verb))
	}
	return nil
}

func (a Actor) badCost(cost int) error {
	return named(a.base.budget.name, fmt.Errorf("cost %d is below 1", cost))
}
