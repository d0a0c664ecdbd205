package suite

import (
	"io"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echo"
)

type echoRouter struct{ *echo.Echo }

func newEcho() router {
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	return echoRouter{e}
}

func echoCall(c echo.Context) *call {
	return &call{
		w:       c.Response(),
		request: func() weir.Request { return weirecho.Request(c) },
		setUser: func(id string) { weirecho.SetUser(c, id) },
		set:     c.Set,
	}
}

func (echoRouter) throttle(limit int, per time.Duration, opts ...weir.Option) layer {
	return weirecho.Throttle(limit, per, opts...)
}
func (echoRouter) limit(ls ...*weir.Limiter) layer { return weirecho.Limit(ls...) }
func (echoRouter) gate(g *weir.Gate) layer         { return weirecho.Guard(g) }
func (echoRouter) named(reg *weir.Registry, names ...string) layer {
	return weirecho.Named(reg, names...)
}

func (echoRouter) before(fn func(*call)) layer {
	return echo.MiddlewareFunc(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error { fn(echoCall(c)); return next(c) }
	})
}

func (echoRouter) logger(log func(int)) layer {
	return middleware.RequestLoggerWithConfig(middleware.RequestLoggerConfig{
		LogStatus:     true,
		HandleError:   true,
		LogValuesFunc: func(_ echo.Context, v middleware.RequestLoggerValues) error { log(v.Status); return nil },
	})
}

func (echoRouter) recoverer() layer { return middleware.Recover() }
func (echoRouter) cors() layer {
	return middleware.CORSWithConfig(middleware.CORSConfig{AllowOrigins: []string{origin}})
}
func (echoRouter) gzip(minLength int) layer {
	return middleware.GzipWithConfig(middleware.GzipConfig{MinLength: minLength})
}

func (r echoRouter) use(layers ...layer) { r.Use(as[echo.MiddlewareFunc](layers)...) }

func (r echoRouter) handle(pattern string, h handler, layers ...layer) {
	r.Any(colons.Replace(pattern), func(c echo.Context) error { return h(echoCall(c)) }, as[echo.MiddlewareFunc](layers)...)
}

func echoAnswer(c echo.Context, err error, h errorHandler) {
	if status, body := h(err); status != 0 {
		c.Response().Header().Set(handlerHeader, "yes")
		_ = c.JSON(status, body)
		c.Response().Flush()
	}
}

func (r echoRouter) onError(h errorHandler) {
	r.HTTPErrorHandler = func(err error, c echo.Context) { echoAnswer(c, err, h) }
}

func (echoRouter) catch(h errorHandler) layer {
	return echo.MiddlewareFunc(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := next(c); err != nil {
				echoAnswer(c, err, h)
			}
			return nil
		}
	})
}
