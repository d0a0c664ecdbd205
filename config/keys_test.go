package weirconfig_test

import (
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

func TestBearerFieldAndGlobalKeys(t *testing.T) {
	s := start(t, `
defaults: {rate: 2/min, block_for: 1h, plans: {big: 9/min}}
limiters:
  api: {key: bearer, known_keys: true, plans: unset}
  login: {key: "field:email"}
  everyone: {key: global}
`, weirconfig.Code{KnownKeys: func(token string) bool { return token == "t" }, Plan: func(weir.Request) string { return "big" }})
	for name, key := range map[string]string{"api": "bearer", "login": "field:email", "everyone": "global"} {
		equal(t, "the key of "+name, s.limiter(name).Status().Key, key)
	}
	equal(t, "a made-up token's share", admitted(s.limiter("api"), request("Authorization", "Bearer x")), 2)
	equal(t, "another's", admitted(s.limiter("api"), request("Authorization", "Bearer y")), 0)
	equal(t, "a known token's", admitted(s.limiter("api"), request("Authorization", "Bearer t")), 2)
	equal(t, "everyone's", admitted(s.limiter("everyone"), request()), 2)

	for setting, want := range map[string]string{
		"key: global, block_for: 1h":       "block_for is for single clients",
		"key: global, plans: {big: 9/min}": "plans is for single clients",
		"key: field":                       `"field:NAME"`,
		"key: baerer":                      `did you mean "bearer"?`,
	} {
		_, err := weirconfig.Load(save(t, "limiters: {a: {rate: 1/s, "+setting+"}}"), weirconfig.Code{})
		wantError(t, err, want)
	}
}
