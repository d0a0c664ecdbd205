package suite

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

const (
	home          = "http://example.com/" // an app's client dials the app, whatever the host
	origin        = "https://app.example"
	handlerHeader = "X-Error-Handler"
	patience      = 30 * time.Second // bounds waits that only a failing test sees out
)

var quiet = slog.New(slog.DiscardHandler)

// An app is one case under one router.
type app struct {
	*testing.T
	router
	clock  *weirtest.Clock
	start  time.Time
	served atomic.Int32 // requests that reached ok
	client *http.Client // nil until listen
}

// onNetHTTP names the routers whose response leaves while the handler runs. Fiber's
// leaves afterwards, and its own module tests what follows from that.
const onNetHTTP = "nethttp chi gin echo echov5"

// rule checks a rule under every router.
func rule(t *testing.T, text string, check func(*app)) {
	t.Helper()
	ruleFor(t, onNetHTTP+" fiber", text, check)
}

// errorRule checks a rule under the routers that have an error path.
func errorRule(t *testing.T, text string, check func(*app, errorRouter)) {
	t.Helper()
	ruleFor(t, "gin echo echov5 fiber", text, func(a *app) { check(a, a.router.(errorRouter)) })
}

func ruleFor(t *testing.T, names, text string, check func(*app)) {
	t.Helper()
	t.Run(text, func(t *testing.T) {
		for _, r := range routers {
			if slices.Contains(strings.Fields(names), r.name) {
				t.Run(r.name, func(t *testing.T) {
					clock := weirtest.NewClock()
					check(&app{T: t, router: r.new(), clock: clock, start: clock.Now()})
				})
			}
		}
	})
}

// options puts the test's clock and a silent log before opts.
func (a *app) options(opts ...weir.Option) []weir.Option {
	return append([]weir.Option{weir.WithClock(a.clock.Now), weir.WithLogger(quiet), weir.WithProduction(false)}, opts...)
}

func (a *app) limiter(rate weir.Rate, opts ...weir.Option) *weir.Limiter {
	return weir.MustNew(rate, a.options(opts...)...)
}

func (a *app) perMinute(n int, opts ...weir.Option) *weir.Limiter {
	return a.limiter(weir.Window(n, time.Minute), opts...)
}

// guard serves "/" behind l, with any outer layers in front.
func (a *app) guard(l *weir.Limiter, outer ...layer) *weir.Limiter {
	a.use(append(outer, a.limit(l))...)
	a.handle("/", a.ok)
	return l
}

func (a *app) ok(c *call) error {
	a.served.Add(1)
	c.w.Header().Set("Content-Type", "text/plain")
	_, err := io.WriteString(c.w, "ok")
	return err
}

// auth signs in the user that the query names.
func (a *app) auth() layer {
	return a.before(func(c *call) {
		if id := c.request().URL.Query().Get("user"); id != "" {
			c.setUser(id)
		}
	})
}

// at moves the clock to d after the start.
func (a *app) at(d time.Duration) { a.clock.Advance(a.start.Add(d).Sub(a.clock.Now())) }

// An edit changes a request before it is sent.
type edit func(*http.Request)

func from(remoteAddr string) edit { return func(r *http.Request) { r.RemoteAddr = remoteAddr } }
func method(name string) edit     { return func(r *http.Request) { r.Method = name } }
func xff(lines ...string) edit    { return header("X-Forwarded-For", lines...) }
func header(name string, lines ...string) edit {
	return func(r *http.Request) { r.Header[http.CanonicalHeaderKey(name)] = lines }
}

// A reply is a response that has been read and unzipped.
type reply struct {
	*app
	res  *http.Response
	body string
}

// listen sends all later requests through a real server on loopback.
func (a *app) listen() { a.listenOn("tcp", "127.0.0.1:0") }

func (a *app) listenOn(network, address string) {
	socket, err := net.Listen(network, address)
	if err != nil {
		a.Fatal(err)
	}
	if r, ok := a.router.(*fiberRouter); ok {
		r.serve(socket)
		a.Cleanup(func() { _ = socket.Close() })
	} else {
		silent := slog.NewLogLogger(quiet.Handler(), slog.LevelError)
		server := &httptest.Server{Listener: socket, Config: &http.Server{Handler: a.router, ErrorLog: silent}}
		server.Start()
		a.Cleanup(server.Close)
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, socket.Addr().String())
	}
	a.client = &http.Client{Timeout: patience, Transport: &http.Transport{DisableCompression: true, DialContext: dial}}
	a.Cleanup(a.client.CloseIdleConnections)
}

