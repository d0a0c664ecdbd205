// Package weiradmin serves a page for support staff. There they can look up a
// client that is being refused, see which limit it has reached, and reset, block or
// unblock it. The page also shows each limiter's recent traffic and the doctor's
// findings.
//
// Give [New] your registry, and a way to tell who may use the page:
//
//	mux.Handle("/admin/", weiradmin.New(limits, weiradmin.BasicAuth("support", password)))
//
// The handler ignores the path, so it works under any prefix in any router. If your
// staff already sign in, pass your own [Authorize] function in place of [BasicAuth].
//
// Scripts use the same URL. A GET gives the figures and a POST acts on a client, and
// both answer in JSON unless the request prefers HTML. The fields are listed in the
// repository's docs/admin.md.
//
// # Plans
//
// The page shows a client at the rate that [weir.WithRateLookup] gives it. It cannot
// call a [weir.WithRateFor] function, which needs the client's request, so supply
// those plans with [WithLookup].
//
// # Safety
//
// Every request must pass the Authorize function, and each change is logged with the
// operator's name. Header values and custom keys may be secrets, so they are masked
// in every answer and log line. Other origins can link to the page, but cannot read
// it, frame it or post to it. It has no script and loads nothing.
//
// # Replicas
//
// The traffic and the findings are those of the process that answers. An action on a
// client reaches all replicas if its limiter has a shared store.
package weiradmin
