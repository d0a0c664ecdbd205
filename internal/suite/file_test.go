package suite

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/rewrite"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// load returns the limits in a file with that text, and a way to put another in force.
func (a *app) load(text string) (limits *weirconfig.Limits, reload func(text string)) {
	a.Helper()
	path := filepath.Join(a.TempDir(), "limits.yaml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			a.Fatal(err)
		}
	}
	write(text)
	limits, err := weirconfig.Load(path, weirconfig.Code{Defaults: a.options(), Logger: quiet})
	if err != nil {
		a.Fatal(err)
	}
	return limits, func(text string) {
		write(text)
		a.equal("Reload's error", limits.Reload(), nil)
	}
}

// guardWith mounts a file's gate at the root, and serves the patterns behind it.
func (a *app) guardWith(text string, patterns ...string) (reload func(text string)) {
	a.Helper()
	limits, reload := a.load(text)
	a.use(a.gate(limits.Gate()))
	for _, pattern := range patterns {
		a.handle(pattern, a.ok)
	}
	return reload
}

const shop = `
limiters:
  login: {rate: 1/min}
  api: {rate: 10/min}
routes:
  "POST /login": [login]
  "/api/": [api]
  "/api/export/{id}": [{limiter: api, cost: 4}]
  "/api/health": []
  "admin.example/login": [{limiter: api, cost: 10}]
`

var post = method(http.MethodPost)

func TestFileRoutes(t *testing.T) {
	rule(t, "the most specific route applies, alone, and with none nothing does", func(a *app) {
		a.guardWith(shop, "/login", "/api/items", "/api/export/{id}", "/api/health")
		a.expect("200 429", "/login", post).quota(1, 0).waits(60).says(refusalJSON(60))
		a.expect("200 200", "/login").noQuota()
		a.expect("200", "/api/items?next=/api/health").quota(10, 9)
		a.expect("200 200 429", "/api/export/7").quota(10, 1)
		a.expect("200 200", "/api/health").noQuota()
		a.expect("404 429", "/api/missing").quota(10, 0)
	})
	rule(t, "a route may name a host", func(a *app) {
		a.guardWith(shop, "/login")
		a.listen()
		a.expect("200 429", "/login", func(r *http.Request) { r.Host = "ADMIN.example.:8080" }).quota(10, 0)
		a.expect("200", "/login").noQuota()
	})
	rule(t, "the mounted gate follows a reload, and keeps the hits", func(a *app) {
		reload := a.guardWith(shop, "/login", "/about")
		a.expect("200 429", "/login", post)
		a.expect("200", "/about").noQuota()
		reload(strings.Replace(shop, "1/min", "3/min", 1) + `  "/about": [login]`)
		a.expect("200", "/about").quota(3, 1)
		a.expect("200 429", "/login", post)
	})
	rule(t, "a file's keys, proxies, statuses, meters and places all work", func(a *app) {
		limits, _ := a.load(`
defaults: {trusted_proxies: 1}
limiters:
  address: {rate: 2/min}
  login: {rate: 1/min, key: "field:email", count_only: [401]}
  tokens: {rate: "1000/min, 1 in flight", key: bearer, meter: tokens}
routes:
  "/{$}": [address]
  "POST /login": [login]
  "/chat": [{limiter: tokens, cost: 500}]
`)
		a.use(a.gate(limits.Gate()))
		a.handle("/", a.ok)
		a.handle("/login", answer)
		a.handle("/chat", reports(7, a.ok))
		a.expect("200 200 429", "/", xff("203.0.113.1"))
		a.expect("200", "/", xff("203.0.113.2"))
		a.expect("200 200", "/login?200", posting("email=ann"))
		a.expect("401 429", "/login?401", posting("email=ann"))
		a.expect("401", "/login?401", posting("email=bob"))
		a.expect("200 200 200", "/chat", header("Authorization", "Bearer k")).quota(1000, 1000-2*7-500)
	})
	ruleFor(t, "fiber", "after Fiber rewrites a path or a method, the new one counts", func(a *app) {
		override := func(c fiber.Ctx) error { c.Method(c.Get("X-Method", c.Method())); return c.Next() }
		a.use(rewrite.New(rewrite.Config{RuleList: []rewrite.Rule{{From: "/old", To: "/login"}}}), override)
		a.guardWith(shop, "/login")
		a.expect("200 429", "/old", post)
		a.expect("429", "/login", header("X-Method", "POST"))
	})
}

// Fiber by default ignores letter case and final slashes, and its server takes targets
// that net/http's would not. Here its own router says which spellings reach a handler.
func TestFiberReachesNoHandlerUnpaid(t *testing.T) {
	const file = `
limiters:
  login: {rate: 1000000/min}
  user: {rate: 1000000/min}
routes:
  "POST /a/login": [login]
  "/a/{id}/x": [user]
  "/free/": []
`
	spellings := 2000
	if testing.Short() {
		spellings = 500
	}
	for i := range 8 {
		config := fiber.Config{CaseSensitive: i&1 != 0, StrictRouting: i&2 != 0, UnescapePath: i&4 != 0}
		name := fmt.Sprintf("CaseSensitive %t, StrictRouting %t, UnescapePath %t", config.CaseSensitive, config.StrictRouting, config.UnescapePath)
		ruleFor(t, "fiber", name, func(a *app) {
			a.router = newFiberWith(config)
			limits, _ := a.load(file)
			a.use(a.gate(limits.Gate()))
			used := func(name string, r weir.Request) int {
				usage, _ := limits.Registry().MustSelect(name)[0].Actor(r).Usage(a.Context())
				return usage.Rates[0].Used
			}
			reached := map[string]bool{}
			for pattern, limiter := range map[string]string{"/a/login": "login", "/a/{id}/x": "user"} {
				a.handle(pattern, func(c *call) error {
					r := c.request()
					if reached[r.RequestURI] = true; used(limiter, r) != 1 {
						a.Errorf("%q reached %s and paid %s %d", r.RequestURI, pattern, limiter, used(limiter, r))
					}
					return nil
				})
			}
			random := rand.New(rand.NewPCG(uint64(i), 16))
			for n := range spellings {
				target := garble(random, []string{"/a/login", "/a/7/x"}[n%2])
				a.get("/", post, from(fmt.Sprintf("10.0.%d.%d:80", n/256, n%256)), func(r *http.Request) { r.RequestURI = target })
			}
			if len(reached) < spellings/200 {
				a.Errorf("only %d spellings reached a handler", len(reached))
			}
		})
	}
}

// garble makes a few changes to a path, of the kinds that a server may overlook.
func garble(random *rand.Rand, path string) string {
	noise := []string{"/", "/.", "/..", "/free/..", "/%2e", "/y/%2E%2e", "/%/..", "/%zz/..", "%2f", "%", "%25", ";", "?", "#", `\`, "+", "\xff"}
	for range 1 + random.IntN(3) {
		at := random.IntN(len(path))
		switch before, c, after := path[:at], path[at:at+1], path[at+1:]; random.IntN(7) {
		case 0:
			path = before + strings.ToUpper(c) + after
		case 1:
			path = fmt.Sprintf("%s%%%x%s", before, c, after)
		case 2:
			path += noise[random.IntN(len(noise))]
		case 3:
			path = []string{"http://example.com" + path, "/" + path, strings.TrimPrefix(path, "/")}[random.IntN(3)]
		default:
			at = max(0, strings.LastIndexByte(path[:at+1], '/'))
			path = path[:at] + noise[random.IntN(len(noise))] + path[at:]
		}
	}
	return path
}
