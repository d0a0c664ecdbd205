package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/gofiber/fiber/v3"

	weirfiber "github.com/weir/weir/fiber"
)

func main() {
	app := fiber.New()
	app.Use(weirfiber.Throttle(1, time.Hour))
	app.Get("/", func(c fiber.Ctx) error { return c.SendStatus(http.StatusOK) })

	for range 2 {
		resp, err := app.Test(httptest.NewRequest(http.MethodGet, "/", nil), fiber.TestConfig{Timeout: time.Minute})
		if err != nil {
			log.Fatal(err)
		}
		resp.Body.Close()
		fmt.Print(resp.StatusCode, " ")
	}
}
