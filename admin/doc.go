// Package weiradmin serves a page for support staff. There they can find a client, see
// why it is being refused, unthrottle or block it, and grant or reset its quota. The page
// also lists customers by the share of their quota that they have used, and shows each
// limiter's recent traffic and the doctor's findings.
//
// Give [New] your registry, and a way to tell who may use the page:
//
//	mux.Handle("/admin/", weiradmin.New(limits, weiradmin.BasicAuth("support", password)))
//
// The handler ignores the path, so it works under any prefix in any router. If your
// staff already sign in, pass your own [Authorize] function in place of [BasicAuth].
//
// # Plans
//
// The page shows a client at the rate that [weir.WithRateLookup] gives it. It cannot
// call a [weir.WithRateFor] function, which needs the client's request, so supply
// those plans with [WithLookup].
//
// # Customers
//
// [WithCustomers] supplies names, since stores hold only digests. The list's figures are
// read in the background, one customer at a time, and only while somebody looks. That
// calls [weir.WithRateLookup]'s function for each. With over 1,000 customers the reading
// idles three quarters of the time, and rests a minute between rounds.
//
// # Safety
//
// Every request must pass the Authorize function, and each change is logged with the
// operator's name. Header values and custom keys may be secrets, so they are masked
// in every answer and log line. Other origins can link to the page, but cannot read
// it, frame it or post to it. It has no script and loads nothing.
//
// A form is answered by a redirect, and its outcome travels in the cookie weir_admin.
// The URL of a key's page has the key encrypted under a second cookie, weir_admin_seal.
// A process runs each form once, and a grant is made once whichever replicas get it.
//
// # Traffic
//
// The counts of the clients refused most cover the last nine to ten minutes. They are
// exact while no more than 32 clients are refused in a minute. Beyond that they may be
// low, but never high, and a flood of one-time clients does not empty the list. Each
// limiter keeps at most 320 names and a 32 KiB sketch, and recording an allowed request
// takes no lock and allocates nothing.
//
// # Replicas
//
// The traffic and the findings are those of the process that answers. An action on a
// client reaches all replicas if its limiter has a shared store.
//
// # Scripts
//
// The same URL answers in JSON unless the request prefers HTML and lacks ?format=json. To
// act on a client, POST a form or a JSON object of up to 64 KiB:
//
//	action    lookup, unthrottle, grant, reset, block or unblock
//	limiter   its name
//	id        the client, as it is; leave it out for a Global limiter
//	kind      ip, user, header or key; the default is what the limiter keys on
//	for       how long to block for, up to 100 years: 90s, 1h30m, 7d
//	amount    how much to grant, or if negative to take back
//	grant_id  optional; a grant that repeats one does nothing
//
// The answer's "result" has action, limiter, kind, client, rate, shared, shadow and these:
//
//	quota          what a request would be told: limited, limit, remaining, reset_after
//	               in seconds, and unlimited if it is
//	time           when the client was read, by the limiter's clock or its store's
//	blocked_until  the end of its block, if it has one
//	rates          for each that counts: rate, limit, used and remaining; reset_at, when
//	               more is available, and full_at, when all is; and where they apply,
//	               in_flight, quota, soft, granted, period_start and previous
//	on_record      whether it had a count or a block before; absent if that is unknown
//	unknown_key    true if the limiter does not know the key; rate is then its address's
//	notes          any warnings
//
// The first four are absent for an unknown key, or if a change was made and the store
// then failed. A failure is {"error": "…"}, with one of these statuses:
//
//	400, 405, 413, 415  the request is malformed
//	401, 403            it is not authorized, or comes from another origin
//	404                 no limiter has that name
//	422                 the limiter cannot do it, or WithLookup returned an error
//	500                 WithLookup gave an invalid rate
//	503                 the store or the lookup did not answer; a change may have been made
//
// A GET gives time, process, findings and limiters. Each limiter has name, rate, key,
// per_route, shadow and shared, and these under this_process:
//
//	allowed, refused, would_refuse, unavailable  decisions in the last ten minutes
//	steps, step_seconds    the same for each ten seconds, oldest first
//	most_refused           a list of client and refused
//	keys, in_flight        the clients in memory and the places held, now
//	breaker_open, backlog  whether the store is failing, and how many changes wait for it
//	evictions, store_errors, backlog_dropped, lookup_errors  totals since start-up
//
// With ?format=csv it gives the list of customers, or 503 until each has been read once.
package weiradmin
