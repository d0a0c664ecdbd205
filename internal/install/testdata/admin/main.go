package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
)

func main() {
	limits := weir.NewRegistry()
	limits.For("checkout").MustRegister()
	page := weiradmin.New(limits, func(*http.Request) (string, error) { return "operator", nil })

	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header.Set("Accept", "text/html")
	page.ServeHTTP(w, r)
	fmt.Println(w.Code, strings.Contains(w.Body.String(), "checkout"))
}
