// This program serves a small net/http API that allows each address five requests a minute.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func newAPI() http.Handler {
	// Behind a reverse proxy, count it here: see docs/proxies.md.
	limit := weirhttp.Throttle(5, time.Minute, weir.WithTrustedProxies(0))

	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Hello!") })
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("GET /hello", limit(hello))
	return mux
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatalf("%v; choose another address with -addr", err)
	}
	fmt.Printf("Run this six times, or open the address in a browser:\n\n  curl -i http://%s/hello\n\n", listener.Addr())
	server := http.Server{Handler: newAPI(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}
