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

// Two routes share one budget, and an export costs more of it.
func ExampleLimit() {
	api := weir.MustNew(weir.Window(10, time.Minute))

	r := gin.New()
	r.GET("/search", weirgin.Limit(api), hello)
	r.GET("/export", weirgin.Limit(api.Costing(10)), hello)

	show(r, "/search", "/export", "/search")
	// Output:
	// /search 200
	// /export 429
	// /search 200
}

func ExampleNamed() {
	limits := weir.NewRegistry()
	limits.For("search").Limit(1).Every(time.Minute).MustRegister()

	r := gin.New()
	r.GET("/search", weirgin.Named(limits, "search"), hello)

	show(r, "/search", "/search")
	// Output:
	// /search 200
	// /search 429
}

func ExampleSetUser() {
	sessions := map[string]string{"k3x": "ann", "p9q": "bob"}
	authenticate := func(c *gin.Context) { weirgin.SetUser(c, sessions[c.Query("session")]) }

	r := gin.New()
	r.GET("/", authenticate, weirgin.Throttle(1, time.Minute, weir.ByUser()), hello)

	show(r, "/?session=k3x", "/?session=k3x", "/?session=p9q")
	// Output:
	// /?session=k3x 200
	// /?session=k3x 429
	// /?session=p9q 200
}

// A handler can ask a limiter by itself.
func ExampleRequest() {
	limits := weir.NewRegistry()
	limits.For("resend").Limit(1).Every(time.Hour).MustRegister()

	r := gin.New()
	r.GET("/resend", func(c *gin.Context) {
		if tooMany, _ := limits.TooManyAttempts("resend", weirgin.Request(c)); tooMany {
			c.String(http.StatusTooManyRequests, "We have sent it already.")
		}
	})

	show(r, "/resend", "/resend")
	// Output:
	// /resend 200
	// /resend 429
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
