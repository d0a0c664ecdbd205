// Package weirredis keeps quota in Redis, so that many replicas share one budget.
//
// Give [New] a go-redis client, and give the store to your limiters:
//
//	store := weirredis.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}))
//	limits := weir.NewRegistry(weir.WithStore(store))
//
// Limiters with the same name then share a budget, and give the answers that one
// process would. The client can be for one server, Sentinel, a cluster or a ring, and
// needs no special settings. The servers must be 64-bit Redis 7 or Valkey.
//
// Each decision is one atomic script, which follows the server's clock unless the
// limiter has [weir.WithClock]. Calls that arrive together share a round trip, and a
// lone call is sent at once. No request is charged twice, because a call that may
// have reached Redis is never sent again, whatever the client's MaxRetries.
//
// # When Redis fails
//
// A limiter waits 100 ms for this store, unless [weir.WithStoreTimeout] says
// otherwise, and then decides by its [weir.FailurePolicy]. On a cluster or a ring,
// that affects only the clients of the server that failed.
//
// The store recovers by itself from a restart, a failover, SCRIPT FLUSH, a clock that
// steps back and a damaged value. An error in the script matches
// [weir.ErrClientState], and leaves the client's value as it was.
//
// # Clients and connections
//
// On one server, concurrent decisions share a script, until the server answers CROSSSLOT.
// When a ring gives up on a shard, its clients start afresh on another. Decisions go
// straight to each server's own client, so add hooks in a cluster's OnNewNode, or in the
// NewClient of a ring's options.
//
// A load balancer may drop idle connections. So the store checks one that is new, or has
// been idle for 30 seconds, or for half a second under TLS. It uses PING, or MGET if that
// is refused. It also holds the read timeout to 5 seconds, so that dead connections leave
// the pool, which ReadTimeout: -2 prevents. A UniversalClient of your own gets neither,
// and its Clear scans only the server that Scan reaches.
//
// # What is stored
//
// Each client of each limiter has one key, and a second while it holds places under
// [weir.InFlight]. Keys always expire, and name the client only by a digest.
//
// # Testing
//
// miniredis cannot run the script. In tests, give your limiters a weirtest.Store,
// which gives the same answers with no server.
//
// docs/replicas.md compares the stores and covers permissions, outages and
// sizing. docs/formats.md describes the keys and values.
package weirredis
