package weirgrpc_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

func ExampleThrottle() {
	limit := weirgrpc.Throttle(2, time.Minute)
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(limit.Unary),
		grpc.ChainStreamInterceptor(limit.Stream),
	)

	show(server, "", "", "")
	// Output:
	// OK
	// OK
	// ResourceExhausted, retry in 1m0s
}

// Each API key, in the metadata "authorization", has a budget for each method.
func ExampleNamed() {
	limits := weir.NewRegistry(weir.ByBearer(), weir.WithPerRoute())
	limits.For("calls").Limit(1).Every(time.Hour).MustRegister()

	server := grpc.NewServer(grpc.ChainUnaryInterceptor(weirgrpc.Named(limits, "calls").Unary))

	show(server, "Bearer k3x", "Bearer k3x", "Bearer p9q")
	// Output:
	// OK
	// ResourceExhausted, retry in 1h0m0s
	// OK
}

func ExampleSetUser() {
	sessions := map[string]string{"k3x": "ann", "m2w": "ann", "p9q": "bob"}
	verifiedUser := func(ctx context.Context) string {
		if tokens := metadata.ValueFromIncomingContext(ctx, "authorization"); len(tokens) == 1 {
			return sessions[tokens[0]]
		}
		return ""
	}

	authenticate := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		return next(weirgrpc.SetUser(ctx, verifiedUser(ctx)), request)
	}
	limit := weirgrpc.Throttle(1, time.Minute, weir.ByUser())
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(authenticate, limit.Unary))

	show(server, "k3x", "m2w", "p9q")
	// Output:
	// OK
	// ResourceExhausted, retry in 1m0s
	// OK
}

// show prints the result of one call with each of the credentials.
func show(server *grpc.Server, credentials ...string) {
	healthpb.RegisterHealthServer(server, health.NewServer())
	conn, stop, err := connect(server)
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	for _, credential := range credentials {
		ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", credential)
		_, err := healthpb.NewHealthClient(conn).Check(ctx, new(healthpb.HealthCheckRequest))
		fmt.Print(status.Code(err))
		for _, detail := range status.Convert(err).Details() {
			if info, ok := detail.(*errdetails.RetryInfo); ok {
				fmt.Print(", retry in ", info.GetRetryDelay().AsDuration().Round(time.Minute))
			}
		}
		fmt.Println()
	}
}
