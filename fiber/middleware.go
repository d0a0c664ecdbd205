// Package weirfiber limits request rates in Fiber v3.
//
// Mount the middleware on the whole app, on a group or on one route:
//
//	app := fiber.New()
//	app.Use(weirfiber.Throttle(100, time.Minute))
//
// Clients are told apart by their address unless an option says otherwise. Fiber's
// c.IP and ProxyHeader play no part, so behind a proxy use [weir.WithTrustedProxies].
// For [weir.ByUser], the user is the one given to [SetUser], or else a string, number
// or UUID in the local "user". For [weir.WithPerRoute], the route is the pattern of the
// handler that will run.
//
// Weir's callbacks take a [weir.Request], which here is a copy of Fiber's request. Its
// Value method reads the locals, and its context is c.Context(). Weir also copies every
// key that it keeps, so the app need not be Immutable.
//
// A refusal is written in full and the middleware returns nil, because Fiber's error
// handler would replace the response. To have that handler write the body, use
// [weir.WithErrorHandlerBody]. It then gets an error in which [errors.As] finds both a
// [*fiber.Error] and a [*weir.RefusedError].
//
// Fiber sends a streamed body after the handler has returned. Such a request keeps its
// place under [weir.InFlight], and can still report to [weir.Meter], until the stream
// ends. Give Meter c inside the handler. For a stream's writer, which must not use c,
// take c.Context() beforehand.
// A hijacked connection keeps its place too. When Fiber's timeout middleware gives up on a
// handler, the place is freed at once, and the handler can still report its cost.
//
// [weir.WithCountOnly] sees the code of a [*fiber.Error] that the handler returns. Any other
// error counts, since its status is not yet chosen. Fiber does not tell of a client that has
// hung up, so only the status decides for one.
//
// A file's routes hold whatever CaseSensitive, StrictRouting and UnescapePath are set to.
package weirfiber

import (
	"fmt"
	"time"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
)

// Throttle allows each client limit requests in any span of length per, from a
// budget of its own. It panics if the rate or an option is wrong.
func Throttle(limit int, per time.Duration, opts ...weir.Option) fiber.Handler {
	return Limit(weir.MustNew(weir.Window(limit, per), opts...))
}

// Named is [Limit] for limiters in a registry. It panics if a name is unknown.
func Named(reg *weir.Registry, names ...string) fiber.Handler {
	return Limit(reg.MustSelect(names...)...)
}

// Limit admits a request if all the limiters do. A refusal charges none of
// them and gives the longest wait.
func Limit(limiters ...*weir.Limiter) fiber.Handler {
	return Guard(weir.NewGate(limiters...))
}

// Guard applies a gate, such as that of a file of limits, which picks the limiters
// for each request. Mount it once, before all routes and after any middleware that
// rewrites paths. It panics if gate is nil or, under prefork, has a limiter with no store.
func Guard(gate *weir.Gate) fiber.Handler {
	if gate == nil {
		panic("weirfiber: Guard: the gate is nil")
	}
	for _, l := range gate.Limiters() {
		if status := l.Status(); fiber.IsChild() && !status.Shared {
			panic(fmt.Sprintf("weirfiber: under prefork each process would allow %v of its own; "+
				"give the limiter a store with weir.WithStore, or turn EnablePrefork off", status.Rate))
		}
	}
	return func(c fiber.Ctx) error { return serve(gate, c) }
}

// serve is apart from Guard's closure, which the compiler copies into callers without
// inlining Check. That would put a Refusal on the heap for every request.
func serve(gate *weir.Gate, c fiber.Ctx) error {
	x := newExchange(c)
	pending, refusal := gate.Check(x.header, weir.NewRequest(&x.request, x))
	if refusal != nil {
		return x.refuse(refusal)
	}
	x.finish()
	if pending != nil {
		return nextAndSettle(c, pending)
	}
	return c.Next()
}
