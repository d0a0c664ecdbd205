package suite

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

var zipped = header("Accept-Encoding", "gzip")

// alwaysWrites is the error handler that forgets to check for a response.
func alwaysWrites(error) (int, string) {
	return http.StatusInternalServerError, strings.Repeat("oops ", 1000)
}

func TestErrorPath(t *testing.T) {
	ruleFor(t, "gin echo echov5", "a refusal travels the error path as a RefusedError", func(a *app) {
		var seen error
		a.router.(errorRouter).onError(func(err error) (int, string) { seen = err; return 0, "" })
		a.guard(a.perMinute(1, weir.WithName("api")))
		a.expect("200 429", "/").says(refusalJSON(60))
		refused, ok := errors.AsType[*weir.RefusedError](seen)
		if !ok || !errors.Is(seen, weir.ErrRateLimited) {
			a.Fatalf("the error handler got %#v", seen)
		}
		a.equal("error", fmt.Sprintln(refused.Code, refused.Limiter, refused.Decision.RetryAfter), "RATE_LIMITED api 1m0s\n")
		switch a.router.(type) {
		case echoRouter:
			a.equal("Echo's status", seen.(*echo.HTTPError).Code, 429) //nolint:errorlint // Echo does not unwrap
		case echo5Router:
			a.equal("Echo's status", echo5.StatusCode(seen), 429)
		}
	})
	errorRule(t, "WithErrorHandlerBody leaves the body to the error handler", func(a *app, r errorRouter) {
		r.onError(func(err error) (int, string) {
			_, refused := errors.AsType[*weir.RefusedError](err)
			a.equal("is a RefusedError", refused, true)
			return http.StatusTooManyRequests, "mine"
		})
		a.guard(a.perMinute(1, weir.WithErrorHandlerBody()))
		a.listen()
		res := a.expect("200 429", "/").quota(1, 0).waits(60).has(handlerHeader, "yes")
		a.equal("body", strings.TrimSpace(res.body), `"mine"`)
	})
	rule(t, "WithErrorHandlerBody is a 429 under the router's defaults, with gzip too", func(a *app) {
		a.guard(a.perMinute(1, weir.WithErrorHandlerBody()), a.gzip(0))
		a.listen()
		a.expect("200 429", "/").waits(60)
		a.expect("429", "/", zipped).waits(60)
	})
	ruleFor(t, "nethttp chi", "with no error path, WithErrorHandlerBody keeps the usual body", func(a *app) {
		a.guard(a.perMinute(1, weir.WithErrorHandlerBody()))
		a.expect("200 429", "/").says(refusalJSON(60))
	})
	errorRule(t, "a handler's own error passes through untouched", func(a *app, r errorRouter) {
		r.onError(func(err error) (int, string) {
			a.equal("is the handler's", errors.Is(err, errBadPassword), true)
			return http.StatusTeapot, "mine"
		})
		a.handle("/", func(*call) error { return errBadPassword }, a.limit(a.perMinute(2)))
		a.expect("418", "/").quota(2, 1)
	})
	ruleFor(t, "gin echo echov5", "a gateway's node sends its own body, and its error", func(a *app) {
		var seen error
		a.router.(errorRouter).onError(func(err error) (int, string) { seen = err; return alwaysWrites(err) })
		node, _ := weirconfig.NewNode(map[string]any{"requests_per_second": 0.001})
		a.guard(node)
		a.expect("200 429", "/").noQuota().says(`{"error":"rate_limited","message":"Too many requests"}`)
		a.equal("is ErrRateLimited", errors.Is(seen, weir.ErrRateLimited), true)
	})
	ruleFor(t, "echo", "the context still reports the refusal after c.JSON", func(a *app) {
		a.router.(echoRouter).HTTPErrorHandler = func(_ error, c echo.Context) {
			_ = c.JSON(http.StatusInternalServerError, "oops")
			a.equal("status", c.Response().Status, 429)
			a.equal("size", int(c.Response().Size), len(refusalJSON(60)))
		}
		a.guard(a.perMinute(1))
		a.expect("200 429", "/")
	})
	ruleFor(t, "echov5", "a HEAD that Echo answers by itself is refused too", func(a *app) {
		e := echo5.NewWithConfig(echo5.Config{Logger: quiet, Router: echo5.NewRouter(echo5.RouterConfig{AutoHandleHEAD: true})})
		e.GET("/", func(*echo5.Context) error { return nil }, a.limit(a.perMinute(1)).(echo5.MiddlewareFunc))
		a.serveWith(e)
		a.expect("200 429", "/", method(http.MethodHead)).waits(60).says("")
	})
	ruleFor(t, "echov5", "behind a writer that cannot be unwrapped, the client gets one body", func(a *app) {
		a.router.(errorRouter).onError(alwaysWrites)
		a.guard(a.perMinute(1), echo5.MiddlewareFunc(func(next echo5.HandlerFunc) echo5.HandlerFunc {
			return func(c *echo5.Context) error {
				c.SetResponse(struct{ http.ResponseWriter }{c.Response()})
				return next(c)
			}
		}))
		a.expect("200 429", "/").says(refusalJSON(60)).has(handlerHeader)
	})
	ruleFor(t, "gin", "a later WriteString is dropped too", func(a *app) {
		a.guard(a.perMinute(1), gin.HandlerFunc(func(c *gin.Context) {
			c.Next()
			_, _ = c.Writer.WriteString("!")
		}))
		a.expect("200", "/").says("ok!")
		a.expect("429", "/").says(refusalJSON(60))
	})
	ruleFor(t, "echo echov5", "behind wrapped net/http middleware, the client gets one body", func(a *app) {
		a.router.(errorRouter).onError(alwaysWrites)
		compress := plain{}.gzip(0).(httpLayer)
		wrapped := layer(echo.WrapMiddleware(compress))
		if _, v5 := a.router.(echo5Router); v5 {
			wrapped = echo5.WrapMiddleware(compress)
		}
		a.guard(a.perMinute(1), wrapped)
		a.listen()
		a.expect("200 429", "/", zipped).says(refusalJSON(60))
		a.expect("429", "/").says(refusalJSON(60))
	})
}