// get sends a request, by default from 192.0.2.1. Any goroutine may call it.
func (a *app) get(target string, edits ...edit) reply {
	a.Helper()
	r := httptest.NewRequest(http.MethodGet, target, nil)
	for _, edit := range edits {
		edit(r)
	}
	res, err := a.send(r)
	if err != nil {
		a.Errorf("%s %s: %v", r.Method, target, err)
		return reply{a, new(http.Response), ""}
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err == nil && r.Method != http.MethodHead && res.Header.Get("Content-Encoding") == "gzip" {
		body, err = unzip(body)
	}
	if err != nil {
		a.Errorf("%s %s: malformed body: %v", r.Method, target, err)
	}
	return reply{a, res, string(body)}
}

func (a *app) send(r *http.Request) (*http.Response, error) {
	if a.client != nil {
		r.RequestURI, r.URL.Scheme, r.URL.Host = "", "http", r.Host
		return a.client.Do(r)
	}
	w := httptest.NewRecorder()
	a.ServeHTTP(w, r)
	return w.Result(), nil
}

// unzip fails on bytes after the stream too.
func unzip(zipped []byte) ([]byte, error) {
	if len(zipped) == 0 {
		return nil, nil
	}
	r, err := gzip.NewReader(strings.NewReader(string(zipped)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// expect sends the same request once for each status in want, as in "200 429",
// and returns the last reply.
func (a *app) expect(want, target string, edits ...edit) (last reply) {
	a.Helper()
	var got []string
	for range strings.Fields(want) {
		last = a.get(target, edits...)
		got = append(got, fmt.Sprint(last.res.StatusCode))
	}
	a.equal("statuses of "+target, strings.Join(got, " "), want)
	return last
}

// passes sends n requests to "/" and counts those that are admitted.
func (a *app) passes(n int, vary func(i int) edit) (passed int) {
	a.Helper()
	for i := range n {
		if a.get("/", vary(i)).res.StatusCode == http.StatusOK {
			passed++
		}
	}
	return passed
}

// A crowd holds requests in their handler, so that all are in flight at once.
type crowd struct {
	placed  chan struct{} // a request is held, or has been answered
	release chan struct{}
}

func newCrowd(n int) *crowd { return &crowd{make(chan struct{}, 2*n), make(chan struct{})} }

func (c *crowd) hold(h handler) handler {
	return func(call *call) error {
		c.placed <- struct{}{}
		<-c.release
		return h(call)
	}
}

// rush sends all the requests, lets none leave the handler until each is there
// or refused, and counts the statuses.
func (c *crowd) rush(a *app, target string) map[int]int {
	a.Helper()
	n := cap(c.placed) / 2
	statuses := make([]int, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			statuses[i] = a.get(target).res.StatusCode
			c.placed <- struct{}{}
		})
	}
	for range n {
		receive(a, c.placed)
	}
	close(c.release)
	wg.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func receive[T any](a *app, c <-chan T) (v T) {
	a.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		a.Fatal("still waiting for a request")
	}
	return v
}

func (a *app) equal(what string, got, want any) {
	a.Helper()
	if !reflect.DeepEqual(got, want) {
		a.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// findings wants exactly the given codes from l's doctor.
func (a *app) findings(l *weir.Limiter, want ...string) {
	a.Helper()
	var got []string
	for _, f := range l.Doctor() {
		got = append(got, f.Code)
	}
	a.equal("findings", fmt.Sprint(got), fmt.Sprint(want))
}

// panics wants wire to panic with a message that holds text.
func (a *app) panics(text string, wire func()) {
	a.Helper()
	defer func() {
		a.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
			a.Errorf("panic: got %q, want it to hold %q", got, text)
		}
	}()
	wire()
}

// has wants exactly the given lines of a header; with none, no such header.
func (r reply) has(name string, lines ...string) reply {
	r.Helper()
	r.equal(name, r.res.Header.Values(name), lines)
	return r
}

func (r reply) quota(limit, remaining int) reply {
	r.Helper()
	return r.has("X-RateLimit-Limit", fmt.Sprint(limit)).has("X-RateLimit-Remaining", fmt.Sprint(remaining))
}

func (r reply) noQuota() reply {
	r.Helper()
	return r.has("X-RateLimit-Limit").has("X-RateLimit-Remaining").has("X-RateLimit-Reset")
}

func (r reply) waits(seconds int) reply {
	r.Helper()
	return r.has("Retry-After", fmt.Sprint(seconds)).has("Cache-Control", "no-store")
}

func (r reply) says(body string) reply {
	r.Helper()
	r.equal("body", r.body, body)
	return r
}

func refusalJSON(seconds int) string {
	return fmt.Sprintf(`{"error":"rate_limited","message":"Too Many Requests","retry_after":%d}`, seconds)
}
