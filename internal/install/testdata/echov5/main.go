package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/labstack/echo/v5"

	weirecho "github.com/weir/weir/echov5"
)

func main() {
	e := echo.New()
	e.Use(weirecho.Throttle(1, time.Hour))
	e.GET("/", func(c *echo.Context) error { return c.NoContent(http.StatusOK) })

	server := httptest.NewServer(e)
	defer server.Close()
	for range 2 {
		resp, err := server.Client().Get(server.URL)
		if err != nil {
			log.Fatal(err)
		}
		resp.Body.Close()
		fmt.Print(resp.StatusCode, " ")
	}
}
