package suite

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func (a *app) perRoute() *weir.Limiter { return a.perMinute(1, weir.WithPerRoute()) }

func TestPerRoute(t *testing.T) {
	check := func(a *app) {
		a.Helper()
		a.expect("200", "/users/1")
		a.expect("429", "/users/2?x")
		a.expect("429", "/users/a%20b", method(http.MethodHead))
		a.expect("200 429", "/users/1", method(http.MethodPost))
		a.expect("200 429", "/posts/1")
		a.expect("200", "/users/1", elsewhere)
	}
	rule(t, "at the root, a budget is a method and a pattern, and HEAD is GET", func(a *app) {
		a.use(a.limit(a.perRoute()))
		a.handle("/users/{id}", a.ok)
		a.handle("/posts/{id}", a.ok)
		check(a)
	})
	rule(t, "on each route, likewise", func(a *app) {
		limit := a.limit(a.perRoute())
		a.handle("/users/{id}", a.ok, limit)
		a.handle("/posts/{id}", a.ok, limit)
		check(a)
	})
	rule(t, "unmatched requests share one budget", func(a *app) {
		a.guard(a.perRoute())
		a.expect("404", "/a")
		a.expect("429", "/b")
		a.expect("429", "/c/d", method(http.MethodPost))
		a.expect("200", "/")
	})
	ruleFor(t, onNetHTTP, "made-up methods share one budget", func(a *app) { // Fiber runs no middleware for them
		a.guard(a.perRoute())
		a.get("/", method("FOO"))
		for i := range 20 {
			a.expect("429", "/", method(fmt.Sprint("BAR", i)))
		}
		a.expect("200", "/")
	})
	rule(t, "a handler's Request reaches the budget that root middleware charged", func(a *app) {
		l := a.perRoute()
		a.use(a.limit(l))
		a.handle("/users/{id}", func(c *call) error { return l.Actor(c.request()).Reset(a.Context()) })
		a.expect("200 200 200", "/users/1")
	})
	ruleFor(t, "nethttp chi echo echov5", "a limiter that cannot see routes is a finding", func(a *app) {
		blind, sighted := a.perMinute(1000, weir.WithPerRoute()), a.perMinute(1000, weir.WithPerRoute())
		a.guard(sighted)
		switch r := a.router.(type) {
		case echoRouter:
			r.Pre(a.limit(blind).(echo.MiddlewareFunc))
		case echo5Router:
			r.Pre(a.limit(blind).(echo5.MiddlewareFunc))
		default:
			a.serveWith(wrap(r, []layer{a.limit(blind)}))
		}
		a.equal("passed", a.passes(100, func(int) edit { return elsewhere }), 100)
		a.findings(blind, "route-unknown")
		a.findings(sighted)
	})
}

// serveWith sends later requests to h.
func (a *app) serveWith(h http.Handler) { a.router = &httpRouter{Handler: h} }

func TestServeMux(t *testing.T) {
	ruleFor(t, "nethttp", "Routes finds the pattern from outside other middleware", func(a *app) {
		routes := weirhttp.Routes(a.router.(*httpRouter).mux)
		a.use(routes.Limit(a.perRoute()), a.auth())
		a.handle("GET /users/{id}", a.ok)
		a.handle("GET /posts/{id}", a.ok)
		a.expect("200", "/users/1")
		a.expect("429", "/users/2")
		a.expect("200 429", "/posts/1")
	})
	ruleFor(t, "nethttp", "a redirect's raw path is never a route", func(a *app) {
		a.use(a.limit(a.perRoute()))
		a.handle("/users/{id}/", a.ok)
		a.get("/users/1", method(http.MethodConnect))
		a.expect("429", "/users/2", method(http.MethodConnect))
		a.expect("429", "/users/3")
		a.expect("429", "/x/../users/4/")
		a.expect("200", "/users/1/")
	})
}

