package weir_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func codes(findings []weir.Finding) string {
	var list []string
	for _, f := range findings {
		list = append(list, f.Code)
	}
	return strings.Join(list, " ")
}

type userKey struct{}

func withUser[T any](user T) weir.Request {
	r := request(public)
	return weir.NewRequest(r.WithContext(context.WithValue(r.Context(), userKey{}, user)), nil)
}

func TestFindings(t *testing.T) {
	type opts = []weir.Option
	type claims struct{ Secret string }
	prod, byUser := weir.WithProduction(true), opts{weir.ByUser(), weir.WithUserKey(userKey{})}
	known := weir.WithKnownKeys(func(string) bool { return true })
	for _, tt := range []struct {
		want string
		opts opts
		r    weir.Request
	}{
		{"", nil, request(private)},
		{"proxies-undeclared", opts{prod}, request(public)},
		{"proxies-undeclared", opts{prod, weir.ByHeader("K"), known}, request(public)},
		{"", opts{prod, weir.WithTrustedProxies(0)}, request(private, xff, "s3cret")},
		{"", opts{prod, weir.By(func(weir.Request) string { return "k" })}, request(public)},
		{"keys-unchecked", opts{prod, inside, weir.ByHeader("K")}, request(public, "K", "s3cret")},
		{"proxy-ignored", nil, request(private, xff, "s3cret")},
		{"proxy-ignored", nil, request("@", "Forwarded", "s3cret")},
		{"proxy-ignored", nil, request("[::1]:80", "X-Real-IP", "s3cret")},
		{"", nil, request(public, xff, "1.1.1.1")},
		{"proxy-ignored", nil, request("100.64.0.1:80", xff, "s3cret")},
		{"proxy-ignored", nil, request("198.19.0.1:80", xff, "s3cret")},
		{"proxy-ignored", nil, request("240.0.0.1:80", xff, "s3cret")},
		{"proxy-ignored", nil, request("35.191.0.1:80", xff, "s3cret")},
		{"proxy-ignored", nil, request("130.211.3.1:80", xff, "s3cret")},
		{"proxy-ignored", nil, request(private, "Fly-Client-IP", "s3cret")},
		{"proxy-ignored", opts{inside}, request("192.168.0.1:80", xff, "s3cret")},
		{"proxy-ignored", opts{inside, oneProxy}, request("100.64.0.1:80", xff, "s3cret")},
		{"proxy-ignored", opts{inside, weir.WithProxyHeader("Visitor")}, request("192.168.0.1:80", "Visitor", "s3cret")},
		{"", opts{inside}, request("192.168.0.1:80", "Accept", "*/*")},
		{"", opts{inside}, request(public, xff, "1.1.1.1")},
		{"", nil, request("[2002:a00:1::1]:80", xff, "1.1.1.1")},
		{"chain-short", opts{oneProxy}, request(private)},
		{"chain-junk", opts{oneProxy}, request(private, xff, "s3cret")},
		{"address-rewritten", nil, request("1.1.1.1")},
		{"", byUser, withUser(uint8(7))},
		{"user-not-an-id", byUser, withUser(&claims{"s3cret"})},
		{"user-not-an-id", byUser, withUser("eyJhbGciOiJub25lIn0.s3cret.x")},
		{"user-never-found", byUser, request(public)},
		{"route-unknown", opts{weir.WithPerRoute()}, request(public)},
		{"", opts{weir.WithRateFor(func(weir.Request) weir.Rate { return weir.Rate{} })}, request(public)},
		{"rate-invalid", opts{weir.WithRateFor(func(weir.Request) weir.Rate { return weir.Window(0, day) })}, request(public)},
		{"keys-evicted", opts{weir.WithMaxKeys(1)}, request(public)},
	} {
		for _, silenced := range []bool{false, true} {
			var log logbook
			all := append(opts{log.option(), weir.WithName("api"), weir.WithProduction(false)}, tt.opts...)
			want := tt.want
			if silenced {
				all, want = append(all, weir.WithoutFindings(strings.Fields(want)...)), ""
			}
			l, _ := limiter(t, weir.Window(5, time.Minute), all...)
			passed := 0
			for i := range 100 {
				if serve(tt.r, http.StatusOK, l).Code == http.StatusOK {
					passed++
				}
				take(t, l.Key(strconv.Itoa(i/99)), 1)
			}
			equal(t, "codes", codes(l.Doctor()), want)
			equal(t, want+": log lines", log.count("\n"), len(strings.Fields(want)))
			equal(t, want+": request text in the log", log.count("s3cret"), 0)
			if tt.want == "rate-invalid" {
				equal(t, "admitted with no rate", passed, 0)
			} else if tt.want != "keys-evicted" {
				equal(t, want+": still limited", passed, 5)
			}
			for _, f := range l.Doctor() {
				if f.Limiter != "api" || f.Message == "" || !strings.Contains(f.Fix, "weir") {
					t.Errorf("incomplete: %+v", f)
				}
			}
		}
	}
}

