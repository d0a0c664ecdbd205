// Package weir limits request rates. It makes every decision; the adapters
// weirgin, weirecho, weirchi and weirhttp connect it to a router.
//
// # Rates
//
// A [Window] never admits more than its limit in any span of its length: use
// it where the number is a promise, as for logins. A [Bucket] allows a burst
// and then a steady pace. A [Calendar] is a quota for each day or month, and
// [InFlight] caps the requests in progress. [Unlimited] and [Deny] serve as
// plans. [Rate.And] joins rates, and [ParseRate] reads them from text.
//
// # Limiters
//
// A [Limiter] holds each client to a rate. Mount it with an adapter's Limit, or
// define it by name in a [Registry] and mount it with Named. An adapter's
// Throttle makes and mounts one in a single call.
//
// A request goes one way:
//
//	adapter → skip? → key → rate and cost → store → decision → headers → body or handler
//
// and options shape each step:
//
//   - skip: [WithSkip], [WithExempt]
//   - key: [ByIP], [ByUser], [ByHeader], [ByBearer], [ByField], [By], [Global], [WithPerRoute]
//   - rate and cost: [WithRateFor], [WithRateLookup], [WithCost], [Limiter.Costing]
//   - store: [WithStore], [WithFailure], [WithMaxKeys]
//   - decision: [WithCountOnly], [WithBlockFor], [WithShadow], [WithObserver]
//   - response: [WithHeaders], [WithHeaderFunc], [WithResponder], [WithErrorHandlerBody]
//
// # Costs known afterwards
//
// Under [WithMeter] a request's cost is an estimate. Its handler reports the true
// one to [Meter], and the middleware settles the difference, even past the limit.
//
// # Proxies
//
// A client is the address of its socket, and forwarding headers are ignored,
// because anyone can write them. Behind a proxy that makes everyone one client:
// say what stands in front with [WithTrustedProxies] or [WithTrustedNetworks].
// [Limiter.Doctor] reports this and other mistakes that are otherwise silent.
//
// # Actors
//
// An [Actor] is one client of one limiter. It can take, wait, hold a place, settle,
// refund, reset, block and tell its usage, from a handler, a support tool or a job
// with no request.
//
// # Many processes
//
// Quota is kept in memory, so each process has its own. [WithStore] shares it;
// package weirredis has a store for Redis. The limiter bounds each wait for
// the store, and follows a [FailurePolicy] while it is down.
//
// # Extending
//
// An adapter for another router is a [Router] and a call to [Gate.Check].
// Another store implements [Store]. Applications need neither.
package weir
