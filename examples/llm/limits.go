package main

import (
	"time"

	weir "github.com/weir/weir/core"
)

// newLimits declares every limit of the gateway. The user is the id of an API key.
func newLimits(b books, defaults ...weir.Option) *weir.Registry {
	// Clients connect directly. Behind one reverse proxy, this would be 1.
	limits := weir.NewRegistry(append(defaults, weir.WithTrustedProxies(0), weir.ByUser(), weir.WithHeaders())...)

	limits.For("requests").Rate(weir.Window(60, time.Minute)).
		With(weir.WithHeaderFunc(quotaHeaders("requests")), weir.WithResponder(refuse("requests"))).MustRegister()
	limits.For("streams").Rate(weir.InFlight(4)).With(weir.WithResponder(refuse("requests"))).MustRegister()

	tokens := []weir.Option{weir.WithCost(estimate), weir.WithMeter("tokens"), weir.WithResponder(refuse("tokens"))}
	limits.For("tokens").Rate(weir.Bucket(10_000, time.Minute, 0)).With(tokens...).
		With(weir.WithHeaderFunc(quotaHeaders("tokens"))).MustRegister()

	// Budgets are money, so nobody is served without one, or while it cannot be checked.
	budget := append(tokens, weir.WithFailure(weir.FailClosed), weir.WithUnavailableResponder(unavailable))
	limits.For("budget").Rate(weir.Deny()).With(budget...).
		With(weir.WithRateLookup(keyBudget, time.Minute)).MustRegister()
	limits.For("organisation").Rate(weir.Deny()).With(budget...).By(organisationOf).
		With(weir.WithRateLookup(organisationBudget, time.Minute)).
		With(weir.WithOnCharge(b.record), weir.WithOnCharge(b.notify)).MustRegister()

	return limits
}

// estimate is a token for every four bytes of the request, and a short answer.
func estimate(r weir.Request) int { return int(r.ContentLength/4) + 100 }

func organisationOf(r weir.Request) string { return keys[r.User()].organisation }
