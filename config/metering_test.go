package weirconfig_test

import (
	"net/http"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

func TestMeterAndNewRates(t *testing.T) {
	const file = `
defaults: {meter: tokens, without_findings: [calendar-in-memory]}
limiters:
  tokens: {rate: "1k/calendar day in +05:30, 4 in flight"}
  api: {rate: 1/min, meter: unset, plans: {staff: unlimited, closed: deny, pro: 3/calendar month}}
`
	s := start(t, file, weirconfig.Code{Plan: func(r weir.Request) string { return r.Header.Get("Plan") }})
	equal(t, "the rate", s.rate("tokens"), "1000/calendar day in +05:30, 4 in flight")
	equal(t, "the unit that is unset", s.limiter("api").Status().Meter, "")
	equal(t, "what pro admits", admitted(s.limiter("api"), request("Plan", "pro")), 3)
	equal(t, "closed", serve(s.limiter("api"), request("Plan", "closed"), 200).Code, http.StatusTooManyRequests)
	equal(t, "staff", serve(s.limiter("api"), request("Plan", "staff"), 200).Code, http.StatusOK)

	pending, _ := weir.NewGate(s.limiter("tokens")).Check(http.Header{}, weir.NewRequest(request(), nil))
	check(t, s.reload(file+"  more: {rate: 1/s}\n"))
	weir.Meter(pending.Context(), "tokens", 998)
	pending.Settle(200)
	equal(t, "what is left after a request that spans a reload", admitted(s.limiter("tokens"), request()), 2)
}
