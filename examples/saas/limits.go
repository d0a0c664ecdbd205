package main

import (
	"context"
	"net/http"
	"time"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
)

var plans = map[string]weir.Rate{
	"free": weir.Window(10, time.Second).And(weir.Window(1000, time.Hour)),
	"pro":  weir.Window(100, time.Second),
}

func rateOf(user string) weir.Rate { return plans[accounts[user].plan] }

// newLimits declares every limit of the service.
func newLimits(defaults ...weir.Option) *weir.Registry {
	// Clients connect directly. Behind one reverse proxy, this would be 1.
	limits := weir.NewRegistry(append(defaults, weir.WithTrustedProxies(0))...)

	limits.For("anonymous").Limit(120).Every(time.Minute).ByIP().
		With(weir.WithSkip(signedIn), weir.WithSkip(healthCheck), weir.WithSkip(preflight)).MustRegister()

	// An account limit has a price: a stranger can spend it, and keep the owner
	// out for as long as they go on. So it is short, and carries no block.
	limits.For("login").Limit(5).Every(time.Minute).With(weir.ByField("name")).
		With(weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized })).MustRegister()
	limits.For("login-ip").Limit(20).Every(time.Minute).ByIP().MustRegister()

	limits.For("api").Rate(plans["free"]).ByUser().
		With(weir.WithRateFor(func(r weir.Request) weir.Rate { return rateOf(r.User()) })).MustRegister()

	// On trial: the metrics and the admin page show whom it would refuse.
	limits.For("exports").Limit(3).Every(time.Hour).ByUser().With(weir.WithShadow()).MustRegister()

	return limits
}

func signedIn(r weir.Request) bool    { return r.User() != "" }
func healthCheck(r weir.Request) bool { return r.URL.Path == "/healthz" }
func preflight(r weir.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

// lookup lets support staff type a name in any case, and see that customer's plan.
func lookup(_ context.Context, c *weiradmin.Client) error {
	c.ID = fold(c.ID)
	if c.Limiter == "api" {
		c.Rate = rateOf(c.ID)
	}
	return nil
}

// customers lets support staff find an account by a part of its name.
func customers(context.Context) (all []weiradmin.Customer, _ error) {
	for name, account := range accounts {
		all = append(all, weiradmin.Customer{Name: name, Plan: account.plan})
	}
	return all, nil
}
