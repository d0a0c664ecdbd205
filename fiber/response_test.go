package weirfiber_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/adaptor"
	"github.com/gofiber/fiber/v3/middleware/timeout"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

var failures = weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized })

func TestFiveOfAHundredWrongPasswordsPass(t *testing.T) {
	for name, reject := range map[string]fiber.Handler{
		"a status":               func(c fiber.Ctx) error { return c.SendStatus(http.StatusUnauthorized) },
		"a status after a write": func(c fiber.Ctx) error { _ = hello(c); c.Status(http.StatusUnauthorized); return nil },
		"Fiber's error":          func(fiber.Ctx) error { return fiber.ErrUnauthorized },
		"a stream":               func(c fiber.Ctx) error { return c.Status(http.StatusUnauthorized).SendStream(strings.NewReader("no")) },
	} {
		t.Run(name, func(t *testing.T) {
			app := fiber.New()
			app.Use(weirfiber.Limit(perHour(5, failures)))
			app.Get("/right", hello)
			app.Get("/wrong", reject)
			c := dial(t, listen(t, app))
			c.expect("200 200 200 200 200 200", "GET /right")
			c.expect(strings.Repeat("401 ", 5)+strings.Repeat("429 ", 94)+"429", "GET /wrong")
		})
	}
}

func TestFunctionsChangeOnlyTheHeadersThatTheyTouch(t *testing.T) {
	app := fiber.New()
	app.Use(func(c fiber.Ctx) error {
		c.Cookie(&fiber.Cookie{Name: "a", Value: "1"})
		c.Set("X-Kept", "1")
		c.Set("X-Dropped", "1")
		return c.Next()
	})
	change := func(h http.Header) {
		h.Add("Set-Cookie", "b=2")
		h.Del("X-Dropped")
		h.Set("X-Left", h.Get("X-RateLimit-Remaining"))
	}
	app.Get("/header", weirfiber.Limit(perHour(1, weir.WithHeaderFunc(func(h http.Header, _ weir.Decision) { change(h) }))), hello)
	app.Get("/responder", weirfiber.Limit(perHour(1, weir.WithResponder(func(w http.ResponseWriter, _ weir.Request, _ weir.Decision) { change(w.Header()) }))), hello)
	c := dial(t, listen(t, app))
	c.expect("200", "GET /responder")
	for _, step := range [][2]string{{"200", "GET /header"}, {"429", "GET /header"}, {"429", "GET /responder"}} {
		h, _ := c.expect(step[0], step[1])
		equal(t, fmt.Sprint(step), fmt.Sprint(len(h["Set-Cookie"]), h["X-Kept"], h["X-Dropped"], h["X-Left"], h["X-Ratelimit-Limit"]), "2 [1] [] [0] [1]")
	}
}

// metered has an estimate of 100 tokens, and one place.
func metered() *weir.Limiter {
	return weir.MustNew(weir.Window(10_000, time.Hour).And(weir.InFlight(1)), quiet, weir.Global(),
		weir.WithMeter("tokens"), weir.WithCost(func(weir.Request) int { return 100 }))
}

func usage(t *testing.T, l *weir.Limiter) string {
	u, _ := l.Key("").Usage(t.Context())
	return fmt.Sprintf("%d tokens, %d in flight", u.Rates[0].Used, u.Rates[1].Used)
}

// settles waits for l's usage, which the server changes in its own time.
func settles(t *testing.T, l *weir.Limiter, want string) {
	t.Helper()
	for deadline := time.Now().Add(patience); usage(t, l) != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("got %s, want %s", usage(t, l), want)
		}
	}
}

func TestAStreamHoldsItsPlaceAndReportsUntilItEnds(t *testing.T) {
	for _, hangsUp := range []bool{false, true} {
		l, app, more := metered(), fiber.New(), make(chan struct{})
		app.Get("/", weirfiber.Limit(l), func(c fiber.Ctx) error {
			ctx := c.Context()
			return c.SendStreamWriter(func(w *bufio.Writer) {
				_, _ = w.WriteString("first\n")
				_ = w.Flush()
				<-more
				weir.Meter(ctx, "tokens", 7) // less than the estimate, so a late report would not count
				for hangsUp && w.Flush() == nil {
					_, _ = w.WriteString("more\n")
				}
			})
		})
		addr := listen(t, app)
		c := dial(t, addr)
		res := c.begin("GET /")
		line, _ := bufio.NewReader(res.Body).ReadString('\n')
		equal(t, "the first line and the quota", line+res.Header.Get("X-RateLimit-Remaining"), "first\n9900")
		dial(t, addr).expect("429", "GET /")
		if close(more); hangsUp {
			_ = c.Close()
		}
		settles(t, l, "7 tokens, 0 in flight")
	}
}

func TestAHijackedConnectionHoldsItsPlace(t *testing.T) {
	l, app := metered(), fiber.New()
	app.Get("/", weirfiber.Limit(l), func(c fiber.Ctx) error {
		ctx := c.Context()
		c.RequestCtx().Hijack(func(conn net.Conn) {
			n, _ := io.Copy(conn, conn)
			weir.Meter(ctx, "tokens", int(n))
		})
		return c.SendStatus(http.StatusSwitchingProtocols)
	})
	c := dial(t, listen(t, app))
	c.expect("101", "GET /")
	_, _ = io.WriteString(c, "ping\n")
	line, _ := c.responses.ReadString('\n')
	equal(t, "the echo and the usage", line+usage(t, l), "ping\n100 tokens, 1 in flight")
	_ = c.Close()
	settles(t, l, "5 tokens, 0 in flight")
}

func TestAHandlerThatTimesOutPaysItsEstimateAndWhatItReportsLater(t *testing.T) {
	l, app, resume, done := metered(), fiber.New(), make(chan struct{}), make(chan struct{})
	app.Get("/", weirfiber.Limit(l), timeout.New(func(c fiber.Ctx) error {
		defer close(done)
		ctx := c.Context()
		<-resume
		weir.Meter(ctx, "tokens", 700)
		return nil
	}, timeout.Config{Timeout: time.Millisecond}))
	dial(t, listen(t, app)).expect("503", "GET /")
	equal(t, "usage", usage(t, l), "100 tokens, 0 in flight")
	close(resume)
	receive(t, done)
	equal(t, "usage", usage(t, l), "700 tokens, 0 in flight")
}

func TestUnderNetHTTPAStreamGivesBackItsPlace(t *testing.T) {
	l, app := metered(), fiber.New()
	app.Get("/", weirfiber.Limit(l), func(c fiber.Ctx) error { return c.SendStream(strings.NewReader("ok")) })
	w := httptest.NewRecorder()
	adaptor.FiberApp(app).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	equal(t, "the body and the usage", w.Body.String()+", "+usage(t, l), "ok, 100 tokens, 0 in flight")
}
