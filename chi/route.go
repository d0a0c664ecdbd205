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
	target := cmp.Or(r.URL.RawPath, r.URL.Path, "/")
	if n := len(rctx.RoutePatterns); n == 0 {
		target = cmp.Or(rctx.RoutePath, target)
	} else if !strings.HasSuffix(rctx.RoutePatterns[n-1], "/*") {
		return rctx.RoutePattern() // no subrouter is still to come
	}

	// Middleware such as GetHead, StripSlashes and CleanPath lets a request
	// reach a route that it does not match as it stands.
	method := cmp.Or(rctx.RouteMethod, r.Method)
	pattern := find(rctx.Routes, method, target)
	if clean := path.Clean(target); pattern == "" && clean != target {
		pattern = find(rctx.Routes, method, clean)
	}
	return (&chi.Context{RoutePatterns: []string{pattern}}).RoutePattern()
}

func find(routes chi.Routes, method, target string) string {
	pattern := routes.Find(chi.NewRouteContext(), method, target)
	if pattern == "" && method == http.MethodHead {
		return routes.Find(chi.NewRouteContext(), http.MethodGet, target)
	}
	return pattern
}
