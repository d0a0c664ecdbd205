// Package weirgrpc limits the rate of calls to a gRPC server.
//
// Make an [Interceptor], and give the server both of its methods:
//
//	limit := weirgrpc.Throttle(100, time.Minute)
//	server := grpc.NewServer(
//		grpc.ChainUnaryInterceptor(limit.Unary),
//		grpc.ChainStreamInterceptor(limit.Stream),
//	)
//
// A client that is over its limit gets the code ResourceExhausted. HTTP's 503 is
// Unavailable, and its 401 Unauthenticated. The status has a RetryInfo detail that says how
// long to wait, and a client with a retry policy waits that long by itself.
//
// Weir's options are written for HTTP, so they see a call as a POST to its full
// method name, such as "/shop.Orders/Create". That name is also its route, and its
// metadata are its headers. [weir.WithCountOnly] sees the HTTP status that matches
// the call's code, such as 401 for Unauthenticated. An error with no code always counts,
// since an outer interceptor may yet give it one. The user is the one given to [SetUser].
// Options that read or write an HTTP body have no effect.
//
// The quota headers travel as header metadata. A call that fails before it has sent
// anything has them in its trailer instead, since a client never retries a call once
// it has received headers. They are there too if the handler calls grpc.SendHeader
// with its context.
//
// A metered call counts if its client hangs up or its deadline passes. Under
// [weir.WithPerRoute], all calls that reach an UnknownServiceHandler share one budget.
package weirgrpc

import (
	"context"
	"time"

	"google.golang.org/grpc"

	weir "github.com/weir/weir/core"
)

// An Interceptor applies limiters to the calls of a server. Its unary and streaming
// calls spend the same budgets. Make one with [Throttle], [Limit], [Named] or [Guard].
type Interceptor struct{ gate *weir.Gate }

// Throttle allows each client limit calls in any span of length per, from a
// budget of its own. It panics if the rate or an option is wrong.
func Throttle(limit int, per time.Duration, opts ...weir.Option) Interceptor {
	return Limit(weir.MustNew(weir.Window(limit, per), opts...))
}

// Named is [Limit] for limiters in a registry. It panics if a name is unknown.
func Named(reg *weir.Registry, names ...string) Interceptor {
	return Limit(reg.MustSelect(names...)...)
}

// Limit admits a call if all the limiters do. A refusal charges none of
// them and gives the longest wait.
func Limit(limiters ...*weir.Limiter) Interceptor {
	return Guard(weir.NewGate(limiters...))
}

// Guard applies a gate, such as that of a file of limits, which picks the limiters
// for each call by its full method name. It panics if gate is nil.
func Guard(gate *weir.Gate) Interceptor {
	if gate == nil {
		panic("weirgrpc: Guard: the gate is nil")
	}
	return Interceptor{gate}
}

// Unary is a [grpc.UnaryServerInterceptor].
func (i Interceptor) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = i.intercept(ctx, info.FullMethod, func(ctx context.Context, _ *quotaMetadata) (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

// Stream is a [grpc.StreamServerInterceptor]. A stream is charged once, when it
// opens, and holds its place under [weir.InFlight] until it ends.
func (i Interceptor) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx := stream.Context()
	if service == nil && info.IsClientStream && info.IsServerStream {
		ctx = context.WithValue(ctx, unknownMethodKey{}, true) // that is how grpc.UnknownServiceHandler is called
	}
	return i.intercept(ctx, info.FullMethod, func(ctx context.Context, quota *quotaMetadata) error {
		return handler(service, &limitedStream{stream, ctx, quota})
	})
}

// intercept charges a call, runs handle if it is admitted, and settles it.
func (i Interceptor) intercept(ctx context.Context, method string, handle func(context.Context, *quotaMetadata) error) (err error) {
	status := 0 // stays unknown through a refusal or a panic
	quota, nested := ctx.Value(quotaKey{}).(*quotaMetadata)
	returned := false
	if !nested {
		quota = &quotaMetadata{call: ctx}
		ctx = context.WithValue(ctx, quotaKey{}, quota)
		defer func() { quota.finish(returned && err == nil) }()
	}

	header := quota.draft()
	pending, refusal := i.gate.Check(header, newRequest(ctx, method))
	if refusal != nil {
		err = refuse(header, refusal)
	}
	if quota.header.Store(&header); err != nil {
		return err
	}
	metered := false
	if pending != nil {
		defer func() { pending.Settle(status) }()
		if metered = pending.Context() != nil; metered {
			ctx = pending.Context()
		}
	}
	err, returned = handle(ctx, quota), true
	// A client sets its own deadline, so that is one more way to hang up on work that it has had.
	if !metered || !pastDeadline(ctx) {
		status = statusOf(err)
	}
	return err
}

// pastDeadline does not wait for ctx's own timer, which the server's may be ahead of.
func pastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}
