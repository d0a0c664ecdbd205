package suite

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"
	echo4 "github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	weirecho4 "github.com/weir/weir/echo"
	weirecho5 "github.com/weir/weir/echov5"
	weirgin "github.com/weir/weir/gin"
)

// Each router has an error handler that reports its error and then writes a body of its own.
var errorPaths = map[string]func(node *weir.Limiter, report func(error)) http.Handler{
	"gin": func(node *weir.Limiter, report func(error)) http.Handler {
		r := gin.New()
		r.Use(func(c *gin.Context) {
			if c.Next(); len(c.Errors) > 0 {
				report(c.Errors.Last())
				c.String(http.StatusInternalServerError, "oops")
			}
		})
		r.GET("/", weirgin.Limit(node), func(c *gin.Context) { c.Status(http.StatusNoContent) })
		return r
	},
	"echo v4": func(node *weir.Limiter, report func(error)) http.Handler {
		e := echo4.New()
		e.HTTPErrorHandler = func(err error, c echo4.Context) {
			report(err)
			_ = c.String(http.StatusInternalServerError, "oops")
		}
		e.GET("/", func(c echo4.Context) error { return c.NoContent(http.StatusNoContent) }, weirecho4.Limit(node))
		return e
	},
	"echo v5": func(node *weir.Limiter, report func(error)) http.Handler {
		e := echo5.New()
		e.HTTPErrorHandler = func(c *echo5.Context, err error) {
			report(err)
			_ = c.String(http.StatusInternalServerError, "oops")
		}
		e.GET("/", func(c *echo5.Context) error { return c.NoContent(http.StatusNoContent) }, weirecho5.Limit(node))
		return e
	},
}

func TestNodeOnTheErrorPath(t *testing.T) {
	for name, router := range errorPaths {
		t.Run(name, func(t *testing.T) {
			node, _ := weirconfig.NewNode(map[string]any{"requests_per_second": 0.001})
			var seen error
			h := router(node, func(err error) { seen = err })
			get := func() *httptest.ResponseRecorder {
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
				r.Header.Set("Accept", "text/html")
				h.ServeHTTP(w, r)
				return w
			}

			if w := get(); w.Code != http.StatusNoContent || len(w.Header()) > 0 || seen != nil {
				t.Errorf("an allowed request got %d %v, and the error %v", w.Code, w.Header(), seen)
			}
			w := get()
			const want = `429 [application/json] [1] {"error":"rate_limited","message":"Too many requests"}`
			if got := fmt.Sprint(w.Code, w.Header()["Content-Type"], w.Header()["Retry-After"], w.Body); got != want {
				t.Errorf("the refusal is %s, want %s", got, want)
			}
			if refused := new(weir.RefusedError); !errors.As(seen, &refused) || refused.Code != "RATE_LIMITED" {
				t.Errorf("the error handler saw %#v", seen)
			}
		})
	}
}
