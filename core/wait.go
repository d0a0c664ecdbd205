package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/backend"
)

// Nobody knows when a place comes free, so a waiter asks again after a pause
// that doubles from the first of these to the second.
const minPlacePause, maxPlacePause = 2 * time.Millisecond, 250 * time.Millisecond

// Wait sleeps until cost fits, then charges it. If ctx's deadline would come
// first, it fails at once with an error that matches [ErrRateLimited] and
// [context.DeadlineExceeded]. Waiters are not served in order, and start no block.
func (a Actor) Wait(ctx context.Context, cost int) error {
	_, err := a.wait(ctx, cost, false)
	return err
}

// Acquire is [Actor.Wait], and also holds a place under [InFlight] until
// [Actor.Release] is called with the Decision.
func (a Actor) Acquire(ctx context.Context, cost int) (Decision, error) {
	return a.wait(ctx, cost, true)
}

func (a Actor) wait(ctx context.Context, cost int, hold bool) (d Decision, err error) {
	if cost < 1 {
		return d, a.badCost(cost)
	}
	for placePause := minPlacePause; ctx.Err() == nil; {
		d = Decision{}
		p, call := a.asker(ctx, new(payer)), new(backend.Call)
		if call.Op.Cost = int64(cost); hold {
			err = p.acquire(ctx, call, &d)
		} else {
			err = p.decide(ctx, call, &d)
		}
		if err != nil || d.Allowed {
			return d, err
		}
		pause := d.RetryAfter
		if d.Reason() == ReasonInFlight {
			pause, placePause = placePause, min(2*placePause, maxPlacePause)
		} else if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause {
			refused := &RefusedError{Decision: d, Code: refusedCode, Limiter: p.engine.name}
			return d, fmt.Errorf("%w, which is too late: %w", refused, context.DeadlineExceeded)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return d, ctx.Err()
}
