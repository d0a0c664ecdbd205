package weirecho_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/labstack/echo/v5"

	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echov5"
)

func ExampleThrottle() {
	e := echo.New()
	e.Use(weirecho.Throttle(2, time.Minute))
	e.GET("/", hello)

	show(e, "/", "/", "/")
	// Output:
	// / 200
	// / 200
	// / 429
}

func ExampleThrottle_errorHandler() {
	e := echo.New()
	e.HTTPErrorHandler = func(c *echo.Context, err error) {
		var refused *weir.RefusedError
		if !errors.As(err, &refused) {
			echo.DefaultHTTPErrorHandler(false)(c, err)
			return
		}
		_ = c.JSON(http.StatusTooManyRequests, map[string]string{"code": refused.Code})
		fmt.Println("answered", refused.Code)
	}
	e.GET("/", hello, weirecho.Throttle(1, time.Minute, weir.WithErrorHandlerBody()))

	show(e, "/", "/")
	// Output:
	// / 200
	// answered RATE_LIMITED
	// / 429
}

func hello(c *echo.Context) error { return c.String(http.StatusOK, "hello") }

// show prints the status of each of a series of requests from one address.
func show(h http.Handler, targets ...string) {
	for _, target := range targets {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Println(target, w.Code)
	}
}
