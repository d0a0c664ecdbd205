package weirhttp

import (
	"context"
	"net/http"
	"reflect"

	weir "github.com/weir/weir/core"
)

type userKey struct{}

// SetUser returns a copy of r whose user is id. Call it once the user is
// verified, and pass the result on.
func SetUser(r *http.Request, id string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), userKey{}, id))
}

// Request returns r as a limiter or registry takes it, for use in a handler.
func Request(r *http.Request) weir.Request {
	return RouteFunc(nil).Request(r)
}

// A RouteFunc returns the pattern of the route that a request matches, or ""
// for none, and never the raw path. It lets [weir.WithPerRoute] work before
// routing, or under another router. A nil RouteFunc gives [http.Request.Pattern].
type RouteFunc func(*http.Request) string

// Request is the package's [Request], with the route found by f. Under nested
// ServeMuxes, it is the one to give to [weir.Registry.ResetFor].
func (f RouteFunc) Request(r *http.Request) weir.Request {
	return weir.NewRequest(r, router(f))
}

var redirectType = reflect.TypeOf(http.RedirectHandler("/", http.StatusFound))

// Routes returns the RouteFunc for middleware anywhere around mux.
func Routes(mux *http.ServeMux) RouteFunc {
	return func(r *http.Request) string {
		handler, pattern := mux.Handler(r)
		if reflect.TypeOf(handler) == redirectType {
			return "" // a redirect's pattern can be the raw path
		}
		return pattern
	}
}

// router is the weir.Router of net/http.
type router RouteFunc

func (f router) Route(r *http.Request) string {
	if f == nil {
		return r.Pattern
	}
	return f(r)
}

func (router) User(r *http.Request) string {
	id, _ := r.Context().Value(userKey{}).(string)
	return id
}

func (router) Value(*http.Request, any) any { return nil }
