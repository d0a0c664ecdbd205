package suite

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirgrpc "github.com/weir/weir/grpc"
)

// serveGRPC serves the health service behind gate.
func (a *app) serveGRPC(gate *weir.Gate) *grpc.ClientConn {
	guard := weirgrpc.Guard(gate)
	server := grpc.NewServer(grpc.UnaryInterceptor(guard.Unary), grpc.StreamInterceptor(guard.Stream))
	healthpb.RegisterHealthServer(server, health.NewServer())
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		a.Fatal(err)
	}
	go func() { _ = server.Serve(socket) }()
	a.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///"+socket.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		a.Fatal(err)
	}
	a.Cleanup(func() { _ = conn.Close() })
	return conn
}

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
	conn := a.serveGRPC(limits.Gate())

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

func TestQueueUnderGRPC(t *testing.T) {
	a := &app{T: t, clock: weirtest.NewClock()}
	c := a.counter(time.Hour)
	client := healthpb.NewHealthClient(a.serveGRPC(weir.NewGate(c.Limiter)))
	ctx, hangUp := context.WithCancel(t.Context())
	check := func() codes.Code {
		_, err := client.Check(ctx, new(healthpb.HealthCheckRequest))
		return status.Code(err)
	}
	results := twice(check)
	a.equal("with the line full", receive(a, results), codes.ResourceExhausted)
	hangUp()
	a.equal("after a hang-up", receive(a, results), codes.Canceled)
	receive(a, c.refusals)
	receive(a, c.refusals)

	ctx = t.Context()
	results = twice(check)
	a.equal("with the line full again", receive(a, results), codes.ResourceExhausted)
	c.open()
	a.equal("at its turn", receive(a, results), codes.OK)
}

func TestCustomersUnderGRPC(t *testing.T) {
	a := &app{T: t, clock: weirtest.NewClock()}
	l, charges := a.selling(weir.ByBearer(), weir.WithKnownKeys(isIssued))
	client := healthpb.NewHealthClient(a.serveGRPC(weir.NewGate(l)))
	var trailer metadata.MD
	check := func(key string) codes.Code {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+key)
		_, err := client.Check(ctx, new(healthpb.HealthCheckRequest), grpc.Trailer(&trailer))
		return status.Code(err)
	}
	a.equal("a stranger", check("sk-revoked"), codes.Unauthenticated)
	for i := range 10 {
		a.equal("a customer", check("sk-ann"), codes.OK)
		a.equal("used", receive(a, charges).Quotas[0].Used, 100*(i+1))
	}
	a.equal("with no credit", check("sk-ann"), codes.ResourceExhausted)
	a.equal("the pushback, which stands for X-Should-Retry", trailer.Get("grpc-retry-pushback-ms"), []string{"-1"})
}
