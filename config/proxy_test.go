package weirconfig_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

const metersTokens = "limiters: {a: {rate: 100/h, meter: tokens, trusted_proxies: 0}}\n"

func TestServesSettingsAreErrorsElsewhere(t *testing.T) {
	for name, setting := range map[string]string{
		"model_server": "model_server: true", "prices": "prices: {a: {input: 1, output: 1}}",
		"cost: estimate": "routes: {/: {limiter: a, cost: estimate}}",
	} {
		path := save(t, metersTokens+setting)
		_, err := weirconfig.Load(path, weirconfig.Code{})
		wantError(t, err, "limits.yaml:2: "+name+" is only for weir serve")
		equal(t, "doctor's advice", strings.Contains(weirconfig.Examine(path, false).Text, "weir doctor -serve"), true)
		equal(t, "doctor -serve's errors", weirconfig.ExamineStandalone(path, false).Errors, 0)
		startAt(t, path, weirconfig.Code{DoWithout: func(string, string) {}})
	}
}

func TestOnlyTheRoutesThatSaySoPayTheEstimate(t *testing.T) {
	s := start(t, metersTokens+"routes: {/guess: {limiter: a, cost: estimate}, /one: a, /ten: {limiter: a, cost: 10}}",
		weirconfig.Code{Proxy: &weirconfig.Proxy{Estimate: func(_ weir.Request, unit string) int { return len(unit) }}})
	for _, c := range [][2]string{{"/guess", "94"}, {"/one", "93"}, {"/ten", "83"}, {"/one;/../guess", "77"}} {
		h := http.Header{}
		s.Gate().Check(h, weir.NewRequest(httptest.NewRequest(http.MethodPost, c[0], nil), nil))
		equal(t, "what remains after "+c[0], h.Get("X-Ratelimit-Remaining"), c[1])
	}
}
