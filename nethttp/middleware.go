// Package weirhttp limits request rates in net/http, and in any router whose
// middleware is a func(http.Handler) http.Handler.
//
// The user is the one given to [SetUser]. The route is the pattern of the
// [http.ServeMux] that the middleware wraps directly, else [http.Request.Pattern];
// [Routes] finds it from further out.
//
// [Transport] limits in the other direction: the calls that an [http.Client] makes.
package weirhttp

import (
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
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
	return RouteFunc(nil).Limit(limiters...)
}

// Guard applies a gate, such as that of a file of limits, which picks the limiters
// for each request. Mount it once, before all routes. It panics if gate is nil.
func Guard(gate *weir.Gate) func(http.Handler) http.Handler {
	return RouteFunc(nil).Guard(gate)
}

// Limit is the package's [Limit], with routes found by f.
func (f RouteFunc) Limit(limiters ...*weir.Limiter) func(http.Handler) http.Handler {
	return f.Guard(weir.NewGate(limiters...))
}

// Guard is the package's [Guard], with routes found by f.
func (f RouteFunc) Guard(gate *weir.Gate) func(http.Handler) http.Handler {
	if gate == nil {
		panic("weirhttp: Guard: the gate is nil")
	}
	return func(next http.Handler) http.Handler {
		routes := router(f)
		if mux, ok := next.(*http.ServeMux); ok && f == nil {
			routes = router(Routes(mux))
		}
		return http.HandlerFunc((&guarded{gate, routes, next}).serve)
	}
}

// guarded is a handler behind a gate. It is no closure because the compiler copies
// those into callers without inlining Check, which puts its Refusal on the heap.
type guarded struct {
	gate   *weir.Gate
	routes router
	next   http.Handler
}

func (g *guarded) serve(w http.ResponseWriter, r *http.Request) {
	switch pending, refusal := g.gate.Check(w.Header(), weir.NewRequest(r, g.routes)); {
	case refusal != nil:
		refusal.Write(w)
	case pending != nil:
		serveAndSettle(g.next, w, r, pending)
	default:
		g.next.ServeHTTP(w, r)
	}
}
