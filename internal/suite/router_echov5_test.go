package suite

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v5"
	"github.com/labstack/echo/v5/middleware"

	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echov5"
)

type echo5Router struct{ *echo.Echo }

func newEcho5() router {
	e := echo.New()
	e.Logger = quiet
	return echo5Router{e}
}

func echo5Call(c *echo.Context) *call {
	return &call{
		w:       c.Response(),
		request: func() weir.Request { return weirecho.Request(c) },
		setUser: func(id string) { weirecho.SetUser(c, id) },
		set:     c.Set,
	}
}

func (echo5Router) throttle(limit int, per time.Duration, opts ...weir.Option) layer {
	return weirecho.Throttle(limit, per, opts...)
}
func (echo5Router) limit(ls ...*weir.Limiter) layer { return weirecho.Limit(ls...) }
func (echo5Router) gate(g *weir.Gate) layer         { return weirecho.Guard(g) }
func (echo5Router) named(reg *weir.Registry, names ...string) layer {
	return weirecho.Named(reg, names...)
}

func (echo5Router) before(fn func(*call)) layer {
	return echo.MiddlewareFunc(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error { fn(echo5Call(c)); return next(c) }
	})
}

func (echo5Router) logger(log func(int)) layer {
	return middleware.RequestLoggerWithConfig(middleware.RequestLoggerConfig{
		LogStatus:     true,
		HandleError:   true,
		LogValuesFunc: func(_ *echo.Context, v middleware.RequestLoggerValues) error { log(v.Status); return nil },
	})
}

func (echo5Router) recoverer() layer { return middleware.Recover() }
func (echo5Router) cors() layer {
	return middleware.CORSWithConfig(middleware.CORSConfig{AllowOrigins: []string{origin}})
}
func (echo5Router) gzip(minLength int) layer {
	return middleware.GzipWithConfig(middleware.GzipConfig{MinLength: minLength})
}

func (r echo5Router) use(layers ...layer) { r.Use(as[echo.MiddlewareFunc](layers)...) }

func (r echo5Router) handle(pattern string, h handler, layers ...layer) {
	r.Any(colons.Replace(pattern), func(c *echo.Context) error { return h(echo5Call(c)) }, as[echo.MiddlewareFunc](layers)...)
}

func echo5Answer(c *echo.Context, err error, h errorHandler) {
	if status, body := h(err); status != 0 {
		c.Response().Header().Set(handlerHeader, "yes")
		_ = c.JSON(status, body)
		_ = http.NewResponseController(c.Response()).Flush()
	}
}

func (r echo5Router) onError(h errorHandler) {
	r.HTTPErrorHandler = func(c *echo.Context, err error) { echo5Answer(c, err, h) }
}

func (echo5Router) catch(h errorHandler) layer {
	return echo.MiddlewareFunc(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error {
			if err := next(c); err != nil {
				echo5Answer(c, err, h)
			}
			return nil
		}
	})
}
