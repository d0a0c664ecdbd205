package suite

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// An application has a limiter for each endpoint, named by its pattern, and
// records which were charged for the last request and whose handler ran.
type application struct {
	endpoints []endpoint
	gate      *weir.Gate
	charged   []string
	ran       string
}

func newApplication(t testing.TB, endpoints []endpoint) *application {
	a := &application{endpoints: slices.Clone(endpoints)}
	limiters, routes := "limiters:\n", "routes:\n"
	for i, e := range endpoints {
		a.endpoints[i].handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { a.ran = e.pattern() })
		limiters += fmt.Sprintf("  %q: {rate: unlimited}\n", e.pattern())
		routes += fmt.Sprintf("  %q: [%[1]q]\n", e.pattern())
	}
	limits := load(t, limiters+routes)
	limits.Registry().Observe(func(e weir.Event) { a.charged = append(a.charged, e.Limiter) })
	a.gate = limits.Gate()
	return a
}

func load(t testing.TB, content string) *weirconfig.Limits {
	path := filepath.Join(t.TempDir(), "limits.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	limits, err := weirconfig.Load(path, weirconfig.Code{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return limits
}

// send reports false for a target that no server would accept.
func (a *application) send(handler http.Handler, method, target string) bool {
	u, err := url.ParseRequestURI(target)
	if err != nil {
		return false
	}
	a.charged, a.ran = nil, ""
	handler.ServeHTTP(httptest.NewRecorder(), &http.Request{Method: method, URL: u, RequestURI: target, Header: http.Header{}, RemoteAddr: "192.0.2.1:1"})
	return true
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

var words = []string{"api", "login", "b"}

// someEndpoints returns routes that both ServeMux and the router accept together.
func someEndpoints(random *rand.Rand, router builder, methods ...string) (endpoints []endpoint) {
	gate := weir.NewGateFunc(func(weir.Request) []*weir.Gate { return nil })
	for range 8 {
		e := endpoint{method: pick(random, methods...), handler: http.NotFoundHandler()}
		for depth := range random.IntN(4) {
			e.path += "/" + pick(random, append(words, fmt.Sprintf("{p%d}", depth))...)
		}
		if e.path == "" || random.IntN(3) == 0 {
			e.path += pick(random, "/", "/{$}")
		}
		func() {
			defer func() { _ = recover() }()
			buildServeMux(gate, append(endpoints, e), 0)
			router.build(gate, append(endpoints, e), 0)
			endpoints = append(endpoints, e)
		}()
	}
	return endpoints
}

// somePath returns a path of one of the endpoints, or one just below it.
func somePath(random *rand.Rand, endpoints []endpoint) string {
	path := endpoints[random.IntN(len(endpoints))].in("$$", "$")
	for strings.Contains(path, "$") {
		path = strings.Replace(path, "$", pick(random, append(words, "7")...), 1)
	}
	if random.IntN(5) == 0 {
		path = strings.TrimSuffix(path, "/") + "/" + pick(random, words...)
	}
	return path
}

func respell(random *rand.Rand, path string) string {
	i := random.IntN(len(path))
	slash := strings.LastIndexByte(path[:i+1], '/')
	switch random.IntN(7) {
	case 0:
		return path[:i] + strings.ToUpper(path[i:i+1]) + path[i+1:]
	case 1:
		if i > 0 {
			return path[:i] + fmt.Sprintf(pick(random, "%%%02x", "%%%02X"), path[i]) + path[i+1:]
		}
	case 2:
		return path + pick(random, "/", "//", "/.", "/b/..", ";x", "%2F", "%2Fb")
	case 3:
		return "/" + strings.TrimSuffix(path[1:], "/")
	case 4: // an empty segment in place of one
		if end := strings.IndexByte(path[slash+1:], '/'); end >= 0 {
			return path[:slash+1] + path[slash+1+end:]
		}
		return path[:slash+1]
	}
	return path[:slash] + pick(random, "/", "/.", "/..", "/b/..", "/api/%2e%2e", "/b%2F..", "/b/..;", "/;x", "/b//..") + path[slash:]
}

func TestWhicheverHandlerRunsItsLimitersWereCharged(t *testing.T) {
	applications := 20
	if testing.Short() {
		applications = 3
	}
	for name, router := range builders {
		t.Run(name, func(t *testing.T) {
			random, handled := rand.New(rand.NewPCG(1, 2)), 0
			for range applications {
				// Routers differ on whether a method or a longer path wins, so an application has methods on all routes or none.
				a := newApplication(t, someEndpoints(random, router, [][]string{{""}, {"GET", "POST"}}[random.IntN(2)]...))
				for options := range 1 << router.options {
					handler := router.build(a.gate, a.endpoints, options)
					for range 800 >> router.options {
						method, path := pick(random, "GET", "POST", "GET", "POST", "HEAD", "post"), somePath(random, a.endpoints)
						for range random.IntN(4) {
							path = respell(random, path)
						}
						if !a.send(handler, method, path) || a.ran == "" {
							continue
						}
						if handled++; !slices.Contains(a.charged, a.ran) {
							t.Fatalf("with options %b, %s %s ran %q but was charged for %q, among %q", options, method, path, a.ran, a.charged, patterns(a.endpoints))
						}
					}
				}
			}
			if handled < 100*applications {
				t.Errorf("only %d requests reached a handler", handled)
			}
		})
	}
}

func patterns(endpoints []endpoint) (texts []string) {
	for _, e := range endpoints {
		texts = append(texts, e.pattern())
	}
	return texts
}

func TestAnOrdinaryPathPaysOnlyForTheRouteThatServeMuxPicks(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(3, 4)), 0
	for range 100 {
		a := newApplication(t, someEndpoints(random, builders["servemux"], "", "GET", "HEAD", "POST"))
		handler := buildServeMux(a.gate, a.endpoints, 0)
		for range 40 {
			method, path := pick(random, "GET", "HEAD", "POST", "PUT"), somePath(random, a.endpoints)
			// A router that ignores a final slash may pick a route that ends there instead.
			if a.send(handler, method, path+"/"); strings.HasSuffix(path, "/") || strings.Count(a.ran, "/") > strings.Count(path, "/") {
				continue
			}
			a.send(handler, method, path)
			if compared++; strings.Join(a.charged, "; ") != a.ran {
				t.Fatalf("%s %s ran %q but was charged for %q, among %q", method, path, a.ran, a.charged, patterns(a.endpoints))
			}
		}
	}
	if compared < 2000 {
		t.Errorf("only %d paths were compared", compared)
	}
}

func FuzzSpellings(f *testing.F) {
	a := newApplication(f, []endpoint{{path: "/"}, {path: "/api/"}, {path: "/api/{p1}/b"}, {path: "/api/login"}, {path: "/b/{$}"}, {path: "/b/{p1}"}})
	var handlers []http.Handler
	for _, name := range []string{"echo", "echov5", "chi", "servemux"} {
		for options := range 1 << builders[name].options {
			handlers = append(handlers, builders[name].build(a.gate, a.endpoints, options))
		}
	}
	f.Add("api/%2e%2e;x//b/../Login/")
	f.Add("b/7/8")
	f.Fuzz(func(t *testing.T, path string) {
		for i, handler := range handlers {
			if a.send(handler, http.MethodGet, "/"+path) && a.ran != "" && !slices.Contains(a.charged, a.ran) {
				t.Fatalf("router %d ran %q but was charged for %q", i, a.ran, a.charged)
			}
		}
	})
}