func TestChiRoutes(t *testing.T) {
	show := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, weirchi.Request(r).Route()) })

	for _, place := range []string{"root", "mount", "subrouter", "nested subrouter", "route"} {
		ruleFor(t, "chi", "a limiter on a "+place+" sees the whole pattern", func(a *app) {
			var seen string
			l := a.perMinute(1, weir.WithPerRoute(), weir.WithCost(func(r weir.Request) int { seen = r.Route(); return 1 }))
			at := func(here string) chi.Middlewares {
				if here != place {
					return nil
				}
				return chi.Chain(weirchi.Limit(l))
			}
			org := chi.NewRouter()
			org.Use(at("subrouter")...)
			org.Route("/users", func(users chi.Router) {
				users.Use(at("nested subrouter")...)
				for _, pattern := range []string{"/", "/{id:[0-9]+}", "/{id:[0-9]+}/files/*"} {
					users.With(at("route")...).Get(pattern, show)
				}
			})
			root := a.router.(chiRouter)
			root.Use(at("root")...)
			root.With(at("mount")...).Mount("/orgs/{org}", org)

			for _, c := range []struct{ pattern, first, second string }{
				{"/orgs/{org}/users", "/orgs/a/users", "/orgs/b/users/"},
				{"/orgs/{org}/users/{id:[0-9]+}", "/orgs/a/users/1", "/orgs/b%2Fc/users/2"},
				{"/orgs/{org}/users/{id:[0-9]+}/files/*", "/orgs/a/users/1/files/x", "/orgs/b/users/2/files/y/z"},
			} {
				a.expect("200", c.first).says(c.pattern)
				a.equal("route", seen, c.pattern)
				a.expect("429", c.second)
			}
		})
	}
	for _, c := range []struct {
		name    string
		rewrite httpLayer
		target  string
		method  string
	}{
		{"StripSlashes", middleware.StripSlashes, "/api/users/2/", http.MethodGet},
		{"CleanPath", middleware.CleanPath, "/api//x/../users/2", http.MethodGet},
		{"GetHead", middleware.GetHead, "/api/users/2", http.MethodHead},
	} {
		for order, name := range []string{"before", "after"} {
			ruleFor(t, "chi", c.name+" "+name+" the limiter earns no second budget", func(a *app) {
				layers := []layer{c.rewrite, a.limit(a.perRoute())}
				a.use(layers[order], layers[1-order])
				a.router.(chiRouter).Route("/api", func(r chi.Router) { r.Get("/users/{id}", show) })
				a.expect("200", c.target, method(c.method))
				a.expect("429", "/api/users/1")
			})
		}
	}
	for _, place := range []string{"the root", "a subrouter", "a group"} {
		ruleFor(t, "chi", "after URLFormat, a limiter on "+place+" sees the route", func(a *app) {
			root, limit := a.router.(chiRouter), weirchi.Limit(a.perRoute())
			if root.Use(middleware.URLFormat); place == "the root" {
				root.Use(limit)
			}
			root.Route("/api", func(r chi.Router) {
				if place == "a subrouter" {
					r.Use(limit, middleware.NoCache)
				}
				r.Group(func(r chi.Router) {
					if place == "a group" {
						r.Use(limit)
					}
					r.Get("/users", show)
				})
			})
			a.expect("200", "/api/users.json")
			a.expect("429", "/api/users")
		})
	}
	hide := func(next http.Handler) http.Handler { return http.HandlerFunc(next.ServeHTTP) }
	for _, place := range []string{"in a group", "around it"} {
		ruleFor(t, "chi", "a wrapped router has a budget for each route, with the limiter "+place, func(a *app) {
			limit, api, root := weirchi.Limit(a.perRoute()), chi.NewRouter(), a.router.(chiRouter).Mux
			routes, mounted := chi.Router(api), hide(api)
			switch place {
			case "in a group":
				routes = api.With(limit)
			case "around it":
				mounted = limit(api)
			}
			root.Mount("/orgs/{org}", mounted)
			patterns := map[string]string{"/users/{id}": "/users/1", "/posts/{id}": "/posts/1", "/files/*": "/files/x/y", "/images/*": "/images/x"}
			for pattern := range patterns {
				routes.Get(pattern, show)
			}
			for pattern, path := range patterns {
				a.expect("200", "/orgs/a"+path).says("/orgs/{org}" + pattern)
				a.expect("429", "/orgs/b"+path+"2")
			}
		})
	}
	ruleFor(t, "chi", "RealIP in front is a finding", func(a *app) {
		l := a.guard(a.perMinute(1), middleware.RealIP) //nolint:staticcheck // the mistake under test
		a.expect("200", "/", xff("203.0.113.1"))
		a.findings(l, "address-rewritten")
	})
}