func TestProductionIsReadFromTheEnvironment(t *testing.T) {
	for env, want := range map[[2]string]int{
		{"production", ""}: 1, {"Prod", ""}: 1, {"staging", ""}: 1, {"", "release"}: 1, {"dev", "debug"}: 0, {"", ""}: 0,
	} {
		t.Setenv("APP_ENV", env[0])
		t.Setenv("GIN_MODE", env[1])
		var log logbook
		l, _ := limiter(t, weir.Window(1, time.Minute), log.option())
		equal(t, "logged when built", log.count("proxies-undeclared"), want)
		check(t, l.Reconfigure(weir.Window(2, time.Minute), log.option()))
		equal(t, "and not again", log.count("proxies-undeclared"), want)
		equal(t, "findings", len(l.Doctor()), want)
	}
}

func TestFindingsAreWithdrawn(t *testing.T) {
	rate := weir.Window(1, time.Minute)
	l, _ := limiter(t, rate, weir.ByUser(), weir.WithUserKey(userKey{}), weir.WithProduction(false))
	for range 100 {
		l.Actor(request(private, xff, "1.1.1.1"))
	}
	equal(t, "at first", codes(l.Doctor()), "proxy-ignored user-never-found")
	l.Actor(withUser("ann"))
	equal(t, "once a user is seen", codes(l.Doctor()), "proxy-ignored")
	check(t, l.Reconfigure(rate, oneProxy))
	equal(t, "once reconfigured", codes(l.Doctor()), "")
	check(t, l.Reconfigure(rate, weir.ByUser(), weir.WithUserKey("typo"), weir.WithProduction(false), quiet))
	for range 100 {
		l.Actor(withUser("ann"))
	}
	equal(t, "after a new mistake", codes(l.Doctor()), "user-never-found")
}

func TestAMistypedFieldIsFound(t *testing.T) {
	for field, want := range map[string]string{"email": "", "emial": "field-never-found"} {
		l, _ := limiter(t, weir.Window(1, time.Minute), weir.ByField(field), quiet)
		for range 100 {
			l.Actor(posted("/login", "email=ann"))
		}
		equal(t, field, codes(l.Doctor()), want)
		l.Actor(posted("/login", field+"=ann"))
		equal(t, field+", once it is seen", codes(l.Doctor()), "")
	}
}

func TestNeverRegistered(t *testing.T) {
	reg := weir.NewRegistry(weir.WithProduction(false))
	reg.For("later").With(weir.WithoutFindings("never-registered"))
	d := reg.For("login").Limit(5)
	equal(t, "codes", codes(reg.Doctor()), "never-registered")
	equal(t, "limiter", reg.Doctor()[0].Limiter, "login")
	d.With(weir.WithProduction(true), quiet).MustRegister()
	equal(t, "once registered", codes(reg.Doctor()), "proxies-undeclared")
}

func TestAProxyIsNoticedAfterLongTraffic(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a real timer")
	}
	t.Parallel()
	l, _ := limiter(t, weir.Window(1, time.Minute), weir.WithProduction(false))
	direct := request(private)
	for range 20_000 {
		l.Actor(direct)
	}
	eventually(t, "it is noticed", func() bool {
		l.Actor(request(private, xff, "1.1.1.1"))
		return codes(l.Doctor()) == "proxy-ignored"
	})
}
