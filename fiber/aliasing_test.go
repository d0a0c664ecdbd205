package weirfiber_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

// A keeper holds on to strings, each beside a copy made at once.
type keeper struct {
	mu   sync.Mutex
	kept []func() string
	was  []string
}

func (k *keeper) keep(read func() string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kept, k.was = append(k.kept, read), append(k.was, strings.Clone(read()))
}

func (k *keeper) keepText(text string) { k.keep(func() string { return text }) }

func (k *keeper) keepRequest(r weir.Request) {
	k.keep(func() string {
		return fmt.Sprint(r.Method, r.Host, r.RequestURI, r.URL, r.Proto, r.RemoteAddr, r.Header)
	})
}

func (k *keeper) changed() (n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for i, read := range k.kept {
		if read() != k.was[i] {
			n++
		}
	}
	return n
}

// Every client has a name of the same length, so a string that still pointed into Fiber's
// buffers would turn into another's name. Under -race, reading it is also a data race.
func TestNothingKeptAliasesFibersBuffers(t *testing.T) {
	const connections, clientsEach = 4, 10
	local := func(r weir.Request) string { return r.Value("user").(string) }
	for name, c := range map[string]struct {
		key   weir.Option
		actor func(*weir.Limiter, string) weir.Actor
		keeps func(*keeper) weir.Option // may be nil
	}{
		"ByHeader": {weir.ByHeader("X-Name"), (*weir.Limiter).Header, func(k *keeper) weir.Option {
			return weir.WithKnownKeys(func(key string) bool { k.keepText(key); return true })
		}},
		"ByBearer":          {weir.ByBearer(), (*weir.Limiter).Header, nil},
		"ByUser in a local": {weir.ByUser(), (*weir.Limiter).User, nil},
		"By from a local":   {weir.By(local), (*weir.Limiter).Key, nil},
		"ByField":           {weir.ByField("name"), (*weir.Limiter).Key, nil},
		"a callback": {weir.ByHeader("X-Name"), (*weir.Limiter).Header, func(k *keeper) weir.Option {
			return weir.WithSkip(func(r weir.Request) bool { k.keepRequest(r); return false })
		}},
		"a responder": {weir.ByHeader("X-Name"), (*weir.Limiter).Header, func(k *keeper) weir.Option {
			return weir.WithResponder(func(w http.ResponseWriter, r weir.Request, _ weir.Decision) {
				k.keepRequest(r)
				k.keepText(w.Header().Get("X-Echo"))
			})
		}},
		"a header function": {weir.ByHeader("X-Name"), (*weir.Limiter).Header, func(k *keeper) weir.Option {
			return weir.WithHeaderFunc(func(h http.Header, _ weir.Decision) {
				k.keepText(h.Get("X-Echo"))
				k.keepText(h.Get("X-RateLimit-Remaining"))
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var k keeper
			opts := []weir.Option{
				c.key, weir.WithMeter("tokens"),
				weir.WithObserver(func(e weir.Event) { k.keep(e.Client) }),
				weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) { k.keepText(id); return weir.Rate{}, nil }, time.Hour),
			}
			if c.keeps != nil {
				opts = append(opts, c.keeps(&k))
			}
			l, calls := perHour(2, opts...), make(chan context.Context, 2*connections*clientsEach)
			app := fiber.New()
			app.Use(func(c fiber.Ctx) error {
				c.Locals("user", c.Get("X-Name"))
				c.Set("X-Echo", c.Get("X-Name"))
				return c.Next()
			}, weirfiber.Limit(l))
			app.Post("/:name", func(c fiber.Ctx) error {
				weirfiber.SetUser(c, c.Params("name"))
				r := weirfiber.Request(c)
				k.keepRequest(r)
				k.keepText(r.User())
				k.keep(l.Actor(r).String)
				calls <- c.Context()
				return nil
			})

			addr := listen(t, app)
			nameOf := func(connection, i int) string { return fmt.Sprintf("client-%d-%02d", connection, i) }
			var running sync.WaitGroup
			for connection := range connections {
				client := dial(t, addr)
				running.Go(func() {
					for _, want := range []string{"200", "200", "429"} {
						for i := range clientsEach {
							name := nameOf(connection, i)
							client.expect(want, "POST /"+name+"?q="+name, append([]string{"X-Name: " + name, "Authorization: Bearer " + name}, form("name="+name)...)...)
						}
						equal(t, "strings that have changed", k.changed(), 0)
					}
				})
			}
			running.Wait()

			// A late report goes to the key that the request left behind.
			for range len(calls) {
				weir.Meter(<-calls, "tokens", 10)
			}
			for i := range connections * clientsEach {
				usage, _ := c.actor(l, nameOf(i%connections, i/connections)).Usage(t.Context())
				equal(t, "a client's tokens", usage.Rates[0].Used, 20)
			}
		})
	}
}
