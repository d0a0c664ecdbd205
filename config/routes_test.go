package weirconfig_test

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// sent returns the request that a server reads from a request line such as "GET /a".
func sent(line, host string) (*http.Request, error) {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(line + " HTTP/1.1\r\nHost: " + cmp.Or(host, "localhost") + "\r\n\r\n")))
	if err == nil {
		r.RemoteAddr = "192.0.2.1:1"
	}
	return r, err
}

// A till lists what the gate of a service charges.
type till struct {
	*service
	charged []string
}

func startTill(t *testing.T, content string, code weirconfig.Code) *till {
	t.Helper()
	s := &till{service: start(t, content, code)}
	s.Registry().Observe(func(e weir.Event) {
		s.charged = append(s.charged, strings.TrimSuffix(fmt.Sprint(e.Limiter, "*", e.Cost), "*1"))
	})
	return s
}

// charges returns the limiters that a request pays, sorted, with any cost above 1.
func (s *till) charges(line, host string) string {
	s.t.Helper()
	r, err := sent(line, host)
	check(s.t, err)
	before := *r.URL
	s.charged = nil
	s.Gate().Check(http.Header{}, weir.NewRequest(r, nil))
	equal(s.t, "the URL afterwards", *r.URL, before)
	slices.Sort(s.charged)
	return strings.Join(s.charged, " ")
}

const shop = `defaults: {rate: 1000000/s}
limiters: {address: {}, login: {}, api: {}, tokens: {}, home: {}, user: {}, beta: {}, form: {}}
routes:
  "POST /login": [address, login]
  "/api/": [address, api]
  "POST /api/chat": [address, api, {limiter: tokens, cost: 500}]
  "POST /api/tokenize": {limiter: tokens, cost: 20}
  "/api/health": []
  "/api/café": none
  "/{$}": home
  "GET /users/{id}": user
  "beta.example.com/": beta
  "GET /form": []
  "/form": form
`

func TestTheMostSpecificRouteAppliesAlone(t *testing.T) {
	s := startTill(t, shop, weirconfig.Code{})
	for line, want := range map[string]string{
		"POST /login": "address login", "GET /login": "", "POST /login?next=/../api/": "address login",
		"GET /api/": "address api", "GET /api/Things/A%20B": "address api", "GET /api/chat": "address api",
		"POST /api/chat": "address api tokens*500", "POST /api/tokenize": "tokens*20",
		"GET /api/health": "", "GET /api/caf%C3%A9": "", "GET /api/health/deep": "address api",
		"GET /": "home", "GET /other": "", "GET /apiary": "", "GET /.well-known/x": "",
		"GET /users/7": "user", "HEAD /users/7": "user", "POST /users/7": "", "GET /users/7/posts": "", "GET /users/": "",
		"GET /form": "", "POST /form": "form",
	} {
		equal(t, "what "+line+" pays", s.charges(line, ""), want)
	}
}

func TestNoSpellingEscapesARoute(t *testing.T) {
	s := startTill(t, shop, weirconfig.Code{})
	for want, lines := range map[string][]string{
		"address login": {
			"post /login", "POST /LOGIN", "POST /login/", "POST /login//", "POST //login", "POST /%6cogin", "POST /%4Cogin",
			"POST /x/../login", "POST /x/%2e%2E/login", "POST /x%2f..%2flogin", "POST /./login/.", "POST /../../login",
			"POST /login;jsessionid=1", "POST /login%3Bx", "POST /login;x/y", "POST /x/y/..;/../login", "POST /x//../login", "POST /x//../../login",
			"POST /x/%2e%2e/a%2fb/../login", "POST /login#x", `POST /x\..\login`, "POST /log%C4%B1n", "POST http://other.example/login",
		},
		// Spelled otherwise, an exempt path may reach the handler of the route around it.
		"address api": {
			"GET /api", "GET /API/x", "GET /api/HEALTH", "GET /api/%68ealth", "GET /api/health/", "GET /api//health", "GET /api/x/../health",
			"GET /api/health/../x", "GET /api/health;x", "GET /api/../elsewhere", "GET /api/caf%c3%a9",
		},
		"address api login":      {"POST /api/../login"},
		"address api tokens*500": {"POST /api/chat/../tokenize/../chat", "POST /api/Chat"},
		"user":                   {"GET /users/a%2Fb", "GET /users%2F7", "GET /users/7/", "GET /users//"},
		"home":                   {"OPTIONS *", "CONNECT example.com:443", "GET http://localhost", "GET //", "GET /x/.."},
		"form":                   {"get /form"},
	} {
		for _, line := range lines {
			equal(t, "what "+line+" pays", s.charges(line, ""), want)
		}
	}
	for _, host := range []string{"beta.example.com", "BETA.example.com:8443", "beta.example.com.", "beta.example.com.:"} {
		equal(t, "what "+host+" pays", s.charges("POST /login", host), "beta")
	}
}

