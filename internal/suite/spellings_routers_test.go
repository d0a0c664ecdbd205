package suite

import (
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	chimiddleware "github.com/go-chi/chi/v5/middleware"
	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"
	echov5 "github.com/labstack/echo/v5"
	echov5middleware "github.com/labstack/echo/v5/middleware"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echo"
	weirechov5 "github.com/weir/weir/echov5"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

// An endpoint is a route in ServeMux's syntax, with its handler.
type endpoint struct {
	method, path string // the method is "" for any
	handler      http.Handler
}

func (e endpoint) pattern() string { return strings.TrimSpace(e.method + " " + e.path) }

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

// in returns e's path in a router's syntax, given how that writes a parameter and the rest of a path.
func (e endpoint) in(parameter, rest string) string {
	if strings.HasSuffix(e.path, "/") {
		e.path += rest
	}
	return wildcard.ReplaceAllString(strings.TrimSuffix(e.path, "{$}"), parameter)
}

// A builder puts an application on a router, behind a gate. Each bit of options turns one on.
type builder struct {
	options int
	build   func(gate *weir.Gate, endpoints []endpoint, options int) http.Handler
}

var builders = map[string]builder{
	"gin": {5, buildGin}, "echo": {3, buildEcho}, "echov5": {3, buildEchoV5}, "chi": {3, buildChi}, "servemux": {3, buildServeMux},
}

func on(options, bit int) bool { return options&(1<<bit) != 0 }

func buildGin(gate *weir.Gate, endpoints []endpoint, options int) http.Handler {
	g := gin.New()
	g.RedirectTrailingSlash, g.RedirectFixedPath, g.RemoveExtraSlash = on(options, 0), on(options, 1), on(options, 2)
	g.UseRawPath, g.UseEscapedPath = on(options, 3), on(options, 4)
	g.Use(weirgin.Guard(gate))
	for _, e := range endpoints {
		if e.method == "" {
			g.Any(e.in(":$1", "*rest"), gin.WrapH(e.handler))
		} else {
			g.Handle(e.method, e.in(":$1", "*rest"), gin.WrapH(e.handler))
		}
	}
	return g
}

func buildEcho(gate *weir.Gate, endpoints []endpoint, options int) http.Handler {
	server := echo.New()
	if on(options, 0) {
		server.Pre(echomiddleware.RemoveTrailingSlash())
	} else if on(options, 1) {
		server.Pre(echomiddleware.AddTrailingSlash())
	}
	server.Use(weirecho.Guard(gate))
	for _, e := range endpoints {
		if options&0b11 == 0b10 && !strings.HasSuffix(e.path, "/") && !strings.HasSuffix(e.path, "{$}") {
			e.path += "/{$}"
		}
		if e.method == "" {
			server.Any(e.in(":$1", "*"), echo.WrapHandler(e.handler))
		} else {
			server.Add(e.method, e.in(":$1", "*"), echo.WrapHandler(e.handler))
		}
	}
	return rewriting(server, on(options, 2), strings.ToLower)
}

func buildEchoV5(gate *weir.Gate, endpoints []endpoint, options int) http.Handler {
	server := echov5.NewWithConfig(echov5.Config{Router: echov5.NewRouter(echov5.RouterConfig{UseEscapedPathForMatching: on(options, 1)})})
	if on(options, 0) {
		server.Pre(echov5middleware.RemoveTrailingSlash())
	}
	server.Use(weirechov5.Guard(gate))
	for _, e := range endpoints {
		if e.method == "" {
			server.Any(e.in(":$1", "*"), echov5.WrapHandler(e.handler))
		} else {
			server.Add(e.method, e.in(":$1", "*"), echov5.WrapHandler(e.handler))
		}
	}
	return rewriting(server, on(options, 2), strings.ToLower)
}

func buildChi(gate *weir.Gate, endpoints []endpoint, options int) http.Handler {
	mux := chi.NewRouter()
	mux.Use(weirchi.Guard(gate))
	mux.Use(func(next http.Handler) http.Handler { return rewriting(next, on(options, 0), strings.ToLower) })
	if on(options, 1) {
		mux.Use(chimiddleware.CleanPath)
	}
	if on(options, 2) {
		mux.Use(chimiddleware.StripSlashes)
	}
	for _, e := range endpoints {
		if e.method == "" {
			mux.Handle(e.in("{$1}", "*"), e.handler)
		} else {
			mux.Method(e.method, e.in("{$1}", "*"), e.handler)
		}
	}
	return mux
}

// buildServeMux gives ServeMux, which has no options, those that people write for it.
func buildServeMux(gate *weir.Gate, endpoints []endpoint, options int) http.Handler {
	mux := http.NewServeMux()
	for _, e := range endpoints {
		mux.Handle(e.pattern(), e.handler)
	}
	handler := rewriting(mux, on(options, 0), strings.ToLower)
	handler = rewriting(handler, on(options, 1), path.Clean)
	handler = rewriting(handler, on(options, 2), func(p string) string { return "/" + strings.TrimSuffix(p[1:], "/") })
	return weirhttp.Guard(gate)(handler)
}

func rewriting(next http.Handler, enabled bool, rewrite func(string) string) http.Handler {
	if !enabled {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = rewrite(r.URL.Path), ""
		next.ServeHTTP(w, r)
	})
}
