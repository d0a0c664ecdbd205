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
// A decision is one atomic script, by the server's clock or else [weir.WithClock]'s.
// Concurrent calls share a round trip, and a lone one is sent at once. A call that
// may have reached Redis is never sent again, whatever the client's MaxRetries, so
// no request is charged twice. A connection that is new or has been idle is checked
// first, with PING or, if the user may not send that, with MGET.
//
// # Failure
//
// The limiter, not the store, bounds the wait for Redis and decides what happens
// without it: see [weir.WithStoreTimeout] and [weir.WithFailure]. The store
// recovers by itself from a restart, a failover, SCRIPT FLUSH, a clock that
// steps back and a corrupt value. On a cluster or a ring, a server's failure
// degrades only its own clients. An error in the script leaves the client's
// value as it was, and matches [weir.ErrClientState].
//
// # Keys
//
// Each client of each limiter has one key, which holds a digest in place of the
// client's name, and a second while it holds places under [weir.InFlight]. Both
// always have an expiry. docs/redis-format.md describes them, and docs/replicas.md
// covers permissions, hooks, outages and sizing.
//
// # Testing
//
// miniredis cannot run the script. Give your limiters a weirtest.Store instead,
// which gives the same answers with no server.
package weirredis
