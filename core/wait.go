package weir

import "context"

// Wait sleeps until cost fits, then charges it. Within a process, a client's waiters
// are served in order of arrival, and wake when it is reset, refunded or otherwise
// changed there. They start no block, and observers hear only how a wait ends.
//
// If ctx's deadline would come first, given the waiters ahead, Wait fails at once with a
// [*RefusedError] that also matches [context.DeadlineExceeded]. Its other errors are
// ctx's own and those of [Actor.Take]. After an error nothing is charged.
func (a Actor) Wait(ctx context.Context, cost int) error {
	_, err := a.wait(ctx, cost, waiting{})
	return err
}

// Acquire is [Actor.Wait], and also holds a place under [InFlight] until
// [Actor.Release] is called with the Decision. Nobody knows when a place comes
// free, so it waits for one until ctx is done.
func (a Actor) Acquire(ctx context.Context, cost int) (Decision, error) {
	return a.wait(ctx, cost, waiting{hold: true})
}

func (a Actor) wait(ctx context.Context, cost int, how waiting) (Decision, error) {
	if cost < 1 {
		return Decision{}, a.badCost(cost)
	}
	cs := make(charges, 1)
	a.payer(&cs[0].payer)
	cs[0].cost = int64(cost)
	err := how.admit(ctx, cs)
	return cs[0].decision, err
}
