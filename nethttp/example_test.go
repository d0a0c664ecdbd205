package weirhttp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func ExampleThrottle() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", hello)
	handler := weirhttp.Throttle(2, time.Minute)(mux)

	show(handler, "/", "/", "/")
	// Output:
	// / 200
	// / 200
	// / 429
}

// Two routes share one budget, and an export costs more of it.
func ExampleLimit() {
	api := weir.MustNew(weir.Window(10, time.Minute))

	mux := http.NewServeMux()
	mux.Handle("GET /search", weirhttp.Limit(api)(hello))
	mux.Handle("GET /export", weirhttp.Limit(api.Costing(10))(hello))

	show(mux, "/search", "/export", "/search")
	// Output:
	// /search 200
	// /export 429
	// /search 200
}

func ExampleNamed() {
	limits := weir.NewRegistry()
	limits.For("search").Limit(1).Every(time.Minute).MustRegister()

	mux := http.NewServeMux()
	mux.Handle("GET /search", weirhttp.Named(limits, "search")(hello))

	show(mux, "/search", "/search")
	// Output:
	// /search 200
	// /search 429
}

func ExampleSetUser() {
	sessions := map[string]string{"k3x": "ann", "p9q": "bob"}
	authenticate := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, weirhttp.SetUser(r, sessions[r.FormValue("session")]))
		})
	}

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", authenticate(weirhttp.Throttle(1, time.Minute, weir.ByUser())(hello)))

	show(mux, "/?session=k3x", "/?session=k3x", "/?session=p9q")
	// Output:
	// /?session=k3x 200
	// /?session=k3x 429
	// /?session=p9q 200
}

// A handler can ask a limiter by itself.
func ExampleRequest() {
	limits := weir.NewRegistry()
	limits.For("resend").Limit(1).Every(time.Hour).MustRegister()

	mux := http.NewServeMux()
	mux.HandleFunc("GET /resend", func(w http.ResponseWriter, r *http.Request) {
		if tooMany, _ := limits.TooManyAttempts("resend", weirhttp.Request(r)); tooMany {
			http.Error(w, "We have sent it already.", http.StatusTooManyRequests)
		}
	})

	show(mux, "/resend", "/resend")
	// Output:
	// /resend 200
	// /resend 429
}

// With other middleware between the limiter and the mux, Routes finds the pattern.
func ExampleRoutes() {
	mux := http.NewServeMux()
	mux.Handle("GET /users/{id}", hello)
	mux.Handle("GET /posts/{id}", hello)

	perRoute := weir.MustNew(weir.Window(1, time.Minute), weir.WithPerRoute())
	handler := weirhttp.Routes(mux).Limit(perRoute)(http.MaxBytesHandler(mux, 1<<20))

	show(handler, "/users/1", "/users/2", "/posts/1")
	// Output:
	// /users/1 200
	// /users/2 429
	// /posts/1 200
}

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })

// show prints the status of each of a series of requests from one address.
func show(h http.Handler, targets ...string) {
	for _, target := range targets {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Println(target, w.Code)
	}
}
