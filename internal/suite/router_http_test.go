package suite

import (
	"context"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/cors"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

type httpLayer = func(http.Handler) http.Handler

// plain is what net/http and chi have in common.
type plain struct {
	request func(*http.Request) weir.Request
	setUser func(*http.Request, string) *http.Request
}

// run returns the request as fn left it.
func (p plain) run(w http.ResponseWriter, r *http.Request, fn func(*call)) *http.Request {
	fn(&call{
		w:       w,
		request: func() weir.Request { return p.request(r) },
		setUser: func(id string) { r = p.setUser(r, id) },
		set: func(key string, value any) {
			r = r.WithContext(context.WithValue(r.Context(), key, value)) //nolint:revive,staticcheck // Echo takes only strings
		},
	})
	return r
}

func (p plain) handler(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.run(w, r, func(c *call) {
			if err := h(c); err != nil {
				http.Error(w, err.Error(), http.StatusUnauthorized)
			}
		})
	})
}

func (p plain) before(fn func(*call)) layer {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, p.run(w, r, fn)) })
	}
}

func (plain) logger(log func(int)) layer {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			logged := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
			next.ServeHTTP(logged, r)
			log(logged.Status())
		})
	}
}

func (plain) recoverer() layer {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer func() {
				if recover() != nil {
					w.WriteHeader(http.StatusInternalServerError)
				}
			}()
			next.ServeHTTP(w, r)
		})
	}
}

func (plain) cors() layer    { return cors.Handler(cors.Options{AllowedOrigins: []string{origin}}) }
func (plain) gzip(int) layer { return middleware.Compress(5) }

type httpRouter struct {
	plain
	http.Handler
	mux *http.ServeMux
}

func newHTTP() router {
	mux := http.NewServeMux()
	return &httpRouter{plain{weirhttp.Request, weirhttp.SetUser}, mux, mux}
}

func (*httpRouter) throttle(limit int, per time.Duration, opts ...weir.Option) layer {
	return weirhttp.Throttle(limit, per, opts...)
}
func (*httpRouter) limit(ls ...*weir.Limiter) layer { return weirhttp.Limit(ls...) }
func (*httpRouter) gate(g *weir.Gate) layer         { return weirhttp.Guard(g) }
func (*httpRouter) named(reg *weir.Registry, names ...string) layer {
	return weirhttp.Named(reg, names...)
}
func (r *httpRouter) use(layers ...layer) { r.Handler = wrap(r.mux, layers) }
func (r *httpRouter) handle(pattern string, h handler, layers ...layer) {
	if pattern == "/" {
		pattern = "/{$}"
	}
	r.mux.Handle(pattern, wrap(r.handler(h), layers))
}

func wrap(h http.Handler, layers []layer) http.Handler {
	for i := len(layers) - 1; i >= 0; i-- {
		h = layers[i].(httpLayer)(h)
	}
	return h
}

type chiRouter struct {
	plain
	*chi.Mux
}

func newChi() router { return chiRouter{plain{weirchi.Request, weirchi.SetUser}, chi.NewRouter()} }

func (chiRouter) throttle(limit int, per time.Duration, opts ...weir.Option) layer {
	return weirchi.Throttle(limit, per, opts...)
}
func (chiRouter) limit(ls ...*weir.Limiter) layer { return weirchi.Limit(ls...) }
func (chiRouter) gate(g *weir.Gate) layer         { return weirchi.Guard(g) }
func (chiRouter) named(reg *weir.Registry, names ...string) layer {
	return weirchi.Named(reg, names...)
}
func (r chiRouter) use(layers ...layer) { r.Use(as[httpLayer](layers)...) }
func (r chiRouter) handle(pattern string, h handler, layers ...layer) {
	r.With(as[httpLayer](layers)...).Handle(pattern, r.handler(h))
}
