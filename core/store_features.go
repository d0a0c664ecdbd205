package weir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/quota"
)

// A ShardedStore is a [Store] that says where each client is, so that a server's
// failure degrades only its own clients. Without it the store fails as a whole.
type ShardedStore interface {
	Store
	// Server names the server that holds key. It must not wait for the network.
	// Names are only compared.
	Server(key StoreKey) string
}

// A TimedStore is a [Store] that needs another timeout than the usual 100 ms, as
// one that waits for a disk does. [WithStoreTimeout] overrides it.
type TimedStore interface {
	Store
	// DefaultTimeout is asked when a limiter is configured. Zero or less means the usual.
	DefaultTimeout() time.Duration
}

// defaultTimeout is the timeout of a limiter that has no WithStoreTimeout.
func defaultTimeout(store Store) time.Duration {
	if timed, ok := store.(TimedStore); ok && timed.DefaultTimeout() > 0 {
		return timed.DefaultTimeout()
	}
	return 100 * time.Millisecond
}

// StoreProgress starts the timeout of the call that was given ctx again. A
// [Store] calls it when its server has answered something that the call had to
// wait for, such as a step in making a connection. No call lasts over 30 timeouts.
func StoreProgress(ctx context.Context) { breaker.Progress(ctx) }

// A MeteringStore is a [Store] that also has [Calendar], [Actor.Settle],
// [WithMeter] and [Actor.Usage]. Without it those are unsupported. Its methods
// work on the same state as the Store's five.
//
// A wrapper that changes keys or rules must change them in these methods too. One
// that embeds only the interface [Store] hides this and every other optional interface.
type MeteringStore interface {
	Store
	// Decide is Take for rules of any kind, and also says where the client stands
	// under each of them.
	Decide(context.Context, StoreTake) (StoreResult, []StoreUsage, error)
	// Settle turns a charge into one of another cost, and releases a place.
	Settle(context.Context, StoreSettle) error
}

// A LeasingStore is a [MeteringStore] that also has [InFlight]. Without it that is
// unsupported. A place is a lease that ends 25 seconds after it was taken or renewed.
type LeasingStore interface {
	MeteringStore
	// Renew starts some of a client's leases again.
	Renew(context.Context, StoreRenew) error
}

// An UnblockingStore is a [Store] that also has [Actor.Unblock]. Without it that is
// unsupported.
type UnblockingStore interface {
	Store
	// Unblock lifts a client's block, and keeps its counts.
	Unblock(context.Context, StoreUnblock) error
}

// A StoreSchedule is the periods of a [Calendar]. It is comparable, and only the
// core implements it.
type StoreSchedule interface {
	// Around returns the period that holds t: begin <= t < end. Both are whole seconds.
	Around(t time.Time) (begin, end time.Time)
}

// StoreUsage is where a client stands under one rule, after a call.
type StoreUsage struct {
	// Used may be above the rule's limit or burst.
	Used int
	// ResetAfter is the time until the call's cost fits the rule or, if it does,
	// until more is left. FullAfter is the time until all is. Both are 0 for places.
	ResetAfter, FullAfter time.Duration

	_ struct{}
}

// StoreSettle is the argument of [MeteringStore.Settle].
type StoreSettle struct {
	Key   StoreKey
	Now   time.Time // as in StoreTake
	Rules []StoreRule
	// Charged is what was charged, and Cost what should have been. Either may be 0,
	// and neither is above 4e15. A higher Cost is charged even past the limit.
	Charged, Cost int
	// At and Backlog are those of the charge's result. At is zero for a charge made
	// during an outage, or a correction to one. The rules are then all calendars.
	At      time.Time
	Backlog time.Duration
	// Age is how late the call comes, after an outage. What it would have charged
	// and has since left a window, been refilled or ended with its period is not charged.
	Age time.Duration
	// Place is the one to give back, or 0.
	Place uint64

	_ struct{}
}

// StoreRenew is the argument of [LeasingStore.Renew].
type StoreRenew struct {
	Key    StoreKey
	Now    time.Time // as in StoreTake
	Places []uint64
	// Restore says to put back those that are missing, even past the limit.
	Restore bool

	_ struct{}
}

// StoreUnblock is the argument of [UnblockingStore.Unblock].
type StoreUnblock struct {
	Key StoreKey
	Now time.Time // as in StoreTake

	_ struct{}
}

// needs returns the error, if any, for asking a feature of a store that is not an S.
// A nil store is memory, which has them all.
func needs[S Store](store Store, feature, name string) error {
	if _, has := store.(S); has || store == nil {
		return nil
	}
	return fmt.Errorf("%s needs a store that is a weir.%s, and %T is none: %w", feature, name, store, errors.ErrUnsupported)
}

func needsMetering(store Store, feature string) error {
	return needs[MeteringStore](store, feature, "MeteringStore")
}

// supports returns the error, if any, for holding clients of store to a plan.
func supports(store Store, plan *quota.Plan) error {
	switch {
	case plan.Holder >= 0:
		return needs[LeasingStore](store, "InFlight", "LeasingStore")
	case plan.Calendars != nil:
		return needsMetering(store, "Calendar")
	}
	return nil
}
