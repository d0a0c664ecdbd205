// Package weirredis keeps quota in Redis, so that many replicas share one budget.
//
//	store := weirredis.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}))
//	limits := weir.NewRegistry(weir.WithStore(store))
//
// Limiters of the same name share a budget, and give the answers that they
// would in memory. The client may be for one server, Sentinel, a cluster or a
// ring, of 64-bit Redis 7 or Valkey, and needs no special settings.
//
// # Decisions
//
// A decision is one atomic script on one key, by the server's clock. Concurrent
// calls share a round trip, and a lone one is sent at once. A call is never sent
// again after a lost connection, whatever the client's MaxRetries, so no request
// is charged twice.
//
// # Failure
//
// The limiter, not the store, bounds the wait for Redis and decides what happens
// without it: see [weir.WithStoreTimeout] and [weir.WithFailure]. The store
// recovers by itself from a restart, a failover, SCRIPT FLUSH, a clock that
// steps back and a corrupt value.
//
// # Keys
//
// Each client of each limiter has one key, which holds a digest in place of the
// client's name and always has an expiry. docs/redis-format.md describes it, and
// docs/replicas.md covers outages and sizing.
package weirredis
