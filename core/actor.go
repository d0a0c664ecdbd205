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
	budget  *budget
	plan    *plan // nil for the limiter's own
	key     key
	skipped bool
}

// At returns the same client held to rate, for where there is no request to
// give to [WithRateFor]. The zero Rate means the limiter's own; so does an
// invalid one, with a finding.
func (a Actor) At(rate Rate) Actor {
	a.plan = a.budget.planOrOwn(&rate)
	return a
}

// String names the client as [Event.Client] does, with secrets masked.
func (a Actor) String() string { return a.key.label().String() }

// Take charges cost if it fits. A refusal is a Decision, not an error, and
// costs nothing. The errors are a cost below 1, [ErrCostTooHigh] and, under
// [FailClosed], [ErrUnavailable]; with any of them the Decision is a refusal.
func (a Actor) Take(ctx context.Context, cost int) (d Decision, err error) {
	if cost < 1 {
		return d, a.badCost(cost)
	}
	s := a.budget.settings.Load()
	err = a.decide(ctx, s, &attempt{cost: cost, blockFor: s.blockOnRefusal()}, &d)
	return d, err
}

// Peek reports whether a cost of 1 would pass. It records nothing, starts no
// block and reaches no observer.
func (a Actor) Peek(ctx context.Context) (d Decision, err error) {
	err = a.decide(ctx, a.budget.settings.Load(), &attempt{cost: 1, peek: true, quiet: true}, &d)
	return d, err
}

// Wait sleeps until cost fits, then charges it. If ctx's deadline would come
// first, it fails at once with an error that matches [ErrRateLimited] and
// [context.DeadlineExceeded]. Waiters are not served in order, and start no block.
func (a Actor) Wait(ctx context.Context, cost int) error {
	if cost < 1 {
		return a.badCost(cost)
	}
	for ctx.Err() == nil {
		var d Decision
		if err := a.decide(ctx, a.budget.settings.Load(), &attempt{cost: cost}, &d); err != nil || d.Allowed {
			return err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < d.RetryAfter {
			refused := &RefusedError{Decision: d, Code: refusedCode, Limiter: a.budget.name}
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
	switch b := a.budget; {
	case d.charged == 0:
	case b.shared == nil || d.Degraded:
		b.table.Refund(a.key.hash(), d.hit())
	default:
		return b.shared.refund(ctx, &a.key, &d)
	}
	return nil
}

// Reset clears the client's hits and any block. Under [WithPerRoute] the Actor
// must come from a request, and only that request's route is cleared.
func (a Actor) Reset(ctx context.Context) error {
	s := a.budget.settings.Load()
	if err := a.checkRoute(s, "Reset"); err != nil {
		return err
	}
	err := a.reset(ctx)
	if s.blockOnCount() {
		tally := a.tally()
		if err != nil {
			a.budget.table.Reset(tally.key.hash()) // the store has been waited for once already
			return err
		}
		err = tally.reset(ctx)
	}
	return err
}

func (a *Actor) reset(ctx context.Context) error {
	a.budget.table.Reset(a.key.hash())
	if a.budget.shared != nil {
		return a.budget.shared.reset(ctx, &a.key)
	}
	return nil
}

// Block refuses the client for d, which may be up to 100 years. It does not
// shorten a longer block; [Actor.Reset] lifts one. Under [WithPerRoute] the
// Actor must come from a request, and only that request's route is blocked.
func (a Actor) Block(ctx context.Context, d time.Duration) error {
	b := a.budget
	if err := checkBlock(d); err != nil {
		return named(b.name, fmt.Errorf("Block(%v): %w", d, err))
	}
	if err := a.checkRoute(b.settings.Load(), "Block"); err != nil {
		return err
	}
	if b.shared != nil {
		return b.shared.block(ctx, &a.key, d)
	}
	b.table.Block(a.key.hash(), int64(d))
	return nil
}

func checkBlock(d time.Duration) error {
	if d <= 0 || int64(d) > quota.MaxSpan {
		return errors.New("a block must be longer than zero and at most 100 years")
	}
	return nil
}

func (a *Actor) checkRoute(s *settings, verb string) error {
	if s.perRoute && a.key.method == 0 {
		return named(a.budget.name, fmt.Errorf(
			"%s by id cannot reach the budget of each route under WithPerRoute; use Actor with a request for the route, or Clear", verb))
	}
	return nil
}

func (a *Actor) badCost(cost int) error {
	return named(a.budget.name, fmt.Errorf("cost %d is below 1", cost))
}
