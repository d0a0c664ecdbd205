package main

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"
	echo5 "github.com/labstack/echo/v5"
	echo5middleware "github.com/labstack/echo/v5/middleware"
	ululegin "github.com/ulule/limiter/v3/drivers/middleware/gin"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echo"
	weirecho5 "github.com/weir/weir/echov5"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

// An app is a router with one route, behind the named limiter.
type app struct {
	name    string
	handler http.Handler
}

// apps returns a router bare, behind Weir, and behind its usual limiter.
func apps[M any](q quota, router func(...M) http.Handler, limit func(...*weir.Limiter) M, peer string, usual M) []app {
	return []app{
		{noLimiter, router()},
		{weirBucket, router(limit(weir.MustNew(q.bucket(), quiet)))},
		{weirWindow, router(limit(weir.MustNew(q.window(), quiet)))},
		{peer, router(usual)},
	}
}

var routers = []struct {
	name, note string
	apps       func(quota) []app
}{
	{"ServeMux", "", func(q quota) []app {
		return apps(q, newServeMux, weirhttp.Limit, "ulule/limiter", newUlule(q).wrap)
	}},
	{"chi", "", func(q quota) []app {
		return apps(q, newChi, weirchi.Limit, "httprate", newHTTPRate(q).wrap)
	}},
	{"Gin", "", func(q quota) []app {
		return apps(q, newGin, weirgin.Limit, "ulule/limiter", ululegin.NewMiddleware(ululeInMemory(q)))
	}},
	{"Echo v4", "Echo v4's limiter writes no quota headers and no Retry-After.", func(q quota) []app {
		return apps(q, newEcho, weirecho.Limit, "Echo's limiter", echomiddleware.RateLimiter(echoStore(q)))
	}},
	{"Echo v5", "Echo v5's limiter writes two quota headers, where Weir writes three.", func(q quota) []app {
		store := echo5middleware.NewRateLimiterMemoryStoreWithConfig(
			echo5middleware.RateLimiterMemoryStoreConfig{Rate: q.perSecond(), Burst: q.limit})
		return apps(q, newEcho5, weirecho5.Limit, "Echo's limiter", echo5middleware.RateLimiter(store))
	}},
}

func (b *bench) routers() error {
	gin.SetMode(gin.ReleaseMode)
	for _, router := range routers {
		for _, o := range []outcome{allAllowed, allRefused} {
			var jobs []job
			for _, a := range router.apps(o.quota) {
				if !b.includes(a.name) || a.name == noLimiter && o == allRefused {
					continue
				}
				j, _, err := o.job(a.name, a.handler, apiClient)
				if err != nil {
					return err
				}
				jobs = append(jobs, j)
			}
			results, err := b.race(jobs, load{manyClients, 1, b.turn})
			if err != nil {
				return err
			}
			var f floor
			if router.name == "Gin" && o == allRefused {
				f = floor{bucket: 1.5, window: 1.5}
			}
			b.printRace(router.name+", "+o.name, router.note, results, f)
		}
	}
	return nil
}

func newServeMux(use ...func(http.Handler) http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+path, okHandler)
	var h http.Handler = mux
	for _, wrap := range use {
		h = wrap(h)
	}
	return h
}

func newChi(use ...func(http.Handler) http.Handler) http.Handler {
	r := chi.NewRouter()
	r.Use(use...)
	r.Get(path, okHandler)
	return r
}

func newGin(use ...gin.HandlerFunc) http.Handler {
	r := gin.New()
	r.Use(use...)
	r.GET(path, func(c *gin.Context) { c.String(http.StatusOK, "ok") })
	return r
}

func newEcho(use ...echo.MiddlewareFunc) http.Handler {
	e := echo.New()
	e.Use(use...)
	e.GET(path, func(c echo.Context) error { return c.String(http.StatusOK, "ok") })
	return e
}

func newEcho5(use ...echo5.MiddlewareFunc) http.Handler {
	e := echo5.New()
	e.Use(use...)
	e.GET(path, func(c *echo5.Context) error { return c.String(http.StatusOK, "ok") })
	return e
}
