// This program serves a small Gin API that allows each address five requests a minute.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
	weirgin "github.com/weir/weir/gin"
)

func newAPI() http.Handler {
	// Behind a reverse proxy, count it here: see docs/proxies.md.
	limit := weirgin.Throttle(5, time.Minute, weir.WithTrustedProxies(0))

	r := gin.New()
	r.GET("/health", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	r.GET("/hello", limit, func(c *gin.Context) { c.String(http.StatusOK, "Hello!\n") })
	return r
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()
	gin.SetMode(gin.ReleaseMode)

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatalf("%v; choose another address with -addr", err)
	}
	fmt.Printf("Run this six times, or open the address in a browser:\n\n  curl -i http://%s/hello\n\n", listener.Addr())
	server := http.Server{Handler: newAPI(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}
