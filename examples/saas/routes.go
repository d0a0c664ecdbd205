package main

import (
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
	weirprom "github.com/weir/weir/prometheus"
)

func routes(limits *weir.Registry, adminPassword string) http.Handler {
	api, exports := limits.MustGet("api"), limits.MustGet("exports")

	app := http.NewServeMux()
	app.Handle("GET /{$}", say("Welcome."))
	app.Handle("GET /healthz", say("ok"))
	app.Handle("POST /login", weirhttp.Named(limits, "login-ip", "login")(login(limits)))
	app.Handle("GET /api/search", requireUser(weirhttp.Limit(api)(say("Nothing found."))))
	app.Handle("POST /api/export", requireUser(weirhttp.Limit(api.Costing(10), exports)(say("Exported."))))
	app.HandleFunc("OPTIONS /api/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })

	metrics := prometheus.NewRegistry()
	metrics.MustRegister(weirprom.New(limits))

	// Operators stay outside the limits, so that they can get in during a flood.
	// On a public address, keep these two paths to your own network.
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.Handle("/admin/", weiradmin.New(limits, weiradmin.BasicAuth("admin", adminPassword), weiradmin.WithLookup(lookup), weiradmin.WithCustomers(customers)))
	mux.Handle("/", allowAnyOrigin(authenticate(weirhttp.Named(limits, "anonymous")(app))))
	return http.MaxBytesHandler(mux, 1<<20)
}

func login(limits *weir.Registry) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, ok := signIn(credentials(r))
		if !ok {
			http.Error(w, "Wrong name or password.", http.StatusUnauthorized)
			return
		}
		// Reset the account, never the address: a guesser would clear the
		// address by signing in to an account of their own.
		if err := limits.ResetFor("login", weirhttp.Request(r)); err != nil {
			slog.Warn("failed sign-ins were not cleared", "error", err)
		}
		fmt.Fprintln(w, token)
	}
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, text) }
}

// allowAnyOrigin comes before the limits, so that a script can read its refusal.
func allowAnyOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization")
		w.Header().Set("Access-Control-Expose-Headers", "*")
		next.ServeHTTP(w, r)
	})
}
