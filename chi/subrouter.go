package weirchi

import (
	"net/http"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/go-chi/chi/v5"
)

// dispatcher names the method value that a Mux puts after its last middleware.
var dispatcher = reflect.TypeFor[chi.Mux]().PkgPath() + ".(*Mux).routeHTTP-fm"

// routerBehind returns the router that next hands a request straight to, or nil.
//
// A router that was wrapped before Mount is hidden from the root, and chi gives
// middleware no other way to its own router than the receiver inside next. Go
// lays a method value out as its code and then its receiver, and the name of
// that code proves the receiver's type.
func routerBehind(next http.Handler) chi.Routes {
	switch next := next.(type) {
	case chi.Routes:
		return next
	case http.HandlerFunc:
		if runtime.FuncForPC(reflect.ValueOf(next).Pointer()).Name() == dispatcher {
			type methodValue struct {
				_        uintptr
				receiver *chi.Mux
			}
			return (*(**methodValue)(unsafe.Pointer(&next))).receiver
		}
	}
	return nil
}
