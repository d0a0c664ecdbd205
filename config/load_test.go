package weirconfig_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

func TestGoodFiles(t *testing.T) {
	for title, content := range cases(t, "good.txt") {
		if _, err := weirconfig.Load(save(t, content), everything()); err != nil {
			t.Errorf("%s: %v", title, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for title, content := range cases(t, "bad.txt") {
		for _, content := range []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")} {
			path := save(t, content)
			_, err := weirconfig.Load(path, everything())
			if want := path + strings.TrimPrefix(title, "!"); err == nil || err.Error() != want {
				t.Errorf("%q\n got %v\nwant %s", content, err, want)
			}
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "limiters:\n  a:\n    rate: 5/min\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{
		"\ufeff" + clean, string(wide), strings.TrimSpace(clean), "---\n" + clean + "---\n", "# café\u00a0\n" + clean,
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \t\n"), strings.Replace(clean, ": 5", ":\t5", 1),
		strings.Replace(clean, "5/min", "5/m", 1), strings.Replace(clean, "5/min", "'5 per Minute'", 1),
		clean + "#" + strings.Repeat("x", 1<<20-len(clean)-1),
	} {
		equal(t, "the rate", start(t, content, weirconfig.Code{}).rate("a"), "5/min")
	}
}

func TestFilesPastReading(t *testing.T) {
	bomb := "x-0: &a0 {rate: 1/s}\n"
	for i := 1; i <= 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	many := func(n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, "  l%d: {}\n", i)
		}
		return "limiters:\n" + b.String()
	}
	for want, content := range map[string]string{
		"over the limit of 1 MiB":                  strings.Repeat("#", 1<<20+1),
		`"a": aliases or defaults expand`:          bomb + "limiters: {a: *a12}",
		"limiters: aliases or defaults expand":     "defaults: {trusted_networks: [" + strings.Repeat("10.0.0.1, ", 1000) + "]}\n" + many(1000),
		"to 1000 limiters, found 1001":             many(1001),
		"exceeded max depth":                       strings.Repeat("[", 1<<20),
		":2: a no-break space":                     "limiters:\n\u00a0\u00a0a: {rate: 1/s}",
		":2: not valid YAML: invalid trailing UTF": "limiters:\n# caf\xe9 au lait\n  a: {rate: 1/s}",
	} {
		_, err := weirconfig.Load(save(t, content), weirconfig.Code{})
		wantError(t, err, want)
	}
	if _, err := weirconfig.Load(filepath.Join(t.TempDir(), "none.yaml"), weirconfig.Code{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestAllMistakesAreReportedInOrder(t *testing.T) {
	path := save(t, "limiters:\n  a: {rat: 1/s}\n  b: {rate: 1/s, shadow: 2}\ndefaults: {keys: ip}\n")
	_, err := weirconfig.Load(path, weirconfig.Code{})
	equal(t, "the error", strings.ReplaceAll(fmt.Sprint(err), path, ""), `:2: limiter "a": unknown key "rat"; did you mean "rate"?
:3: limiter "b": shadow: "2" is not true or false
:4: defaults: unknown key "keys"; did you mean "key"?`)
}

func TestWhatCodeMustSupply(t *testing.T) {
	for setting, want := range map[string]string{
		"plans: {pro: 2/s}":               `:2: limiter "a": plans needs Code.Plan`,
		"key: custom:acount":              `:2: limiter "a": key needs Code.Keys["acount"], which the program does not supply; did you mean "account"?`,
		"key: header:k, known_keys: true": `:2: limiter "a": known_keys needs Code.KnownKeys`,
		"failure: closed":                 `:2: limiter "a": failure needs a weir.WithStore`,
		"store_timeout: 1s":               `:2: limiter "a": store_timeout needs a weir.WithStore`,
	} {
		_, err := weirconfig.Load(save(t, "limiters:\n  a: {rate: 1/s, "+setting+"}"), weirconfig.Code{Keys: everything().Keys})
		wantError(t, err, want)
	}
	path := save(t, "limiters: {login: {rate: 1/s}}")
	_, err := weirconfig.Load(path, weirconfig.Code{Limiters: map[string][]weir.Option{"logn": nil}})
	wantError(t, err, `options for "logn", which the file does not define; did you mean "login"?`)
	_, err = weirconfig.Load(path, weirconfig.Code{Defaults: []weir.Option{weir.WithStore(nil)}})
	wantError(t, err, "the store is nil")
}

func TestKeysChooseTheClient(t *testing.T) {
	const xff = "X-Forwarded-For"
	for _, c := range []struct {
		settings string
		r        *http.Request
		want     string
	}{
		{"key: ip", request(xff, "198.51.100.1"), "ip:192.0.2.1"},
		{"trusted_proxies: 010", request(xff, "198.51.100.1"+strings.Repeat(", 10.0.0.1", 9)), "ip:198.51.100.1"},
		{"trusted_networks: [192.0.2.1, 10.0.0.0/8]", request(xff, "198.51.100.1, 10.0.0.1"), "ip:198.51.100.1"},
		{"trusted_proxies: 1, proxy_header: x-real-ip, ipv6_prefix: 48", request("X-Real-IP", "2001:db8:1:2::3"), "ip:2001:db8:1::/48"},
		{"key: user, user_key: id", request().WithContext(withValue{context.Background()}), "user:ann"},
		{"key: 'Header: X-KEY'", request("X-Key", "real"), "header:"},
		{"key: header:x-key", request("X-Key", "made up"), "ip:192.0.2.1"},
		{"key: header:x-key, known_keys: false", request("X-Key", "made up"), "header:"},
		{"key: custom:account", request("Account", "ann"), "key:"},
	} {
		s := start(t, "limiters: {a: {rate: 1/s, "+c.settings+"}}", everything())
		got, _, _ := strings.Cut(s.limiter("a").Actor(weir.NewRequest(c.r, nil)).String(), "#")
		equal(t, "the client under "+c.settings, got, c.want)
	}
}

func TestNoProxiesAndNetworksOverrideEachOther(t *testing.T) {
	const none, networks = "trusted_proxies: 0", "trusted_networks: 192.0.2.1"
	r := weir.NewRequest(request("X-Forwarded-For", "198.51.100.1"), nil)
	for _, c := range [][3]string{{none, networks, "198.51.100.1"}, {networks, none, "192.0.2.1"}} {
		s := start(t, "defaults: {"+c[0]+"}\nlimiters: {a: {rate: 1/s, "+c[1]+"}}", everything())
		equal(t, c[1]+" over "+c[0], s.limiter("a").ClientIP(r).String(), c[2])
	}
}

type withValue struct{ context.Context }

func (c withValue) Value(key any) any {
	if key == "id" {
		return "ann"
	}
	return c.Context.Value(key)
}

func TestDefaultsApplyAndSwitchOff(t *testing.T) {
	// Each probe reports whether its setting is in force on a limiter of 1/min.
	refusal := func(l *weir.Limiter) *http.Response {
		admitted(l, request())
		return serve(l, request(), http.StatusOK).Result()
	}
	unlimited := func(l *weir.Limiter) bool { return admitted(l, request()) == plenty }
	for _, c := range []struct {
		key, on, off string
		probe        func(*weir.Limiter) bool
	}{
		{"shadow", "true", "false", unlimited},
		{"exempt", "[192.0.2.0/24]", "[]", unlimited},
		{"count_only", "401", "none", unlimited},
		{"plans", "{pro: 3/min}", "{}", func(l *weir.Limiter) bool { return admitted(l, request("Plan", "pro")) == 3 }},
		{"per_route", "yes", "no", func(l *weir.Limiter) bool { return l.Status().PerRoute }},
		{"key", "user", "ip", func(l *weir.Limiter) bool { return l.Status().Key == "user" }},
		{"block_for", "1.5 days", "0", func(l *weir.Limiter) bool { return refusal(l).Header.Get("Retry-After") == "129600" }},
		{"headers", "ietf-draft-10", "x-ratelimit", func(l *weir.Limiter) bool { return refusal(l).Header.Get("RateLimit") != "" }},
		{"headers", "[]", "x-ratelimit", func(l *weir.Limiter) bool { return refusal(l).Header.Get("X-RateLimit-Limit") == "" }},
		{"error_handler_body", "true", "false", func(l *weir.Limiter) bool {
			admitted(l, request())
			_, refused := weir.NewGate(l).Check(http.Header{}, weir.NewRequest(request(), nil))
			return refused.LeavesBody()
		}},
		{"max_keys", "1_0", "1000", func(l *weir.Limiter) bool {
			for i := range 500 {
				_, _ = l.Key(fmt.Sprint(i)).Take(t.Context(), 1)
			}
			return l.Status().Evictions > 0
		}},
	} {
		s := start(t, fmt.Sprintf("defaults: {rate: 1/min, trusted_proxies: 0, %s: %s}\nlimiters: {kept: {}, off: {%[1]s: %[3]s}, unset: {%[1]s: unset}}",
			c.key, c.on, c.off), weirconfig.Code{Plan: everything().Plan})
		for name, want := range map[string]bool{"kept": true, "off": false, "unset": false} {
			equal(t, c.key+" on limiter "+name, c.probe(s.limiter(name)), want)
		}
	}
}

func TestCountOnly(t *testing.T) {
	for status, counts := range map[int]bool{200: false, 400: false, 401: true, 402: false, 499: false, 500: true, 599: true, 600: false} {
		l := start(t, "limiters: {a: {rate: 1/min, count_only: [401, 5XX]}}", weirconfig.Code{}).limiter("a")
		serve(l, request(), status)
		equal(t, fmt.Sprint("counting ", status), admitted(l, request()) == 0, counts)
	}
}

// A slowStore reports how long it is given.
type slowStore struct {
	weir.Store
	given chan time.Duration
}

func (s slowStore) Apply(ctx context.Context, _ weir.StoreKey, _ driver.Op) (driver.Result, error) {
	deadline, _ := ctx.Deadline()
	select {
	case s.given <- time.Until(deadline):
	default:
	}
	return driver.Result{}, errors.New("down")
}

func TestStoreSettings(t *testing.T) {
	for policy, want := range map[string]int{"local": 1, "open": plenty, "closed": 0} {
		store := slowStore{given: make(chan time.Duration, 1)}
		s := start(t, "limiters: {a: {rate: 1/min, store_timeout: 1h, failure: "+policy+"}}", weirconfig.Code{Defaults: []weir.Option{weir.WithStore(store)}})
		equal(t, "admitted under "+policy, admitted(s.limiter("a"), request()), want)
		equal(t, "the store's time, about", (<-store.given).Round(time.Hour), time.Hour)
	}
}

func TestFindingsAreLoggedOnce(t *testing.T) {
	s := start(t, `
defaults: {rate: 1/s, production: true}
limiters:
  loud: {}
  silenced: {without_findings: proxies-undeclared}
  test: {production: false}
`, weirconfig.Code{})
	check(t, s.Reload())
	if found := s.Doctor(); len(found) != 1 || found[0].Limiter != "loud" {
		t.Errorf("findings are %v, want one for loud", found)
	}
	equal(t, "lines logged", s.log.count("\n"), 1)
}

func TestACapitalMIsAMinuteAndAFinding(t *testing.T) {
	s := start(t, `
limiters:
  month: {rate: 5000/1M}
  plans: {rate: 1/s, plans: {pro: "1/s; 9 per M", free: 1/s}}
  plain: {rate: "1M/day, 100-M, 5/15m, 5/Min, 5/1MS"}
`, everything())
	check(t, s.Reload())
	equal(t, "the rate", s.rate("month"), "5000/min")
	var found []string
	for _, f := range s.Doctor() {
		line, _, _ := strings.Cut(f.Message, ":")
		found = append(found, f.Code+" "+f.Limiter+" "+line)
	}
	equal(t, "findings", strings.Join(found, ", "), "rate-ambiguous month line 3, rate-ambiguous plans line 4")
	equal(t, "lines logged", s.log.count("rate-ambiguous"), 2)
}

func TestMergeKeys(t *testing.T) {
	s := start(t, `
x-first: &first {rate: 1/s, shadow: true}
x-second: &second {rate: 2/s, key: user}
limiters:
  a: {shadow: false, <<: [*first, *second]}
`, weirconfig.Code{})
	st := s.limiter("a").Status()
	equal(t, "the limiter", fmt.Sprintf("%v %v %v", st.Rate, st.Key, st.Shadow), "1/s user false")
}

func TestPlans(t *testing.T) {
	s := start(t, "limiters: {api: {rate: 2/min, key: user, plans: {pro: 5/min}}}", weirconfig.Code{
		Plan:     everything().Plan,
		Defaults: []weir.Option{weir.WithUser(func(r weir.Request) string { return r.Header.Get("User") })},
		Limiters: map[string][]weir.Option{"api": {weir.WithSkip(func(r weir.Request) bool { return r.Header.Get("Skip") != "" })}},
	})
	api := s.limiter("api")
	equal(t, "admitted on an unlisted plan", admitted(api, request("User", "bob", "Plan", "free")), 2)
	equal(t, "admitted on pro", admitted(api, request("User", "ann", "Plan", "pro")), 5)

	check(t, s.reload("limiters: {api: {rate: 2/min, key: user, plans: {pro: 8/min}}}"))
	equal(t, "admitted when skipped", admitted(api, request("Skip", "1")), plenty)
	pro, err := s.Rate("api", "pro")
	check(t, err)
	d, err := api.User("ann").At(pro).Take(t.Context(), 1)
	check(t, err)
	equal(t, "what ann has left", d.Remaining, 2)
	free, err := s.Rate("api", "free")
	check(t, err)
	equal(t, "an unlisted plan's rate", free.String(), "2/min")
	_, err = s.Rate("apo", "pro")
	wantError(t, err, `no limiter is named "apo"; did you mean "api"?`)
}
