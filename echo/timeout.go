package weirecho

import (
	"net/http"
	"reflect"
)

// The writers that an http.TimeoutHandler answers to when it is inside Echo's
// chain, where it sends or drops its buffer before the error handler has run.
const (
	// ofTimeout is that of Echo's Timeout, which drops the buffer for an error.
	ofTimeout = "*middleware.ignorableWriter"
	// ofWrapMiddleware gets a 200 if the buffer is still empty.
	ofWrapMiddleware = "*echo.Response"
)

// timeoutTarget names the type of the writer behind the TimeoutHandler that w
// leads to, or returns "" if there is none. These types are not exported.
func timeoutTarget(w http.ResponseWriter) string {
	for w != nil {
		if v := reflect.ValueOf(w); v.Type().String() == "*http.timeoutWriter" {
			if target := v.Elem().FieldByName("w"); target.Kind() == reflect.Interface {
				return target.Elem().Type().String()
			}
		}
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	return ""
}
