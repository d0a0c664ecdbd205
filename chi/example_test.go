package weirchi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-chi/chi/v5"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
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

func ExampleSetUser() {
	sessions := map[string]string{"k3x": "ann", "p9q": "bob"}
	authenticate := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, weirchi.SetUser(r, sessions[r.FormValue("session")]))
		})
	}

	r := chi.NewRouter()
	r.With(authenticate, weirchi.Throttle(1, time.Minute, weir.ByUser())).Get("/", hello)

	show(r, "/?session=k3x", "/?session=k3x", "/?session=p9q")
	// Output:
	// /?session=k3x 200
	// /?session=k3x 429
	// /?session=p9q 200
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
