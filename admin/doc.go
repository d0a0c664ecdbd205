// Package weiradmin serves a page for operators and support staff: each
// limiter's rate and recent traffic, the clients refused most, the doctor's
// findings, and a form to look up, reset or block a client.
//
//	mux.Handle("/admin/", weiradmin.New(limits, weiradmin.BasicAuth("support", password)))
//
// The handler ignores the path, so it works under any prefix in any router. GET
// gives the page and POST acts on a client. Both answer in JSON unless the
// request prefers HTML.
//
// # Plans
//
// There is no request to give to [weir.WithRateFor], so a client is read at its
// limiter's own rate unless [WithLookup] supplies the customer's.
//
// # Safety
//
// Every request must pass the [Authorize] function. Other origins can link to
// the page, but cannot read, frame or post to it. Each change is logged with the
// operator's name. Header values and custom keys may be secrets: they travel
// only in the body of a POST, and are masked in every answer and log line. The
// page has no script and loads nothing.
//
// # Replicas
//
// Traffic figures and findings are those of the process that answers. Look-up,
// reset and block reach all replicas if the limiter has a shared store.
//
// docs/admin.md describes the JSON.
package weiradmin
