package weirgrpc_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirgrpc "github.com/weir/weir/grpc"
)

const (
	unary     = "/test.Echo/Unary"
	streaming = "/test.Echo/Stream"
	patience  = 30 * time.Second // bounds waits that only a failing test sees out
)

var (
	quiet    = weir.WithLogger(slog.New(slog.DiscardHandler))
	failures = weir.WithCountOnly(func(status int) bool { return status == 401 })
)

// A rig is a real server and client on loopback. Both of the server's methods give each
// message to handle, and then echo it.
type rig struct {
	*testing.T
	method string // the one that call uses
	clock  *weirtest.Clock
	handle func(ctx context.Context, text string) error // may be nil
	served atomic.Int32
	ended  chan error // what each call's interceptors returned

	serverOptions []grpc.ServerOption
	dialOptions   []grpc.DialOption
	conn          *grpc.ClientConn
}

func newRig(t *testing.T, method string) *rig {
	return &rig{T: t, method: method, clock: weirtest.NewClock(), ended: make(chan error, 1000)}
}

// bothKinds checks a rule for unary calls and for streams.
func bothKinds(t *testing.T, check func(*rig)) {
	t.Run("unary", func(t *testing.T) { check(newRig(t, unary)) })
	t.Run("stream", func(t *testing.T) { check(newRig(t, streaming)) })
}

func (r *rig) limiter(rate weir.Rate, opts ...weir.Option) *weir.Limiter {
	return weir.MustNew(rate, append([]weir.Option{weir.WithClock(r.clock.Now), quiet}, opts...)...)
}

func (r *rig) perMinute(n int, opts ...weir.Option) weirgrpc.Interceptor {
	return weirgrpc.Limit(r.limiter(weir.Window(n, time.Minute), opts...))
}

type interceptor interface {
	Unary(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error)
	Stream(any, grpc.ServerStream, *grpc.StreamServerInfo, grpc.StreamHandler) error
}

// An around is one of the program's own interceptors, for both kinds of call.
type around func(ctx context.Context, next func(context.Context) error) error

func (a around) Unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = a(ctx, func(ctx context.Context) (err error) { response, err = handler(ctx, request); return err })
	return response, err
}

func (a around) Stream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return a(stream.Context(), func(ctx context.Context) error { return handler(service, streamIn{stream, ctx}) })
}

type streamIn struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamIn) Context() context.Context { return s.ctx }

func (r *rig) answer(ctx context.Context, message any) (any, error) {
	if r.served.Add(1); r.handle == nil {
		return message, nil
	}
	return message, r.handle(ctx, message.(*wrapperspb.StringValue).GetValue())
}

func (r *rig) answerStream(_ any, stream grpc.ServerStream) error {
	for {
		message := new(wrapperspb.StringValue)
		if err := stream.RecvMsg(message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := r.answer(stream.Context(), message); err != nil {
			return err
		}
		if err := stream.SendMsg(message); err != nil {
			return err
		}
	}
}

var echo = grpc.StreamDesc{StreamName: "Stream", ClientStreams: true, ServerStreams: true}

// serve starts the server with the interceptors, from the outside in, and connects to it.
func (r *rig) serve(chain ...interceptor) {
	report := around(func(ctx context.Context, next func(context.Context) error) error {
		err := next(ctx)
		r.ended <- err
		return err
	})
	options := r.serverOptions
	for _, i := range append([]interceptor{report}, chain...) {
		options = append(options, grpc.ChainUnaryInterceptor(i.Unary), grpc.ChainStreamInterceptor(i.Stream))
	}
	server, stream := grpc.NewServer(options...), echo
	stream.Handler = r.answerStream
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "test.Echo", HandlerType: (*any)(nil), Streams: []grpc.StreamDesc{stream},
		Methods: []grpc.MethodDesc{{MethodName: "Unary", Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			message := new(wrapperspb.StringValue)
			if err := decode(message); err != nil {
				return nil, err
			}
			return intercept(ctx, message, &grpc.UnaryServerInfo{Server: r, FullMethod: unary}, r.answer)
		}}},
	}, r)
	conn, stop, err := connect(server, r.dialOptions...)
	if err != nil {
		r.Fatal(err)
	}
	r.conn = conn
	r.Cleanup(stop)
}

// connect runs server on loopback, and returns a client of it.
func connect(server *grpc.Server, options ...grpc.DialOption) (conn *grpc.ClientConn, stop func(), err error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	go func() { _ = server.Serve(socket) }()
	options = append(options, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	conn, err = grpc.NewClient("passthrough:///"+socket.Addr().String(), options...)
	return conn, func() { _ = conn.Close(); server.Stop() }, err
}

// A reply is what the client saw of a call.
type reply struct {
	*status.Status
	header, trailer metadata.MD
}

// call sends one message to r.method, with metadata given as names and values.
func (r *rig) call(ctx context.Context, text string, pairs ...string) (got reply) {
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(ctx, pairs...), patience)
	defer cancel()
	var err error
	echoed := new(wrapperspb.StringValue)
	if r.method == unary {
		err = r.conn.Invoke(ctx, unary, wrapperspb.String(text), echoed, grpc.Header(&got.header), grpc.Trailer(&got.trailer))
	} else if stream, opening := r.conn.NewStream(ctx, &echo, r.method); opening != nil {
		err = opening
	} else {
		_ = stream.SendMsg(wrapperspb.String(text)) // RecvMsg gives the status
		_ = stream.CloseSend()
		for err == nil {
			err = stream.RecvMsg(echoed)
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		got.header, _ = stream.Header()
		got.trailer = stream.Trailer()
	}
	if got.Status = status.Convert(err); err == nil && echoed.GetValue() != text {
		r.Errorf("sent %q, and got back %q", text, echoed.GetValue())
	}
	return got
}

// expect makes the same call once for each code in want, and returns the last reply.
func (r *rig) expect(want, text string, pairs ...string) (last reply) {
	r.Helper()
	var got []string
	for range strings.Fields(want) {
		last = r.call(r.Context(), text, pairs...)
		got = append(got, last.Code().String())
	}
	r.equal("codes", strings.Join(got, " "), want)
	return last
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func receive[T any](r *rig, c <-chan T) (v T) {
	r.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		r.Fatal("still waiting for a call")
	}
	return v
}

// wait is the delay in the status's RetryInfo, or "none".
func (r reply) wait() string {
	for _, detail := range r.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			return info.GetRetryDelay().AsDuration().String()
		}
	}
	return "none"
}

// quota is what md says is left and of how much, as in "1/2".
func quota(md metadata.MD) string {
	return strings.Join(append(md.Get("x-ratelimit-remaining"), md.Get("x-ratelimit-limit")...), "/")
}
