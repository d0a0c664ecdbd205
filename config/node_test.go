package weirconfig_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

func startNode(t *testing.T, config string) (*service, *weir.Limiter) {
	t.Helper()
	s := start(t, "type: rate-limit\nconfig: "+config+"\n", weirconfig.Code{})
	return s, s.limiter(weirconfig.NodeName)
}

func summary(l *weir.Limiter, findings []weir.Finding) string {
	text := fmt.Sprintf("%v by %s", l.Status().Rate, l.Status().Key)
	for _, f := range findings {
		text += ", " + f.Code
	}
	return text
}

func TestNodeValues(t *testing.T) {
	const standard = "100/s burst 100 by ip"
	want := map[string]string{
		"":                          standard,
		"{}":                        standard,
		"[1]":                       standard + ", unusable-value",
		"&c {<<: *c}":               standard + ", unusable-value",
		"{requests_per_second: 10}": "10/s burst 10 by ip",
		"{burst: 5}":                "100/s burst 5 by ip",
		"{requests_per_second: '10', burst: 20.0}":   "10/s burst 20 by ip",
		"{requests_per_second: 010, burst: 1_000}":   "10/s burst 1000 by ip",
		"{requests_per_second: 1e9}":                 "1000000000/s burst 1000000000 by ip",
		"{requests_per_second: 0.5}":                 "30/min burst 1 by ip",
		"{requests_per_second: '2.5'}":               "150/min burst 2 by ip",
		"{requests_per_second: 0.01}":                "36/h burst 1 by ip",
		"{requests_per_second: 0.333}":               "1/3.003003003s burst 1 by ip",
		"{requests_per_second: 0.0001, burst: 1e9}":  "1/10000s burst 1 by ip, unusable-value",
		"{key_from: 'HEADER:x-API-key'}":             "100/s burst 100 by header:X-Api-Key",
		"{key_from: ip}":                             standard,
		"{key_from: user}":                           standard + ", unusable-value",
		"{key_from: 'header:'}":                      standard + ", unusable-value",
		"{key_from: 'header:a b'}":                   standard + ", unusable-value",
		"{burst: 1, burst: 2}":                       "100/s burst 2 by ip, duplicate-key",
		"{request_per_second: 1}":                    standard + ", unknown-key",
		"\nburst: 1\nconfg: {}\nid: 7\nposition: {}": standard + ", unknown-key, unknown-key",
	}
	for _, bad := range []string{"0", "-1", "ten", "true", "null", ".nan", "NaN", "inf", "1e10", "1e-9", "[1]", "{a: 1}", "'1,5'"} {
		want["{requests_per_second: "+bad+"}"] = standard + ", unusable-value"
		want["{requests_per_second: 7, burst: "+bad+"}"] = "7/s burst 7 by ip, unusable-value"
	}
	for config, want := range want {
		s, l := startNode(t, config)
		equal(t, config, summary(l, s.Doctor()), want)
	}
}

func TestNodeLegacyKeys(t *testing.T) {
	for key, instead := range map[string]string{"limit": "requests_per_second", "window_s": "requests_per_second", "strategy": "token bucket", "key_by": "key_from"} {
		s, l := startNode(t, "{"+key+": 1}")
		found := s.Doctor()
		equal(t, key, summary(l, found), "100/s burst 100 by ip, legacy-key")
		if !strings.HasPrefix(found[0].Message, "line 2: "+key+" ") || !strings.Contains(found[0].Fix, instead) {
			t.Errorf("the finding for %s is %v", key, found[0])
		}
		equal(t, "times logged", s.log.count("legacy-key"), 1)
	}
}

func TestNodeResponses(t *testing.T) {
	s, l := startNode(t, "{requests_per_second: 0.1, burst: 2}")
	for range 2 {
		w := serve(l, request(), http.StatusOK)
		equal(t, "an allowed response", fmt.Sprint(w.Code, w.Header()), "200 map[]")
	}
	for _, accept := range []string{"", "text/html", "text/plain", "application/problem+json"} {
		w := serve(l, request("Accept", accept, "User-Agent", "curl/8.0"), http.StatusOK)
		equal(t, "a refusal", fmt.Sprint(w.Code, w.Header()["Content-Type"], w.Header()["Retry-After"], w.Body),
			`429 [application/json] [1] {"error":"rate_limited","message":"Too many requests"}`)
		equal(t, "X-RateLimit-Limit", w.Header().Get("X-RateLimit-Limit"), "")
	}
	s.clock.Advance(10*time.Second - 1)
	equal(t, "admitted just too early", admitted(l, request()), 0)
	s.clock.Advance(1)
	equal(t, "admitted after ten seconds", admitted(l, request()), 1)
}

func TestNewNode(t *testing.T) {
	equal(t, "no config", summary(weirconfig.NewNode(nil)), "100/s burst 100 by ip")
	equal(t, "decoded JSON", summary(weirconfig.NewNode(map[string]any{"requests_per_second": 2e6, "burst": uint8(3), "key_from": "header:k"})),
		"2000000/s burst 3 by header:K")
	l, found := weirconfig.NewNode(map[string]any{"requests_per_second": math.NaN(), "burst": func() {}, "key_from": nil}, weir.WithName("orders"))
	equal(t, "junk", summary(l, found), "100/s burst 100 by ip"+strings.Repeat(", unusable-value", 3))
	equal(t, "the finding's limiter", found[0].Limiter, "orders")
}
