package weirchi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-chi/chi/v5"

	weirchi "github.com/weir/weir/chi"
)

func ExampleThrottle() {
	r := chi.NewRouter()
	r.Use(weirchi.Throttle(2, time.Minute))
	r.Get("/", hello)

	show(r, "/", "/", "/")
	// Output:
	// / 200
	// / 200
	// / 429
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }

// show prints the status of each of a series of requests from one address.
func show(h http.Handler, targets ...string) {
	for _, target := range targets {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Println(target, w.Code)
	}
}
