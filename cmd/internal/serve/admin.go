package serve

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	weiradmin "github.com/weir/weir/admin"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
	weirprom "github.com/weir/weir/prometheus"
)

// adminRoutes is the handler of the -admin listener.
func adminRoutes(limits *weirconfig.Limits, password string, draining func() bool, logger *slog.Logger) http.Handler {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(weirprom.New(limits.Registry()), reloadRefused(limits), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	// Health leaves out the store and the upstream, since a restart would mend neither.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if draining() {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("/{$}", adminPage(limits, password, logger))
	return mux
}

func reloadRefused(limits *weirconfig.Limits) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "weir_reload_refused", Help: "1 while the file of limits or a keys file cannot be used, so that an older version is in force.",
	}, func() float64 {
		if limits.ReloadError() != nil {
			return 1
		}
		return 0
	})
}

// guessesAMinute is how many wrong passwords an address may try.
const guessesAMinute = 20

func adminPage(limits *weirconfig.Limits, password string, logger *slog.Logger) http.Handler {
	if password == "" {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "The admin page is off. To turn it on, start weir serve with WEIR_ADMIN_PASSWORD set.", http.StatusNotFound)
		})
	}
	// A browser is told of a wrong password with a 403, since it hides the body of a 401.
	slowGuessing := weirhttp.Throttle(guessesAMinute, time.Minute, weir.WithTrustedProxies(0), weir.WithHeaders(),
		weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized || status == http.StatusForbidden }))
	return slowGuessing(weiradmin.New(limits.Registry(), weiradmin.BasicAuth("admin", password), weiradmin.WithLogger(logger),
		weiradmin.WithCustomers(func(context.Context) ([]weiradmin.Customer, error) { return customersOf(limits), nil })))
}

// customersOf joins what the keys files give each name under each limiter.
func customersOf(limits *weirconfig.Limits) (customers []weiradmin.Customer) {
	places := map[string]int{}
	for _, roster := range limits.Rosters() {
		byCustomer := roster.Limiter.Status().Key == "customer"
		for budget := range roster.Customers() {
			place, seen := places[budget.Name]
			if !seen {
				place, places[budget.Name] = len(customers), len(customers)
				customers = append(customers, weiradmin.Customer{Name: budget.Name, Plan: budget.Plan})
			}
			c, client := &customers[place], weiradmin.Budget{Limiter: roster.Limiter.Name(), ID: budget.ID}
			if byCustomer && budget.ID == budget.Name {
				client.Kind = weiradmin.User
			}
			if c.Budgets = append(c.Budgets, client); !budget.Suspended() {
				c.Plan = budget.Plan // it is suspended only if all its keys are
			}
		}
	}
	return customers
}
