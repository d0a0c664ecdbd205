package weirchi

import (
	"cmp"
	"net/http"
	"path"
	"strings"

	"github.com/go-chi/chi/v5"
)

// route returns the pattern that r matches, even before chi has routed it.
func route(r *http.Request) string {
	rctx := chi.RouteContext(r.Context())
	if rctx == nil || rctx.Routes == nil {
		return ""
	}
	method, n := cmp.Or(rctx.RouteMethod, r.Method), len(rctx.RoutePatterns)
	if n == 0 {
		return join(find(rctx.Routes, method, cmp.Or(rctx.RoutePath, wholePath(r))))
	}
	soFar := rctx.RoutePattern()
	if !strings.HasSuffix(rctx.RoutePatterns[n-1], "/*") {
		return soFar // no subrouter is still to come
	}
	pattern := join(find(rctx.Routes, method, wholePath(r)))
	if pattern != "" && !strings.HasPrefix(pattern, strings.TrimSuffix(soFar, "/*")) {
		return soFar // chi has gone further than the root can see
	}
	return pattern
}

func wholePath(r *http.Request) string { return cmp.Or(r.URL.RawPath, r.URL.Path, "/") }

// join spells the patterns of nested routers as chi does.
func join(patterns ...string) string { return (&chi.Context{RoutePatterns: patterns}).RoutePattern() }

// find allows for middleware such as GetHead, StripSlashes and CleanPath, which
// lets a request reach a route that it does not match as it stands.
func find(routes chi.Routes, method, target string) string {
	pattern := match(routes, method, target)
	if clean := path.Clean(target); pattern == "" && clean != target {
		return match(routes, method, clean)
	}
	return pattern
}

func match(routes chi.Routes, method, target string) string {
	pattern := routes.Find(chi.NewRouteContext(), method, target)
	if pattern == "" && method == http.MethodHead {
		return routes.Find(chi.NewRouteContext(), http.MethodGet, target)
	}
	return pattern
}
