// Package weirgin limits request rates in Gin.
//
// The user is the one given to [SetUser], else a string, number or UUID under the
// context key "user". The route is [gin.Context.FullPath]. Gin's own ClientIP
// and trusted proxies play no part; use [weir.WithTrustedProxies].
//
// A refusal aborts the chain and records a [*weir.RefusedError] in c.Errors.
// What an error handler writes afterwards is dropped, unless the limiter has
// [weir.WithErrorHandlerBody]. gin-contrib/gzip deletes a refusal's Vary header.
package weirgin

import (
	"time"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
)

// Throttle allows each client limit requests in any span of length per, from a
// budget of its own. It panics if the rate or an option is wrong.
func Throttle(limit int, per time.Duration, opts ...weir.Option) gin.HandlerFunc {
	return Limit(weir.MustNew(weir.Window(limit, per), opts...))
}

// Named is [Limit] for limiters in a registry. It panics if a name is unknown.
func Named(reg *weir.Registry, names ...string) gin.HandlerFunc {
	return Limit(reg.MustSelect(names...)...)
}

// Limit admits a request if all the limiters do. A refusal charges none of
// them and gives the longest wait.
func Limit(limiters ...*weir.Limiter) gin.HandlerFunc {
	return Guard(weir.NewGate(limiters...))
}

// Guard applies a gate, such as that of a file of limits, which picks the limiters
// for each request. Mount it once, before all routes. It panics if gate is nil.
func Guard(gate *weir.Gate) gin.HandlerFunc {
	if gate == nil {
		panic("weirgin: Guard: the gate is nil")
	}
	return func(c *gin.Context) { serve(gate, c) }
}

// serve is apart from Guard's closure, which the compiler copies into callers without
// inlining Check. That would put a Refusal on the heap for every request.
func serve(gate *weir.Gate, c *gin.Context) {
	switch pending, refusal := gate.Check(c.Writer.Header(), Request(c)); {
	case refusal != nil:
		refuse(c, refusal)
	case pending != nil:
		nextAndSettle(c, pending)
	default:
		c.Next()
	}
}
