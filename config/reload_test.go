package weirconfig_test

import (
	"fmt"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

func TestReloadKeepsCountersAndAddsLimiters(t *testing.T) {
	s := start(t, "defaults: {trusted_proxies: 1}\nlimiters: {a: {rate: 2/min}}\n", weirconfig.Code{})
	a := s.limiter("a")
	equal(t, "admitted", admitted(a, request()), 2)

	check(t, s.reload("limiters: {a: {rate: 5/min}, b: {rate: 1/min}}\n"))
	equal(t, "admitted once the old default is gone", admitted(a, request("X-Forwarded-For", "198.51.100.1")), 3)
	equal(t, "admitted by the new limiter", admitted(s.limiter("b"), request()), 1)
}

func TestFailedReloadChangesNothing(t *testing.T) {
	const changes = "limiters:\n  new: {rate: 1/s, production: true}\n  a: {rate: 9/min}\n"
	for want, content := range map[string]string{
		"empty":                      "",
		"not valid YAML":             changes + "  b: {rate\n",
		"is not true or false":       changes + "  b: {rate: 1/s, shadow: 3}\n",
		"needs Code.Plan":            changes + "  b: {rate: 1/s, plans: {pro: 2/s}}\n",
		"needs ByHeader":             changes + "  b: {rate: 1/s, key: ip}\n",
		`limiter "b" is missing`:     changes,
		"registered that name":       changes + "  b: {rate: 1/s, key: header:k}\n  own: {rate: 1/s}\n",
		"gateway's node takes a res": "type: rate-limit\n",
	} {
		s := start(t, "limiters:\n  a: {rate: 2/min}\n  b: {rate: 3/min, key: header:k}\n",
			weirconfig.Code{Limiters: map[string][]weir.Option{"b": {weir.WithKnownKeys(everything().KnownKeys)}}})
		s.Registry().For("own").MustRegister()
		wantError(t, s.reload(content), want)
		equal(t, "the limits", fmt.Sprint(s.rate("a"), " ", s.rate("b"), " ", len(s.Registry().Limiters())), "2/min 3/min 3")
		equal(t, "lines logged", s.log.count("\n"), 0)
	}
}

const (
	whole     = "limiters:\n  a:\n    rate: 100/min\n  b:\n    rate: 100/s burst 200, 1000/h\n    key: header:x-api-key\n    shadow: true\n"
	wholeNode = "type: rate-limit\nconfig:\n  requests_per_second: 100\n  burst: 200\n"
)

func TestFileCutWithinALineIsRefused(t *testing.T) {
	for _, content := range []string{whole, wholeNode, strings.ReplaceAll(whole, "\n", "\r\n")} {
		s := start(t, content, weirconfig.Code{})
		next := strings.Replace(content, "100", "500", 1)
		for n := range len(strings.TrimSpace(next)) {
			if cut := next[:n]; !strings.HasSuffix(cut, "\n") && s.reload(cut) == nil {
				t.Fatalf("%q was applied", cut)
			}
		}
		check(t, s.reload(next))
	}
}

func TestFileWithAnEndMarkerIsRefusedWhereverItIsCut(t *testing.T) {
	s := start(t, whole+"...\n", weirconfig.Code{})
	next := whole + "  c:\n    rate: 1/s\n..."
	for n := range len(next) {
		if s.reload(next[:n]) == nil {
			t.Fatalf("%q was applied", next[:n])
		}
	}
	check(t, s.reload(next))
}

func TestOrdinaryEditsAreNotTakenForCuts(t *testing.T) {
	bare := strings.TrimSpace(whole)
	for _, edit := range [][2]string{
		{whole, strings.Replace(whole, "    key: header:x-api-key\n", "", 1)},
		{whole, whole + "    block_for: 1m"},
		{whole, bare},
		{bare, strings.Replace(bare, "100", "5", 1)},
	} {
		check(t, start(t, edit[0], weirconfig.Code{}).reload(edit[1]))
	}
}

func TestReloadOfANode(t *testing.T) {
	s := start(t, wholeNode+"  key_from: cookie\n", weirconfig.Code{})
	wantError(t, s.reload("type: rate-limit\nconfig:\n"), "half written")
	wantError(t, s.reload("type: rate-limit\nconfig:\n  requests_per_second: 5O\n"), `:3: requests_per_second cannot use "5O"`)
	equal(t, "the rate", s.rate(weirconfig.NodeName), "100/s burst 200")

	check(t, s.reload(strings.Replace(wholeNode, "100", "50", 1)+"  key_from: cookie\n"))
	equal(t, "the rate", s.rate(weirconfig.NodeName), "50/s burst 200")
	equal(t, "times the old finding was logged", s.log.count("unusable-value"), 1)
}
