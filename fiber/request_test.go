package weirfiber_test

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

func TestACallbackSeesTheWholeRequest(t *testing.T) {
	seen := make(chan string, 1)
	app := fiber.New()
	app.Use(weirfiber.Limit(perHour(9, weir.WithSkip(func(r weir.Request) bool {
		seen <- fmt.Sprintln(r.RemoteAddr, r.Method, r.Host, r.URL.Path, r.URL.Query(), r.Proto, r.Route(), r.Header)
		return false
	}))))
	app.Put("/files/:name", hello)
	c := dial(t, listen(t, app))
	for target, path := range map[string]string{"/files/a%20b": "/files/a b", "/files/100%": "/files/100%", "/files/%zz%41": "/files/%zzA"} {
		c.expect("200", "PUT "+target+"?q=1", "x-tag: a", "Cookie: id=7", "X-TAG: b", "Content-Length: 0")
		equal(t, "request", <-seen, fmt.Sprintln(c.LocalAddr(), "PUT app.test", path, "map[q:[1]] HTTP/1.1 /files/:name map[Content-Length:[0] Cookie:[id=7] X-Tag:[a b]]"))
	}
}

func TestHeadersAreFoundInAnyLetterCase(t *testing.T) {
	for _, config := range []fiber.Config{{}, {DisableHeaderNormalizing: true}} {
		app := fiber.New(config)
		app.Use(weirfiber.Limit(perHour(1, weir.ByHeader("X-API-Key"), weir.WithTrustedProxies(1))), hello)
		c := dial(t, listen(t, app))
		c.expect("200", "GET /", "X-Api-Key: a")
		c.expect("429", "GET /", "x-api-KEY: a")
		c.expect("200", "GET /", "X-Forwarded-For: 203.0.113.1")
		c.expect("429", "GET /", "X-Forwarded-For: 1.1.1.1", "x-forwarded-for: 203.0.113.1")
		c.expect("200", "GET /") // nothing is left of those
	}
}

func TestDeletingAHeaderDoesNotPutAForgedAddressLast(t *testing.T) {
	app := fiber.New()
	app.Use(func(c fiber.Ctx) error { c.Request().Header.Del("X-Secret"); return c.Next() })
	app.Use(weirfiber.Limit(perHour(1, weir.WithTrustedProxies(1))), hello)
	c := dial(t, listen(t, app))
	for i, want := range []string{"200", "429", "429"} {
		c.expect(want, "GET /", "X-Secret: 1", fmt.Sprint("X-Forwarded-For: 1.1.1.", i), "X-Forwarded-For: 203.0.113.1")
	}
}

func TestFibersOwnProxySettingsPlayNoPart(t *testing.T) {
	app := fiber.New(fiber.Config{ProxyHeader: "X-Forwarded-For", TrustProxy: true, TrustProxyConfig: fiber.TrustProxyConfig{Loopback: true}})
	l := perHour(1)
	app.Use(weirfiber.Limit(l), func(c fiber.Ctx) error { return c.SendString(c.IP()) })
	c := dial(t, listen(t, app))
	_, ip := c.expect("200", "GET /", "X-Forwarded-For: 203.0.113.1")
	equal(t, "Fiber's address", ip, "203.0.113.1")
	c.expect("429", "GET /", "X-Forwarded-For: 203.0.113.2")
	if found := l.Doctor(); len(found) != 1 || found[0].Code != "proxy-ignored" {
		t.Errorf("the findings are %v, want proxy-ignored", found)
	}
}

// inMemory returns a function that serves one request from peer, as a server would.
func inMemory(limit fiber.Handler) func(peer net.Addr) (status int) {
	app, call := fiber.New(), new(fasthttp.RequestCtx)
	app.Get("/", limit, hello)
	call.Request.SetRequestURI("/")
	call.Request.Header.Set("Accept", "application/json")
	call.Request.Header.Set("X-Forwarded-For", "203.0.113.1")
	handler := app.Handler()
	return func(peer net.Addr) int {
		call.ResetUserValues()
		call.Response.Reset()
		call.SetRemoteAddr(peer)
		handler(call)
		return call.Response.StatusCode()
	}
}

func TestEveryOctetReachesTheKey(t *testing.T) {
	l := perHour(1, weir.WithTrustedProxies(0))
	serve := inMemory(weirfiber.Limit(l))
	for i := range 256 {
		addr := netip.AddrFrom4([4]byte{byte(i), byte(255 - i), byte(i * 7), byte(i)})
		serve(net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr, 80)))
		if d, _ := l.IP(addr).Peek(t.Context()); d.Allowed {
			t.Errorf("%v was not charged", addr)
		}
	}
}

func TestAllocations(t *testing.T) {
	peer := &net.TCPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 80}
	for _, c := range []struct {
		limit, status int
		most          float64
	}{{10_000, http.StatusOK, 0}, {1_000_000, http.StatusOK, 1}, {1, http.StatusTooManyRequests, 1}} {
		serve := inMemory(weirfiber.Limit(perHour(c.limit, weir.WithTrustedProxies(1))))
		// The least of several, since under -race a pool drops some of what it is given.
		least := c.most + 100
		for range 50 {
			least = min(least, testing.AllocsPerRun(1, func() { serve(peer) }))
		}
		if status := serve(peer); status != c.status || least > c.most {
			t.Errorf("got a %d with %v allocations, want a %d with %v", status, least, c.status, c.most)
		}
	}
}
