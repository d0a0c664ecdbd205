// Package driver is the seam between a limiter and its store: an [Op], the [Plan] of
// rules that it is about, and its [Result]. These are the types that the limiter's own
// arithmetic uses, so nothing is translated on the way.
//
// You need this package to wrap a store, or to write one that decides on its server, as
// the Redis store does. For any other database, package weirstore is much less work.
//
// Spans are nanoseconds, and times are nanoseconds since 1970, but for stamps: those date
// the changes to quotas, in milliseconds.
package driver

import (
	"context"
	"errors"
)

// A Store holds quota that many processes share. It leaves timeouts and outages to the
// limiter, and need only return an error. It must be safe for concurrent use, and let
// state expire once it holds nothing. weirtest.TestStore checks it against every rule.
//
// After a failure the limiter probes it every 250 ms, with a Take on a window of a millisecond
// for a client of all zeros. For a [ShardedStore] it counts up from there to the first client
// on the failed server. Any other store first gets a Peek at the client that failed.
type Store interface {
	// Apply performs op on one client, atomically. A throttle counts an op as often as
	// it is applied, and a quota once.
	Apply(ctx context.Context, key Key, op Op) (Result, error)
	// Clear forgets all clients of one limiter.
	Clear(ctx context.Context, limiter string) error
}

// A ShardedStore says where each client is, so that a server's failure degrades only
// its own clients. Any other Store fails as a whole.
type ShardedStore interface {
	Store
	// Server names the server that holds key. It must not wait for the network.
	// Names are only compared.
	Server(key Key) string
}

// A Key identifies one client of one limiter.
type Key struct {
	Limiter string   // any text
	Client  [16]byte // a digest of the client's key
}

// The errors that a Store may wrap, which package weir documents.
var (
	ErrNotApplied  = errors.New("the call was not applied")
	ErrClientState = errors.New("the client's stored state cannot be used")
)
