// This program serves a small Fiber API that allows each address five requests a minute.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

func newAPI() *fiber.App {
	// Behind a reverse proxy, count it here: see docs/proxies.md.
	limit := weirfiber.Throttle(5, time.Minute, weir.WithTrustedProxies(0))

	app := fiber.New(fiber.Config{ReadTimeout: 10 * time.Second})
	app.Get("/health", func(c fiber.Ctx) error { return c.SendString("ok\n") })
	app.Get("/hello", limit, func(c fiber.Ctx) error { return c.SendString("Hello!\n") })
	return app
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatalf("%v; choose another address with -addr", err)
	}
	fmt.Printf("Run this six times, or open the address in a browser:\n\n  curl -i http://%s/hello\n\n", listener.Addr())
	log.Fatal(newAPI().Listener(listener, fiber.ListenConfig{DisableStartupMessage: true}))
}