func TestALimiterOfSeveralRoutesIsChargedOnceAtItsHighestCost(t *testing.T) {
	const file = "limiters: {a: {rate: 1000/s}}\nroutes: {/own: a, /OWN: {limiter: a, cost: 20}, /Own: {limiter: a, cost: 5}}\n"
	for own, want := range map[int]string{3: "a*20", 70: "a*70"} {
		s := startTill(t, file, weirconfig.Code{Defaults: []weir.Option{weir.WithCost(func(weir.Request) int { return own })}})
		equal(t, "the charge", s.charges("GET /own", ""), want)
	}
}

func TestLongPaths(t *testing.T) {
	s := startTill(t, shop, weirconfig.Code{})
	for name, c := range map[string]struct{ path, want string }{
		"one segment":   {"/api/" + strings.Repeat("A", 1<<20), "address api"},
		"escapes":       {"/api/" + strings.Repeat("%41", 1<<20/3), "address api"},
		"slashes":       {strings.Repeat("/", 1<<20) + "login", "address login"},
		"many segments": {"/api" + strings.Repeat("/a", 10_000), "address api"},
		"many dots":     {strings.Repeat("/a", 5000) + strings.Repeat("/..", 5000) + "/login", "address login"},
		"every trick, so every route": {
			strings.Repeat(`/a;b//./%2e%2f%3b\c/..`, 1<<20/22), "address api beta form home login tokens*500 user",
		},
	} {
		equal(t, "what a path of "+name+" pays", s.charges("POST "+c.path, ""), c.want)
	}
}

func TestWithNoRoutesEveryLimiterOfTheFileApplies(t *testing.T) {
	for _, routes := range []string{"", "routes:\n", "routes: {}\n"} {
		s := startTill(t, "limiters: {a: {rate: 9/s}, b: {rate: 9/s}}\n"+routes, weirconfig.Code{})
		s.Registry().For("own").MustRegister()
		equal(t, "the charges", s.charges("GET /x", ""), "a b")
		equal(t, "findings", len(s.Doctor()), 0)
	}
	equal(t, "a node's charges", startTill(t, wholeNode, weirconfig.Code{}).charges("GET /", ""), weirconfig.NodeName)
}

func TestACostNeedsToFitOnlyOnePlan(t *testing.T) {
	s := startTill(t, "limiters: {a: {rate: 10/s, plans: {pro: 50/s}}}\nroutes: {/: {limiter: a, cost: 50}}\n", weirconfig.Code{Plan: everything().Plan})
	wantError(t, s.reload("limiters: {a: {rate: 10/s, plans: {pro: 49/s}}}\nroutes: {/: {limiter: a, cost: 50}}\n"), ":2: a cost of 50 can never fit")
}

func TestALimiterThatNoRouteUsesIsReported(t *testing.T) {
	s := start(t, "defaults: {rate: 1/s}\nlimiters:\n  a: {}\n  b: {}\n  jobs: {without_findings: limiter-unrouted}\nroutes: {/: a}\n", weirconfig.Code{})
	if found := s.Doctor(); len(found) != 1 || found[0].Code != "limiter-unrouted" || found[0].Limiter != "b" {
		t.Errorf("the findings are %v", found)
	}
}

