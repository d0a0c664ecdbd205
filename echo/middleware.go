// Package weirecho limits request rates in Echo v4.
//
// The user is the one given to [SetUser], else a string, number or UUID under the
// context key "user". The route is c.Path(), which is known in Use but not in
// Pre. Echo's own RealIP and IPExtractor play no part; use [weir.WithTrustedProxies].
//
// A refusal returns an [*echo.HTTPError] that wraps a [*weir.RefusedError].
// What an error handler writes afterwards is dropped, unless the limiter has
// [weir.WithErrorHandlerBody]. Echo's Timeout middleware would discard the
// response for an error, so beneath it the error goes straight to c.Error. So it does
// under WithErrorHandlerBody inside an [http.TimeoutHandler]. Outer middleware then sees a
// 429 with no error. Echo's Gzip deletes a refusal's Content-Length.
package weirecho

import (
	"time"

	"github.com/labstack/echo/v4"

	weir "github.com/weir/weir/core"
)

// Throttle allows each client limit requests in any span of length per, from a
// budget of its own. It panics if the rate or an option is wrong.
func Throttle(limit int, per time.Duration, opts ...weir.Option) echo.MiddlewareFunc {
	return Limit(weir.MustNew(weir.Window(limit, per), opts...))
}

// Named is [Limit] for limiters in a registry. It panics if a name is unknown.
func Named(reg *weir.Registry, names ...string) echo.MiddlewareFunc {
	return Limit(reg.MustSelect(names...)...)
}

// Limit admits a request if all the limiters do. A refusal charges none of
// them and gives the longest wait.
func Limit(limiters ...*weir.Limiter) echo.MiddlewareFunc {
	return Guard(weir.NewGate(limiters...))
}

// Guard applies a gate, such as that of a file of limits, which picks the limiters
// for each request. Mount it once, before all routes. It panics if gate is nil.
func Guard(gate *weir.Gate) echo.MiddlewareFunc {
	if gate == nil {
		panic("weirecho: Guard: the gate is nil")
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error { return serve(gate, next, c) }
	}
}

// serve is apart from Guard's closure, which the compiler copies into callers without
// inlining Check. That would put a Refusal on the heap for every request.
func serve(gate *weir.Gate, next echo.HandlerFunc, c echo.Context) error {
	switch pending, refusal := gate.Check(c.Response().Header(), Request(c)); {
	case refusal != nil:
		return refuse(c, refusal)
	case pending != nil:
		return nextAndSettle(next, c, pending)
	}
	return next(c)
}
