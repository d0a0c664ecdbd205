package weirgin_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
	weirgin "github.com/weir/weir/gin"
)

func ExampleThrottle() {
	r := gin.New()
	r.Use(weirgin.Throttle(2, time.Minute))
	r.GET("/", hello)

	show(r, "/", "/", "/")
	// Output:
	// / 200
	// / 200
	// / 429
}

func ExampleThrottle_errorHandler() {
	r := gin.New()
	r.Use(func(c *gin.Context) {
		c.Next()
		for _, err := range c.Errors {
			var refused *weir.RefusedError
			if errors.As(err, &refused) {
				c.JSON(http.StatusTooManyRequests, gin.H{"code": refused.Code})
				fmt.Println("answered", refused.Code)
			}
		}
	})
	r.GET("/", weirgin.Throttle(1, time.Minute, weir.WithErrorHandlerBody()), hello)

	show(r, "/", "/")
	// Output:
	// / 200
	// answered RATE_LIMITED
	// / 429
}

func init() { gin.SetMode(gin.TestMode) }

func hello(c *gin.Context) { c.String(http.StatusOK, "hello") }

// show prints the status of each of a series of requests from one address.
func show(h http.Handler, targets ...string) {
	for _, target := range targets {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Println(target, w.Code)
	}
}
