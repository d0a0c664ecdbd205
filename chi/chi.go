// Package weirchi limits request rates in chi.
//
// The user is the one given to [SetUser]. The route is the whole pattern, such
// as "/api/users/{id}", wherever in the router the middleware is mounted. If
// other middleware rewrites paths, as CleanPath and URLFormat do, mount a
// per-route limiter after it in the root router, or with With or Group.
//
// A router that is wrapped in other middleware before Mount is one route to
// limiters outside it, and to those in its Use, which log a warning. To tell its
// routes apart, mount the limiter there with With or Group.
//
// Do not put chi's RealIP in front: it believes headers that any client can
// forge. Use [weir.WithTrustedProxies] instead.
package weirchi

import (
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

// Throttle allows each client limit requests in any span of length per, from a
// budget of its own. It panics if the rate or an option is wrong.
func Throttle(limit int, per time.Duration, opts ...weir.Option) func(http.Handler) http.Handler {
	return Limit(weir.MustNew(weir.Window(limit, per), opts...))
}

// Named is [Limit] for limiters in a registry. It panics if a name is unknown.
func Named(reg *weir.Registry, names ...string) func(http.Handler) http.Handler {
	return Limit(reg.MustSelect(names...)...)
}

// Limit admits a request if all the limiters do. A refusal charges none of
// them and gives the longest wait.
func Limit(limiters ...*weir.Limiter) func(http.Handler) http.Handler {
	return Guard(weir.NewGate(limiters...))
}

// Guard applies a gate, such as that of a file of limits, which picks the limiters
// for each request. Mount it once, before all routes. It panics if gate is nil.
func Guard(gate *weir.Gate) func(http.Handler) http.Handler {
	if gate == nil {
		panic("weirchi: Guard: the gate is nil")
	}
	return func(next http.Handler) http.Handler {
		return weirhttp.RouteFunc(placeBefore(next).route).Guard(gate)(next)
	}
}

// Request returns r as a limiter or registry takes it, for use in a handler.
func Request(r *http.Request) weir.Request {
	return weirhttp.RouteFunc(route).Request(r)
}

// SetUser returns a copy of r whose user is id. Call it once the user is
// verified, and pass the result on.
func SetUser(r *http.Request, id string) *http.Request {
	return weirhttp.SetUser(r, id)
}
