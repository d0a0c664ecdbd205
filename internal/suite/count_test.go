package suite

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v3"
	"github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	weir "github.com/weir/weir/core"
)

var failures = weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized })

// answer sends the status that the query names.
func answer(c *call) error {
	status, _ := strconv.Atoi(c.request().URL.RawQuery)
	c.w.WriteHeader(status)
	_, err := io.WriteString(c.w, "done")
	return err
}

func TestCountOnly(t *testing.T) {
	rule(t, "only the chosen statuses count", func(a *app) {
		a.handle("/", answer, a.limit(a.perMinute(2, failures)))
		a.expect("200 200 200", "/?200")
		a.expect("500 500 500", "/?500")
		a.expect("401 401 429", "/?401")
		a.expect("429", "/?200")
	})
	for _, minLength := range []int{0, 1024} {
		rule(t, "a status counts behind gzip from "+strconv.Itoa(minLength)+" bytes, outside or inside", func(a *app) {
			a.handle("/outside", answer, a.gzip(minLength), a.limit(a.perMinute(2, failures)))
			a.handle("/inside", answer, a.limit(a.perMinute(2, failures)), a.gzip(minLength))
			a.listen()
			for _, path := range []string{"/outside", "/inside"} {
				a.expect("200 200 200", path+"?200", zipped).says("done")
				a.expect("401 401 429", path+"?401", zipped)
			}
		})
	}
	rule(t, "a handler that sets no status has answered 200", func(a *app) {
		successes := weir.WithCountOnly(func(status int) bool { return status == http.StatusOK })
		silent := func(*call) error { return nil }
		a.handle("/refunded", silent, a.limit(a.perMinute(1, failures)))
		a.handle("/counted", silent, a.limit(a.perMinute(1, successes)))
		a.expect("200 200", "/refunded")
		a.expect("200 429", "/counted")
	})
	for name, send := range map[string]func(http.ResponseWriter){
		"a write": func(w http.ResponseWriter) { _, _ = io.WriteString(w, "ok") },
		"a copy":  func(w http.ResponseWriter) { _, _ = io.Copy(w, io.LimitReader(strings.NewReader("ok"), 2)) },
	} {
		ruleFor(t, onNetHTTP, "a status set after "+name+" is not the one sent", func(a *app) {
			a.handle("/", func(c *call) error {
				send(c.w)
				c.w.WriteHeader(http.StatusUnauthorized)
				return nil
			}, a.limit(a.perMinute(1, failures)))
			a.listen()
			a.expect("200 200", "/")
		})
	}
	ruleFor(t, "nethttp chi gin echov5", "early hints are not the final status", func(a *app) { // Echo v4 cannot send them
		a.handle("/", func(c *call) error {
			c.w.WriteHeader(http.StatusEarlyHints)
			return answer(c)
		}, a.limit(a.perMinute(1, failures)))
		a.listen()
		a.expect("401 429", "/?401")
	})
	rule(t, "a panic counts, and still reaches the recoverer", func(a *app) {
		a.use(a.recoverer(), a.limit(a.perMinute(2, failures)))
		a.handle("/", func(*call) error { panic("boom") })
		a.expect("500 500 429", "/")
	})
	rule(t, "5 of 100 parallel bad logins get through, though the 401 comes from a central handler", func(a *app) {
		if r, ok := a.router.(errorRouter); ok {
			r.onError(func(error) (int, string) { return http.StatusUnauthorized, "who?" })
		}
		crowd := newCrowd(100)
		a.handle("/", crowd.hold(func(*call) error { return errBadPassword }), a.limit(a.perMinute(5, failures)))
		a.equal("statuses", crowd.rush(a, "/"), map[int]int{401: 5, 429: 95})
		a.expect("429", "/")
	})
	ruleFor(t, "gin echo echov5", "an error after a response does not hide its status", func(a *app) {
		a.handle("/", func(c *call) error { _ = answer(c); return errBadPassword }, a.limit(a.perMinute(1, failures)))
		a.expect("200 200", "/?200")
		a.expect("401 429", "/?401")
	})
	ruleFor(t, "echo echov5", "Echo's own errors count by their status", func(a *app) {
		a.handle("/", func(c *call) error {
			status, _ := strconv.Atoi(c.request().URL.RawQuery)
			if _, v5 := a.router.(echo5Router); v5 {
				return echo5.NewHTTPError(status, "")
			}
			return echo.NewHTTPError(status)
		}, a.limit(a.perMinute(1, failures)))
		a.expect("400 400", "/?400")
		a.expect("401 429", "/?401")
	})
	ruleFor(t, "fiber", "Fiber's own errors count by their status, even wrapped or after a response", func(a *app) {
		a.handle("/", func(c *call) error {
			status, _ := strconv.Atoi(c.request().URL.RawQuery)
			_ = a.ok(c)
			return fmt.Errorf("login: %w", fiber.NewError(status))
		}, a.limit(a.perMinute(1, failures)))
		a.expect("400 400", "/?400")
		a.expect("401 429", "/?401")
	})
	ruleFor(t, "echo", "an error inside an error counts by the status that Echo sends", func(a *app) {
		a.handle("/", func(*call) error {
			return echo.NewHTTPError(http.StatusBadRequest).SetInternal(echo.ErrUnauthorized)
		}, a.limit(a.perMinute(1, failures)))
		a.expect("401 429", "/")
	})
	rule(t, "an inner limiter's refusal is not a failure", func(a *app) {
		a.use(a.gzip(1024), a.limit(a.perMinute(2, failures)))
		a.handle("/tight", a.ok, a.limit(a.perMinute(1)))
		a.handle("/", answer)
		a.expect("200 429 429 429", "/tight", zipped)
		a.expect("401 401 429", "/?401")
	})
	rule(t, "in one Limit, only the count-only limiter is refunded", func(a *app) {
		a.handle("/", answer, a.limit(a.perMinute(1, failures), a.perMinute(3)))
		a.expect("200 200 200 429", "/?200").quota(3, 0)
	})
}
