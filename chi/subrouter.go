package weirchi

import (
	"cmp"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-chi/chi/v5"
)

// A place is where one middleware stands. In front of a subrouter it asks that router
// for the route, since the root may not see it, or may not know how its path was rewritten.
type place struct {
	search sync.Once
	router atomic.Pointer[chi.Routes] // the one that routes next; nil if none is known
}

func placeBefore(next http.Handler) *place {
	p := new(place)
	if router, ok := next.(chi.Routes); ok {
		p.search.Do(func() { p.router.Store(&router) })
	}
	return p
}

func (p *place) route(r *http.Request) string {
	rctx := chi.RouteContext(r.Context())
	if rctx == nil {
		return ""
	}
	if pastMount(rctx) {
		p.search.Do(func() { p.findRouter(rctx) })
	}
	router := p.router.Load()
	if router == nil {
		return route(r)
	}
	pattern := find(*router, cmp.Or(rctx.RouteMethod, r.Method), cmp.Or(rctx.RoutePath, wholePath(r)))
	if pattern == "" {
		return ""
	}
	return join(append(slices.Clip(rctx.RoutePatterns), pattern)...)
}

// pastMount reports whether Mount has surely moved the last wildcard's value to RoutePath.
// A wildcard that is empty for another reason follows a path that ends in a slash.
func pastMount(rctx *chi.Context) bool {
	n := len(rctx.RoutePatterns)
	return rctx.Routes != nil && n > 0 && strings.HasSuffix(rctx.RoutePatterns[n-1], "/*") && rctx.URLParam("*") == "" &&
		rctx.RoutePath != "" && !strings.HasSuffix(rctx.RoutePath, "/")
}

// findRouter follows the mounts that a request has passed.
func (p *place) findRouter(rctx *chi.Context) {
	router := rctx.Routes
	for _, pattern := range rctx.RoutePatterns {
		routes := router.Routes()
		i := slices.IndexFunc(routes, func(r chi.Route) bool { return r.Pattern == pattern && r.SubRoutes != nil })
		if i < 0 {
			slog.Warn("weirchi: all that is mounted here counts as one route; if it is a wrapped router, "+
				"mount the limiter in it with With or Group", "route", rctx.RoutePattern())
			return
		}
		router = routes[i].SubRoutes
	}
	p.router.Store(&router)
}
