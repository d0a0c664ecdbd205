package weir

import (
	"context"
	"time"
)

// A Store holds quota that many processes share. It decides atomically, and
// leaves timeouts and outages to the limiter: it need only return an error. It
// must be safe for concurrent use, must never apply one call twice, and must
// let state expire once it holds nothing.
//
// This interface gains no methods; the structs may gain fields, and a store may
// also be a [MeteringStore], [LeasingStore], [UnblockingStore], [ShardedStore] or
// [TimedStore]. Package weirstore makes one of anything that can update a value
// atomically. weirtest.TestStore checks a store against every rule.
type Store interface {
	// Take decides whether a cost fits all rules, and charges all or none.
	Take(context.Context, StoreTake) (StoreResult, error)
	// Refund gives back as much of a charge as still counts against the client.
	Refund(context.Context, StoreRefund) error
	// Block refuses a client for a time, or until the end of a longer block.
	Block(context.Context, StoreBlock) error
	// Reset forgets one client.
	Reset(context.Context, StoreReset) error
	// Clear forgets all clients of one limiter.
	Clear(context.Context, StoreClear) error
}

// A StoreKey identifies one client of one limiter.
type StoreKey struct {
	Limiter string   // any text
	Client  [16]byte // a digest of the client's key

	_ struct{}
}

// A StoreRule is one of the rates joined in a [Rate]: a [Window] if Burst is
// 0, else a [Bucket] that refills by Limit. A client has a counter for each
// algorithm and period; when one call has several rules of the same algorithm
// and period, the nth of them has the nth counter.
type StoreRule struct {
	Limit int
	Per   time.Duration
	Burst int

	// Only the methods of a [MeteringStore] see rules with the rest. One with a Period
	// is a [Calendar], and has a Schedule. One with InFlight has Limit places.
	Period   Period
	Schedule StoreSchedule
	InFlight bool

	_ struct{}
}

// StoreTake is the argument of [Store.Take].
type StoreTake struct {
	Key StoreKey
	// Now is the time by [WithClock]. If it is zero, the store's own clock applies.
	Now time.Time
	// Rules has 1 to 8 elements, and must not be changed.
	Rules []StoreRule
	// Cost is at least 1, and no more than any rule admits at once.
	Cost int
	// Peek asks for the answer without the charge.
	Peek bool
	// BlockFor is the block that a refusal starts, with Peek too, unless one is running.
	BlockFor time.Duration
	// Place, unless it is 0, names the place to hold if the call passes. Only a
	// [LeasingStore] sees one.
	Place uint64

	_ struct{}
}

// StoreResult is the answer of [Store.Take].
type StoreResult struct {
	// RetryAfter is the time until the same call would pass, or 0 if it passed.
	RetryAfter time.Duration
	// Rule is the index of the rule with the longest wait, else the least left,
	// else the longest until it has more; the first of equals.
	Rule int
	// Remaining is what that rule has left after the call; 0 during a block.
	Remaining int
	// NextChange, if the call passed, is the time until that rule has more left,
	// or 0 if it is full. In a refusal it is how long the answer stands: until
	// any rule has more left or the block ends.
	NextChange time.Duration
	// At is the time of the decision.
	At time.Time
	// Backlog, in a charge to buckets, is how long the tokens spent before it
	// need to refill, rounded down: the least among the buckets.
	Backlog time.Duration
	// BlockedFor is how long the client's block goes on. A store may leave it 0; the
	// block then holds during an outage only at the cost that met it.
	BlockedFor time.Duration
	// FullAfter is the time until that rule is whole again. A store may leave it 0.
	FullAfter time.Duration

	_ struct{}
}

// StoreRefund is the argument of [Store.Refund]. Rules and Cost are those of
// the charge, and At and Backlog those of its result.
type StoreRefund struct {
	Key     StoreKey
	Now     time.Time // as in StoreTake
	Rules   []StoreRule
	Cost    int
	At      time.Time
	Backlog time.Duration

	_ struct{}
}

// StoreBlock is the argument of [Store.Block].
type StoreBlock struct {
	Key StoreKey
	Now time.Time // as in StoreTake
	For time.Duration

	_ struct{}
}

// StoreReset is the argument of [Store.Reset].
type StoreReset struct {
	Key StoreKey

	_ struct{}
}

// StoreClear is the argument of [Store.Clear].
type StoreClear struct {
	Limiter string

	_ struct{}
}
