// Package weir limits how often each client may call a server. It makes every
// decision, and a small adapter connects it to your router: weirhttp, weirgin,
// weirecho, weirchi, weirfiber or weirgrpc.
//
// This allows each IP address 120 requests a minute:
//
//	limiter := weir.MustNew(weir.Window(120, time.Minute), weir.WithTrustedProxies(0))
//	handler := weirhttp.Limit(limiter)(mux)
//
// A request over the limit does not reach mux. It gets a 429 response whose
// Retry-After header says how long to wait.
//
// A [Limiter] keeps a separate budget for each client, and its [Rate] says how
// large that budget is. Build a limiter once, at start-up. It is safe for
// concurrent use and needs no Close. Routes that share a limiter share its budgets.
//
// # Rates
//
// There are five kinds of rate:
//
//   - A [Window] never admits more than its limit in any span of its length. Use it
//     when the number is a promise, as it is for login attempts.
//   - A [Bucket] allows a burst and then a steady pace. Use it to smooth out load.
//   - A [Calendar] is a quota that resets each day, week, month or year.
//   - A [Total] is a quota that never does, for a trial or prepaid credit.
//   - [InFlight] caps how many requests are in progress at once.
//
// [Rate.And] joins rates, so that a request must fit all of them:
//
//	rate := weir.Bucket(10, time.Second, 20).And(weir.Window(1000, time.Hour))
//
// [ParseRate] reads the same rate from the text "10/s burst 20, 1000/h".
//
// To give customers different rates, choose one for each request with [WithRateFor],
// or read it from a database with [WithRateLookup]. [Unlimited] and [Deny] are the
// rates for a customer with no cap and for one with no access.
//
// # Clients
//
// A limiter tells clients apart by a key, which by default is the IP address.
// [ByUser] uses the signed-in user instead. [ByHeader] and [ByBearer] use an API key,
// [ByField] uses a field of the body, and [By] calls a function of yours. A request
// that lacks the chosen key is limited by its address; see [WithAnonymous].
//
// [Global] makes all clients share one budget, and [WithPerRoute] gives each client
// a budget for every route. [WithSkip] and [WithExempt] leave requests uncounted.
//
// # Proxies
//
// Weir takes a client's address from the socket. It ignores X-Forwarded-For by default,
// because anyone can forge that header. Behind a reverse proxy, all clients then
// have the proxy's address and share one budget. To avoid that, say how many proxies
// you have with [WithTrustedProxies], or where they are with [WithTrustedNetworks].
//
// A limiter watches for this and other mistakes that would otherwise go unnoticed.
// It logs each one once, and [Limiter.Doctor] returns them.
//
// # Named limiters
//
// A [Registry] lets you define your limits in one place, with shared defaults, and
// apply them by name:
//
//	limits := weir.NewRegistry(weir.WithTrustedProxies(1))
//	limits.For("api").Limit(1000).Every(time.Hour).ByUser().MustRegister()
//	limits.For("search").Rate(weir.Bucket(5, time.Second, 20)).MustRegister()
//
//	mux.Handle("GET /search", weirhttp.Named(limits, "api", "search")(search))
//
// A request must pass every limiter in the middleware. If one refuses it, the
// others charge nothing. Package weirconfig builds a registry from a YAML file.
//
// # Costs
//
// Each request spends 1 from its budget, unless you set another cost with [WithCost]
// or [Limiter.Costing]. [WithCountOnly] charges only for some statuses, such as
// that of a failed login.
//
// Sometimes only the handler learns the cost. With [WithMeter], the first charge is an
// estimate, and the handler reports the true cost to [Meter]:
//
//	weir.Meter(r.Context(), "tokens", generate(w, r))
//
// When the handler returns, the middleware corrects the charge, even if that takes
// the client past its limit.
//
// A quota is counted exactly once, whatever happens to its store. [WithOnCharge] tells of
// each charge, for invoices, and [Actor.Grant] gives a customer more.
//
// # Refusals
//
// The body of a 429 is HTML, JSON or text, whichever the client prefers. Write your
// own with [WithResponder], or leave it to your router with [WithErrorHandlerBody].
// [WithHeaders] and [WithHeaderFunc] choose the headers that describe the limit.
//
// [WithQueue] keeps requests waiting in line in place of refusing them, and
// [WithBlockFor] keeps refusing a client for a time once it has gone over. To try a
// limit on real traffic without refusing anyone, use [WithShadow], and watch its
// decisions with [WithObserver].
//
// # Without middleware
//
// An [Actor] is a handle on one client of one limiter. Use it in a handler, a
// background job or a support tool:
//
//	decision, err := limiter.User("42").Take(ctx, 3)
//
// [Actor.Take] charges a cost if it fits, and returns a [Decision]. A refusal is not
// an error, so check the decision's Allowed field. [Actor.Wait] sleeps until the cost
// fits. Other methods show a client's usage, refund it, reset it or block it.
//
// To keep your own calls within someone else's limit, give a limiter to
// weirhttp.Transport.
//
// # Sharing limits between processes
//
// By default a limiter counts in memory, for at most [WithMaxKeys] clients. Each
// process then has its own counts, and a restart forgets them. [WithStore] keeps
// the counts in a database instead. Package weirredis has a store for Redis, and
// weirsql has one for SQLite and PostgreSQL.
//
// A request waits for the store no longer than [WithStoreTimeout] allows. While the
// store is down, each process limits in its own memory. [WithFailure] can make it
// admit everyone or nobody instead.
//
// # Testing and extending
//
// Package weirtest has a fake clock and helpers for testing your limits.
//
// To support another router, implement [Router] and call [Gate.Check]. To support
// another database, use package weirstore or implement [Store]. Most programs need
// neither.
package weir
