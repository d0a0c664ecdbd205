package suite

import (
	"errors"
	"net/http"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	echo5 "github.com/labstack/echo/v5"
	middleware5 "github.com/labstack/echo/v5/middleware"

	weir "github.com/weir/weir/core"
)

func TestRefusalsUnderTimeouts(t *testing.T) {
	const refusal = `{"error":"rate_limited","message":"Too Many Requests","retry_after":60}`
	standard := func(next http.Handler) http.Handler { return http.TimeoutHandler(next, patience, "") }
	buffering := middleware.TimeoutWithConfig(middleware.TimeoutConfig{Timeout: patience}) //nolint:staticcheck // programs still use it
	check := func(a *app) {
		a.Helper()
		a.listen()
		last := a.expect("200 429", "/", header("Accept-Encoding", "gzip"))
		last.says(refusal)
		a.equal("Retry-After", last.res.Header.Get("Retry-After"), "60")
	}

	rule(t, "a TimeoutHandler around the router keeps the refusal", func(a *app) {
		a.guard(a.perMinute(1))
		a.serveWith(standard(a.router))
		check(a)
	})
	ruleFor(t, "gin echo echov5", "and outer middleware still gets its error", func(a *app) {
		r, caught := a.router.(errorRouter), make(chan error, 1)
		a.guard(a.perMinute(1), r.catch(func(err error) (int, string) { caught <- err; return 0, "" }))
		a.serveWith(standard(a.router))
		check(a)
		a.equal("errors caught", len(caught), 1)
	})
	for _, c := range []struct {
		router, name string
		layers       []layer
	}{
		{"echo", "Timeout", []layer{buffering}},
		{"echo", "Timeout and Gzip", []layer{buffering, middleware.Gzip()}},
		{"echo", "Gzip and Timeout", []layer{middleware.Gzip(), buffering}},
		{"echo", "ContextTimeout", []layer{middleware.ContextTimeout(patience)}},
		{"echo", "a wrapped TimeoutHandler", []layer{echo.WrapMiddleware(standard)}},
		{"echov5", "ContextTimeout", []layer{middleware5.ContextTimeout(patience)}},
		{"echov5", "a wrapped TimeoutHandler", []layer{echo5.WrapMiddleware(standard)}},
	} {
		ruleFor(t, c.router, "the refusal passes "+c.name, func(a *app) {
			a.guard(a.perMinute(1), c.layers...)
			check(a)
		})
		ruleFor(t, c.router, "the error handler's body passes "+c.name, func(a *app) {
			a.guard(a.perMinute(1, weir.WithErrorHandlerBody()), c.layers...)
			a.listen()
			a.expect("200 429", "/").says(`{"message":"Too Many Requests"}` + "\n")
		})
	}
	for body, opt := range map[string]weir.Option{refusal: weir.ByIP(), `"ours"` + "\n": weir.WithErrorHandlerBody()} {
		ruleFor(t, "echo", "under Timeout the error handler hears of it once", func(a *app) {
			heard := make(chan bool, 2)
			a.router.(errorRouter).onError(func(err error) (int, string) {
				heard <- errors.Is(err, weir.ErrRateLimited)
				return http.StatusTooManyRequests, "ours"
			})
			a.guard(a.perMinute(1, opt), buffering)
			a.expect("200 429", "/").says(body)
			a.equal("heard once", len(heard) == 1 && <-heard, true)
		})
	}
}
