// This program serves a small chi API that allows each address five requests a minute.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
)

func newAPI() http.Handler {
	// Behind a reverse proxy, count it here: see docs/proxies.md.
	limit := weirchi.Throttle(5, time.Minute, weir.WithTrustedProxies(0))

	r := chi.NewRouter()
	r.Get("/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	r.With(limit).Get("/hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Hello!") })
	return r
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
