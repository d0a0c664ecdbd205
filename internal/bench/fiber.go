package main

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"github.com/gofiber/fiber/v3"
	fiberlimiter "github.com/gofiber/fiber/v3/middleware/limiter"
	"github.com/valyala/fasthttp"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

// fiber is routers for Fiber, which serves no http.Request.
func (b *bench) fiber() error {
	for _, o := range []outcome{allAllowed, allRefused} {
		own := func(algorithm fiberlimiter.Handler) fiber.Handler {
			return fiberlimiter.New(fiberlimiter.Config{Max: o.quota.limit, Expiration: o.quota.per, LimiterMiddleware: algorithm})
		}
		var jobs []job
		for _, c := range []struct {
			name  string
			limit fiber.Handler
		}{
			{noLimiter, nil},
			{sameHeaders, o.answerAsWeir},
			{weirBucket, weirfiber.Limit(weir.MustNew(o.quota.bucket(), quiet))},
			{weirWindow, weirfiber.Limit(weir.MustNew(o.quota.window(), quiet))},
			{"Weir window, with a callback", weirfiber.Limit(weir.MustNew(o.quota.window(), quiet, weir.WithSkip(skipNone)))},
			{"Fiber's limiter", own(fiberlimiter.FixedWindow{})},
			{"Fiber's limiter, sliding", own(fiberlimiter.SlidingWindow{})},
		} {
			if !b.includes(c.name) || c.name == noLimiter && o == allRefused {
				continue
			}
			j, err := o.fiberJob(c.name, newFiber(c.limit))
			if err != nil {
				return err
			}
			jobs = append(jobs, j)
		}
		results, err := b.race(jobs, load{manyClients, 1, b.turn})
		if err != nil {
			return err
		}
		least := map[outcome]float64{allAllowed: 1.1, allRefused: 0.7}[o]
		b.printRace("Fiber, "+o.name, "Fiber's limiter refuses with Retry-After and fixed text. Weir adds six more headers, and negotiates JSON.",
			results, floor{bucket: least, window: least})
	}
	return nil
}

func skipNone(weir.Request) bool { return false }

// answerAsWeir sends a response like Weir's and decides nothing, which shows how much of
// Weir's time any limiter would need to say as much.
func (o outcome) answerAsWeir(c fiber.Ctx) error {
	response := c.Response()
	lines := weirsHeaders[:3]
	if o == allRefused {
		lines = weirsHeaders
	}
	for _, line := range lines {
		response.Header.SetCanonical(line[0], line[1])
	}
	if o == allAllowed {
		return c.Next()
	}
	response.SetStatusCode(o.status)
	response.SetBodyString(`{"error":"rate_limited","message":"Too Many Requests","retry_after":3600}`)
	return nil
}

var weirsHeaders = [][2][]byte{
	{[]byte("X-Ratelimit-Limit"), []byte("100")},
	{[]byte("X-Ratelimit-Remaining"), []byte("0")},
	{[]byte("X-Ratelimit-Reset"), []byte("1800000000")},
	{[]byte("Retry-After"), []byte("3600")},
	{[]byte("X-Should-Retry"), []byte("false")},
	{[]byte("Cache-Control"), []byte("no-store")},
	{[]byte("Vary"), []byte("Accept")},
	{[]byte("Content-Type"), []byte("application/json")},
}

func newFiber(limit fiber.Handler) fasthttp.RequestHandler {
	app := fiber.New()
	if limit != nil {
		app.Use(limit)
	}
	app.Get(path, func(c fiber.Ctx) error { return c.SendString("ok") })
	return app.Handler()
}

// fiberJob is job for a Fiber app. Like a server, it uses one request again and again.
func (o outcome) fiberJob(name string, app fasthttp.RequestHandler) (job, error) {
	call := new(fasthttp.RequestCtx)
	call.Request.SetRequestURI(path)
	peers := make([]net.Addr, manyClients)
	for client, r := range apiClient.requests() {
		peers[client] = net.TCPAddrFromAddrPort(netip.MustParseAddrPort(r.RemoteAddr))
	}
	for name, lines := range apiClient.header() {
		call.Request.Header.Set(name, lines[0])
	}
	serve := func(client int) (status int) {
		call.ResetUserValues()
		call.Response.Reset()
		call.SetRemoteAddr(peers[client])
		app(call)
		return call.Response.StatusCode()
	}
	for client := range peers {
		for i := range o.warmUps {
			if status := serve(client); i == 0 && status != http.StatusOK && name != sameHeaders {
				return job{}, fmt.Errorf("%s answered a client's first request with %d", name, status)
			}
		}
	}
	return job{name, func(client int) bool { return serve(client) == o.status && len(call.Response.Body()) > 0 }}, nil
}
