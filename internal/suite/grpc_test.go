package suite

import (
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/core/weirtest"
	weirgrpc "github.com/weir/weir/grpc"
)

func TestFileRoutesUnderGRPC(t *testing.T) {
	const file = `
limiters:
  calls: {rate: 5/min}
routes:
  "/grpc.health.v1.Health/": [calls]
  "POST /grpc.health.v1.Health/Watch": [{limiter: calls, cost: 3}]
  "/grpc.health.v1.Health/List": []
`
	a := &app{T: t, clock: weirtest.NewClock()}
	limits, reload := a.load(file)
	guard := weirgrpc.Guard(limits.Gate())
	server := grpc.NewServer(grpc.UnaryInterceptor(guard.Unary), grpc.StreamInterceptor(guard.Stream))
	healthpb.RegisterHealthServer(server, health.NewServer())
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(socket) }()
	defer server.Stop()
	conn, err := grpc.NewClient("passthrough:///"+socket.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	expect := func(want, method string) {
		t.Helper()
		var got []string
		for range strings.Fields(want) {
			stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/grpc.health.v1.Health/"+method)
			if err == nil {
				_ = stream.SendMsg(new(healthpb.HealthCheckRequest)) // RecvMsg gives the status
				_ = stream.CloseSend()
				err = stream.RecvMsg(new(healthpb.HealthCheckResponse))
			}
			got = append(got, status.Code(err).String())
		}
		a.equal("codes of "+method, strings.Join(got, " "), want)
	}
	expect("OK ResourceExhausted", "Watch")
	expect("OK OK ResourceExhausted", "Check")
	expect("OK OK", "List")
	reload(strings.Replace(file, "5/min", "6/min", 1))
	expect("OK ResourceExhausted", "Check")
}
