package weir_test

import (
	"fmt"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestDefinitions(t *testing.T) {
	reg := weir.NewRegistry(oneProxy, quiet, weir.WithKnownKeys(func(key string) bool { return key == "good" }))
	reg.For("plain").MustRegister()
	reg.For("user").Limit(5).Every(time.Hour).ByUser().MustRegister()
	reg.For("custom").Rate(weir.Bucket(1, time.Second, 2)).By(func(weir.Request) string { return "" }).MustRegister()
	api := reg.For("api").Limit(9).ByAPIKey("x-key").MustRegister()
	direct := reg.For("direct").ByUser().ByIP().TrustedProxies(0).MustRegister()

	var listed string
	for _, l := range reg.Limiters() {
		listed += fmt.Sprintf("%s %v %s; ", l.Name(), l.Status().Rate, l.Status().Key)
	}
	equal(t, "listing", listed, "api 9/min header:X-Key; custom 1/s burst 2 custom; direct 60/min ip; plain 60/min ip; user 5/h user; ")

	r := request(private, xff, "1.1.1.1", "X-Key", "made-up")
	equal(t, "defaults apply", api.Actor(r).String(), "ip:1.1.1.1")
	equal(t, "and can be overridden", direct.Actor(r).String(), "ip:10.0.0.1")
	check(t, direct.Reconfigure(weir.Window(1, time.Hour)))
	equal(t, "Reconfigure starts from them", direct.Actor(r).String(), "ip:1.1.1.1")
}

func TestRegistryErrors(t *testing.T) {
	reg := weir.NewRegistry()
	first := reg.For("api").MustRegister()
	for want, d := range map[string]*weir.Definition{
		`"api": the name is already registered`: reg.For("api"),
		`"a": rate 0/min`:                       reg.For("a").Limit(0),
		"one or the other":                      reg.For("b").Limit(1).Rate(weir.Window(1, time.Hour)),
		`WithName("d") differs`:                 reg.For("c").With(weir.WithName("d")),
		"the name is empty":                     reg.For(""),
		"WithMaxKeys(0)":                        weir.NewRegistry(weir.WithMaxKeys(0)).For("e"),
	} {
		_, err := d.Register()
		mentions(t, err, want)
		mentions(t, panicOf(func() { d.MustRegister() }), want)
	}
	equal(t, "the first stands", reg.MustGet("api"), first)
	equal(t, "registered", len(reg.Limiters()), 1)

	tooMany, err := reg.TooManyAttempts("apx", request(public))
	equal(t, "true with an error", tooMany, true)
	mentions(t, err, `"apx"`, `["api"]`)
	mentions(t, reg.ResetFor("apx", request(public)), `["api"]`)
	mentions(t, panicOf(func() { reg.MustSelect("api", "apx") }), `["api"]`)
}

func TestAttempts(t *testing.T) {
	reg := weir.NewRegistry()
	observed := 0
	reg.For("before").MustRegister()
	reg.Observe(func(weir.Event) { observed++ })
	login := reg.For("login").Limit(2).Every(day).MustRegister()
	check(t, login.Reconfigure(weir.Window(2, day)))
	attempts := func(name string) (passed int) {
		for range 3 {
			tooMany, err := reg.TooManyAttempts(name, request(public))
			if check(t, err); !tooMany {
				passed++
			}
		}
		return passed
	}
	equal(t, "at first", attempts("login"), 2)
	check(t, reg.ResetFor("login", request(public)))
	equal(t, "after ResetFor", attempts("login"), 2)
	check(t, reg.Clear(t.Context()))
	equal(t, "after Clear", attempts("login"), 2)
	equal(t, "on another limiter", attempts("before"), 3)
	equal(t, "events", observed, 12)
}

func TestAttemptsStartABlockUnderCountOnly(t *testing.T) {
	reg := weir.NewRegistry(weir.WithClock(weirtest.NewClock().Now))
	l := reg.For("login").Limit(2).With(onlyUnauthorized, weir.WithBlockFor(time.Hour)).MustRegister()
	for range 2 {
		tooMany, err := reg.TooManyAttempts("login", request(public))
		check(t, err)
		equal(t, "too many", tooMany, false)
	}
	equal(t, "the wait", peek(t, l.Actor(request(public))).RetryAfter, time.Hour)
}
