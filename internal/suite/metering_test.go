package suite

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
)

// metered has an estimate of 100 tokens, and one place.
func (a *app) metered(opts ...weir.Option) *weir.Limiter {
	return a.limiter(weir.Window(10_000, time.Minute).And(weir.InFlight(1)), append(opts, weir.By(func(weir.Request) string { return "k" }),
		weir.WithMeter("tokens"), weir.WithCost(func(weir.Request) int { return 100 }))...)
}

// paid wants the client of a metered limiter to have paid so much, and to hold no place.
func (a *app) paid(l *weir.Limiter, tokens int) {
	a.Helper()
	usage, err := l.Key("k").Usage(a.Context())
	if err != nil {
		a.Fatal(err)
	}
	a.equal("tokens and places", []int{usage.Rates[0].Used, usage.Rates[1].Used}, []int{tokens, 0})
}

// reports runs then after a report of n tokens.
func reports(n int, then handler) handler {
	return func(c *call) error {
		weir.Meter(c.request().Context(), "tokens", n)
		return then(c)
	}
}

func TestMetering(t *testing.T) {
	rule(t, "a request pays what its handler reports", func(a *app) {
		l := a.metered()
		a.handle("/silent", a.ok, a.limit(l))
		a.handle("/free", reports(0, a.ok), a.limit(l))
		a.handle("/dear", reports(30_000, reports(10_000, a.ok)), a.limit(l))
		a.expect("200", "/silent").quota(10_000, 9900)
		a.expect("200 200", "/free").quota(10_000, 9800)
		a.paid(l, 100)
		a.expect("200 429", "/dear").quota(10_000, 0).waits(60)
		a.paid(l, 40_100)
	})
	rule(t, "a report reaches every enclosing middleware", func(a *app) {
		outer, inner := a.metered(), a.metered()
		a.use(a.limit(outer), a.auth(), a.limit(a.limiter(weir.InFlight(1))))
		a.handle("/", reports(7, a.ok), a.limit(inner))
		a.expect("200 200", "/?user=ann")
		a.paid(outer, 14)
		a.paid(inner, 14)
	})
	rule(t, "after a panic the higher cost stands, and the place is free", func(a *app) {
		l, boom := a.metered(), func(*call) error { panic("boom") }
		a.use(a.recoverer(), a.limit(l))
		a.handle("/less", reports(7, boom))
		a.handle("/more", reports(700, boom))
		a.expect("500", "/less")
		a.expect("500", "/more")
		a.paid(l, 800)
	})
	errorRule(t, "an error whose status is not yet known lowers no charge", func(a *app, _ errorRouter) {
		l := a.metered()
		a.handle("/", reports(7, func(*call) error { return errBadPassword }), a.limit(l))
		a.get("/")
		a.paid(l, 100)
	})
	rule(t, "a late report is charged to its own request", func(a *app) {
		l, other, kept := a.metered(), a.metered(), make(chan context.Context, 1)
		a.handle("/", reports(30, func(c *call) error { kept <- c.request().Context(); return nil }), a.limit(l))
		a.handle("/other", func(*call) error { weir.Meter(<-kept, "tokens", 5); return nil }, a.limit(other))
		a.expect("200", "/")
		a.expect("200", "/other") // which may reuse the router's context
		a.paid(l, 35)
		a.paid(other, 100)
	})
	ruleFor(t, "gin", "Gin's own context serves", func(a *app) {
		outer, inner := a.metered(), a.metered()
		report := gin.HandlerFunc(func(c *gin.Context) {
			weir.Meter(c, "tokens", 3)
			weir.Meter(context.WithoutCancel(c.Copy()), "tokens", 4)
		})
		a.handle("/", a.ok, a.limit(outer), a.limit(inner), report)
		a.handle("/plain", a.ok, report)
		a.expect("200", "/")
		a.expect("200", "/plain")
		a.paid(outer, 7)
		a.paid(inner, 7)
	})
	ruleFor(t, "fiber", "Fiber's own context serves", func(a *app) {
		outer, inner := a.metered(), a.metered()
		report := func(c fiber.Ctx) error {
			weir.Meter(c, "tokens", 3)
			weir.Meter(c.Context(), "tokens", 4)
			return c.Next()
		}
		a.handle("/", a.ok, a.limit(outer), a.limit(inner), report)
		a.handle("/plain", a.ok, report)
		a.expect("200", "/")
		a.expect("200", "/plain")
		a.paid(outer, 7)
		a.paid(inner, 7)
	})
	for name, opt := range map[string]weir.Option{"": weir.ByIP(), ", whatever the status": failures} {
		ruleFor(t, onNetHTTP, "a client that hangs up pays for what it got"+name, func(a *app) {
			l, done := a.metered(opt), make(chan int, 2)
			a.use(a.logger(func(status int) { done <- status }))
			a.handle("/", reports(3000, func(c *call) error {
				_, err := io.WriteString(c.w, "first\n")
				c.w.(http.Flusher).Flush()
				<-c.request().Context().Done()
				return err
			}), a.limit(l))
			a.listen()
			res, err := a.client.Get(home)
			if err != nil {
				a.Fatal(err)
			}
			line, _ := bufio.NewReader(res.Body).ReadString('\n')
			a.equal("the first line", line, "first\n")
			a.expect("429", "/").waits(1)
			receive(a, done)
			res.Body.Close()
			receive(a, done)
			a.paid(l, 3000)
		})
	}
}

func TestPlaces(t *testing.T) {
	rule(t, "no more are in the handler than there are places", func(a *app) {
		crowd := newCrowd(100)
		a.handle("/", crowd.hold(a.ok), a.limit(a.limiter(weir.InFlight(4))))
		a.equal("statuses", crowd.rush(a, "/"), map[int]int{200: 4, 429: 96})
		a.expect("200", "/").quota(4, 3)
	})
	rule(t, "a later middleware's refusal frees the place", func(a *app) {
		l := a.limiter(weir.InFlight(1))
		a.guard(a.limiter(weir.Deny()), a.limit(l))
		a.expect("429 429", "/").noQuota().has("Retry-After").says(`{"error":"rate_limited","message":"Too Many Requests","reason":"denied"}`)
		d, _ := l.IP(netip.MustParseAddr("192.0.2.1")).Peek(a.Context())
		a.equal("free places", d.Remaining, 1)
	})
}