func TestOneBody(t *testing.T) {
	long := strings.Repeat("slow down ", 1000)
	bodies := []struct {
		name, method, want string
		opt                weir.Option
	}{
		{"our body", http.MethodGet, refusalJSON(60), weir.ByIP()},
		{"HEAD", http.MethodHead, "", weir.ByIP()},
		{"an empty responder", http.MethodGet, "", weir.WithResponder(func(http.ResponseWriter, weir.Request, weir.Decision) {})},
		{"a long responder", http.MethodGet, long, weir.WithResponder(func(w http.ResponseWriter, _ weir.Request, _ weir.Decision) {
			_, _ = fmt.Fprint(w, long)
		})},
	}
	// Layers are listed from the outside in. The error handler is also the router's own.
	for _, chain := range []string{
		"", "log", "log catch",
		"log gzip:0", "gzip:0 log", "log catch gzip:0", "log gzip:0 catch",
		"log gzip:1024", "gzip:1024 log", "log catch gzip:1024", "log gzip:1024 catch",
		"log gzip:0 count", "log gzip:1024 count", "log count gzip:0", "log count gzip:1024",
	} {
		if testing.Short() && chain != "log gzip:0 catch" {
			continue
		}
		for _, body := range bodies {
			rule(t, fmt.Sprintf("behind [%s] and an error handler that always writes, the client gets only %s", chain, body.name), func(a *app) {
				logged := make(chan int, 1)
				a.guard(a.perMinute(1, body.opt), a.chain(chain, logged)...)
				request := func(status int, edits ...edit) reply {
					a.Helper()
					r := a.expect(fmt.Sprint(status), "/", append(edits, zipped)...).has(handlerHeader)
					if strings.Contains(chain, "log") {
						a.equal("logged status", receive(a, logged), status)
					}
					return r
				}
				for round := range 4 { // so that pooled contexts are used again
					// A recorder goes first: it shows bytes past Content-Length, which a server
					// drops. Not for HEAD, where chi's Compress writes an empty stream of its own.
					if a.client == nil && (round == 2 || body.method == http.MethodHead) {
						a.listen()
					}
					request(200).says("ok").has("Retry-After")
					request(429, method(body.method)).says(body.want).waits(60)
					a.clock.Advance(time.Minute)
				}
			})
		}
	}
}

// chain sets an error handler that always writes, and returns the named layers.
func (a *app) chain(names string, logged chan<- int) (layers []layer) {
	r, hasErrors := a.router.(errorRouter)
	if hasErrors {
		r.onError(alwaysWrites)
	}
	for name := range strings.FieldsSeq(names) {
		switch name {
		case "log":
			layers = append(layers, a.logger(func(status int) { logged <- status }))
		case "gzip:0":
			layers = append(layers, a.gzip(0))
		case "gzip:1024":
			layers = append(layers, a.gzip(1024))
		case "count":
			layers = append(layers, a.limit(a.perMinute(5, failures)))
		case "catch":
			if hasErrors {
				layers = append(layers, r.catch(alwaysWrites))
			}
		default:
			a.Fatalf("no layer is named %q", name)
		}
	}
	return layers
}
