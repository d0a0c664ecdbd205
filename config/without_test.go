package weirconfig_test

import (
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
)

func TestDoWithoutHearsOfWhatIsMissingAndTheFileLoads(t *testing.T) {
	var missing []string
	s := start(t, `
limiters:
  a: {rate: 1/s, key: "custom:tenant"}
  b: {rate: 1/s, key: bearer, known_keys: true, plans: {pro: 9/s}, failure: closed}
`, weirconfig.Code{DoWithout: func(limiter, setting string) { missing = append(missing, limiter+"."+setting) }})
	equal(t, "what is missing", strings.Join(missing, " "), "a.key b.known_keys b.plans b.failure")
	equal(t, "a's key", s.Registry().MustGet("a").Status().Key, "custom")
}
