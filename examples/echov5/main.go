// This program serves a small Echo v5 API that allows each address five requests a minute.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echov5"
)

func newAPI() http.Handler {
	// Behind a reverse proxy, count it here: see docs/proxies.md.
	limit := weirecho.Throttle(5, time.Minute, weir.WithTrustedProxies(0))

	e := echo.New()
	e.GET("/health", func(c *echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET("/hello", func(c *echo.Context) error { return c.String(http.StatusOK, "Hello!\n") }, limit)
	return e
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
