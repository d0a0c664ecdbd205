package weirfiber_test

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

func ExampleThrottle() {
	app := fiber.New()
	app.Use(weirfiber.Throttle(2, time.Minute))
	app.Get("/", hello)

	show(app, "/", "/", "/")
	// Output:
	// / 200
	// / 200
	// / 429
}

// A streamed answer reports its cost through a context taken beforehand.
func ExampleLimit_stream() {
	tokens := weir.MustNew(weir.Window(1000, time.Hour), weir.WithMeter("tokens"))

	app := fiber.New()
	app.Get("/chat", weirfiber.Limit(tokens), func(c fiber.Ctx) error {
		ctx := c.Context() // the writer runs after the handler, and must not use c
		return c.SendStreamWriter(func(w *bufio.Writer) {
			fmt.Fprintln(w, "a long answer")
			weir.Meter(ctx, "tokens", 1500)
		})
	})

	show(app, "/chat", "/chat")
	// Output:
	// /chat 200
	// /chat 429
}

func ExampleThrottle_errorHandler() {
	app := fiber.New(fiber.Config{ErrorHandler: func(c fiber.Ctx, err error) error {
		if refused, ok := errors.AsType[*weir.RefusedError](err); ok {
			fmt.Println("answered", refused.Code)
			return c.JSON(fiber.Map{"code": refused.Code}) // the status and headers are set
		}
		return fiber.DefaultErrorHandler(c, err)
	}})
	app.Get("/", weirfiber.Throttle(1, time.Minute, weir.WithErrorHandlerBody()), hello)

	show(app, "/", "/")
	// Output:
	// / 200
	// answered RATE_LIMITED
	// / 429
}

func hello(c fiber.Ctx) error { return c.SendString("hello") }

// show prints the status of each of a series of requests from one address.
func show(app *fiber.App, targets ...string) {
	for _, target := range targets {
		res, err := app.Test(httptest.NewRequest(http.MethodGet, target, nil), fiber.TestConfig{Timeout: patience})
		if err != nil {
			log.Fatal(err)
		}
		_ = res.Body.Close()
		fmt.Println(target, res.StatusCode)
	}
}