func TestReloadDropsOnlyFromAFileMarkedAsComplete(t *testing.T) {
	const one, two = "limiters: {a: {rate: 2/min}}\nroutes:\n  /a/{x}: a\n", "limiters: {a: {rate: 2/min}, b: {rate: 1/min}}\nroutes:\n  /a/{x}: a\n  /b: b\n"
	s := startTill(t, one, weirconfig.Code{})
	check(t, s.reload(two))
	equal(t, "a new route's charges", s.charges("GET /b", ""), "b")
	check(t, s.reload(strings.Replace(two, "{x}", "{renamed}", 1)))

	wantError(t, s.reload(strings.TrimSuffix(two, "  /b: b\n")), `route "/b" is missing, so the file may be half written; if it is complete, end it with the line "..."`)
	wantError(t, s.reload(one), `limiter "b" is missing`)
	equal(t, "the charges after a refused reload", s.charges("GET /b", ""), "b")

	check(t, s.reload(one+"...\n"))
	equal(t, "a dropped route's charges", s.charges("GET /b", ""), "")
	equal(t, "limiters", len(s.Registry().Limiters()), 1)

	check(t, s.reload(two+"...\n"))
	equal(t, "admitted by the limiter that came back", admitted(s.limiter("b"), request()), 1)
	wantError(t, s.reload(strings.Replace(one, "2/min", "3/min", 1)+"...\n"), `"b": the program has asked for it by name`)
	equal(t, "the rate after a refused reload", s.rate("a"), "2/min")
	equal(t, "the charges after a refused reload", s.charges("GET /b", ""), "b")
}

func TestRoutesChangeUnderTraffic(t *testing.T) {
	file := func(i int) string {
		return fmt.Sprintf("limiters: {a: {rate: 90/min, plans: {p%d: 1/s}}, b%[1]d: {rate: 1000/s}}\nroutes: {/: [a, b%[1]d]}\n...\n", i)
	}
	s := start(t, file(0), weirconfig.Code{Plan: everything().Plan})
	var wg sync.WaitGroup
	var counts [2]int
	for i := range counts {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for range 500 {
				if _, refusal := s.Gate().Check(http.Header{}, weir.NewRequest(request(), nil)); refusal == nil {
					counts[i]++
				}
				_, _ = s.Rate("a", "pro")
				s.Doctor()
			}
		}()
	}
	for i := range 20 {
		check(t, s.reload(file(i)))
	}
	wg.Wait()
	equal(t, "admitted in all", counts[0]+counts[1], 90)
}

func TestTrustsProxy(t *testing.T) {
	for _, c := range []struct {
		defaults, peer string
		want           bool
	}{
		{"", "10.0.0.1:1", false},
		{"trusted_proxies: 0", "10.0.0.1:1", false},
		{"trusted_proxies: 1", "192.0.2.1:1", true},
		{"trusted_networks: [10.0.0.0/8, 'fe80::1']", "[::ffff:10.0.0.1]:1", true},
		{"trusted_networks: [10.0.0.0/8, 'fe80::1']", "[fe80::1%eth0]:1", true},
		{"trusted_networks: 10.0.0.0/8, trusted_proxies: 1", "192.0.2.1:1", false},
		{"trusted_networks: 0.0.0.0/1", "junk", false},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr = c.peer
		s := start(t, "limiters: {a: {rate: 1/s, "+c.defaults+"}}", weirconfig.Code{})
		equal(t, "trust in "+c.peer+" under "+c.defaults, s.TrustsProxy(r), c.want)
	}
}

func TestAStandaloneProgramRefusesWhatNeedsCode(t *testing.T) {
	for setting, want := range map[string]string{
		"key: user":                      "key: user needs a Go program",
		"key: 'custom:x'":                "key: custom:x needs a Go program",
		"key: bearer, known_keys: true":  "known_keys needs a keys_file",
		"key: bearer, plans: {pro: 2/s}": "a keys_file that gives each key's plan",
		"per_route: true":                "per_route needs a Go program's router",
		"error_handler_body: true":       "error_handler_body needs",
		"failure: open":                  "failure needs a shared store",
	} {
		_, err := weirconfig.Load(save(t, "limiters:\n  a: {rate: 1/s, "+setting+"}"), weirconfig.Code{Standalone: true})
		if wantError(t, err, want); err != nil && (strings.Contains(err.Error(), "Code.") || !strings.Contains(err.Error(), ":2: ")) {
			t.Errorf("the error is %v", err)
		}
	}
}

// ServeMux gives "/a//" to the first route, and other routers to the last.
func TestAnEmptySegmentMayOrMayNotMatchAWildcard(t *testing.T) {
	s := startTill(t, `
defaults: {rate: 1000/s}
limiters: {tree: {}, item: {}}
routes: {"/a/": tree, "/a/{$}": [], "/a/{id}/{$}": item}
`, weirconfig.Code{})
	equal(t, "what it pays", s.charges("GET /a//", ""), "item tree")
}
