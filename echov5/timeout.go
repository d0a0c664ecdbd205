package weirecho

import (
	"net/http"
	"reflect"

	"github.com/labstack/echo/v5"
)

// underWrappedTimeout reports whether w leads to an http.TimeoutHandler inside
// Echo's chain, which sends a 200 before the error handler has run. Its writer
// is not exported.
func underWrappedTimeout(w http.ResponseWriter) bool {
	for w != nil {
		if v := reflect.ValueOf(w); v.Type().String() == "*http.timeoutWriter" {
			target := v.Elem().FieldByName("w")
			return target.Kind() == reflect.Interface && target.Elem().Type() == reflect.TypeFor[*echo.Response]()
		}
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	return false
}
