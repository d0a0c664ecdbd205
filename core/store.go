package weir

import (
	"context"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/breaker"
)

// A Store holds quota that many processes share. It has two methods: one applies an
// operation to a client, and one clears a limiter. Package weirstore makes one of anything
// that can update a value atomically.
type Store = driver.Store

// A StoreKey identifies one client of one limiter, by the limiter's name and a digest.
type StoreKey = driver.Key

// A ShardedStore is a [Store] that says where each client is, so that a server's
// failure degrades only its own clients.
type ShardedStore = driver.ShardedStore

// A TimedStore is a [Store] that needs another timeout than the usual 100 ms, as
// one that waits for a disk does. [WithStoreTimeout] overrides it.
type TimedStore interface {
	Store
	// DefaultTimeout is asked when a limiter is configured. Zero or less means the usual.
	DefaultTimeout() time.Duration
}

// StoreProgress starts the timeout of the call that was given ctx again. A
// [Store] calls it when its server has answered something that the call had to
// wait for, such as a step in making a connection. No call lasts over 30 timeouts.
func StoreProgress(ctx context.Context) { breaker.Progress(ctx) }
