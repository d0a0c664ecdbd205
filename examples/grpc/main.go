// This program serves gRPC's standard health service, and allows each address five calls a minute.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

// isReflection picks out the calls in which a tool such as grpcurl asks what the server offers.
func isReflection(r weir.Request) bool { return strings.HasPrefix(r.Route(), "/grpc.reflection.") }

func newServer() *grpc.Server {
	// Behind a reverse proxy, count it here: see docs/proxies.md.
	limit := weirgrpc.Throttle(5, time.Minute, weir.WithTrustedProxies(0), weir.WithSkip(isReflection))

	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(limit.Unary),
		grpc.ChainStreamInterceptor(limit.Stream),
	)
	healthpb.RegisterHealthServer(server, health.NewServer()) // in place of a service of your own
	reflection.Register(server)
	return server
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatalf("%v; choose another address with -addr", err)
	}
	fmt.Printf("Run this six times:\n\n  grpcurl -v -plaintext %s grpc.health.v1.Health/Check\n\n", listener.Addr())
	log.Fatal(newServer().Serve(listener))
}
