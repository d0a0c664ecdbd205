package weir_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

var quiet = weir.WithLogger(slog.New(slog.DiscardHandler))

// limiter returns a limiter on a fake clock.
func limiter(t testing.TB, rate weir.Rate, opts ...weir.Option) (*weir.Limiter, *weirtest.Clock) {
	t.Helper()
	clock := weirtest.NewClock()
	l, err := weir.New(rate, append([]weir.Option{weir.WithClock(clock.Now), quiet}, opts...)...)
	check(t, err)
	return l, clock
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// mentions fails unless v, an error or text, has all the words.
func mentions[T any](t testing.TB, v T, words ...string) {
	t.Helper()
	for _, word := range words {
		if text := fmt.Sprint(v); !strings.Contains(text, word) {
			t.Errorf("%q does not mention %q", text, word)
		}
	}
}

func panicOf(f func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	f()
	return
}

func take(t testing.TB, a weir.Actor, cost int) weir.Decision {
	t.Helper()
	d, err := a.Take(t.Context(), cost)
	check(t, err)
	return d
}

func peek(t testing.TB, a weir.Actor) weir.Decision {
	t.Helper()
	d, err := a.Peek(t.Context())
	check(t, err)
	return d
}

// admitted returns how many of n requests in a row pass.
func admitted(t testing.TB, a weir.Actor, n int) (passed int) {
	t.Helper()
	for range n {
		if take(t, a, 1).Allowed {
			passed++
		}
	}
	return passed
}

// request returns a GET from remoteAddr with the given header names and values.
func request(remoteAddr string, header ...string) weir.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr = remoteAddr
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	return weir.NewRequest(r, nil)
}

// serve is handle for a handler that only answers with status.
func serve(r weir.Request, status int, limiters ...*weir.Limiter) *httptest.ResponseRecorder {
	return handle(r, func(context.Context) int { return status }, limiters...)
}

// eventually waits for what only real time brings: a sweep, a probe, a collection.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func inParallel(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Add(1)
		go func() {
			defer wg.Done()
			f(i)
		}()
	}
	wg.Wait()
}

// A logbook collects a limiter's log.
type logbook struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logbook) option() weir.Option { return weir.WithLogger(slog.New(slog.NewTextHandler(b, nil))) }

func (b *logbook) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logbook) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.buf.String(), text)
}

// handle is the smallest adapter that meters. The handler returns its status.
func handle(r weir.Request, handler func(context.Context) int, limiters ...*weir.Limiter) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	pending, refusal := weir.NewGate(limiters...).Check(w.Header(), r)
	if refusal != nil {
		refusal.Write(w)
		return w
	}
	ctx, status := r.Context(), 0
	if pending != nil {
		defer func() { pending.Settle(status) }()
		ctx = cmp.Or(pending.Context(), ctx)
	}
	status = handler(ctx)
	w.Code = status
	return w
}

// The client of the tests that need only one.
var (
	ann      = netip.MustParseAddr("192.0.2.1")
	annsAddr = "192.0.2.1:1"
)

// within returns Ann's request under ctx.
func within(ctx context.Context, header ...string) weir.Request {
	return weir.NewRequest(request(annsAddr, header...).WithContext(ctx), nil)
}

// used returns what a has used of each of its rates, as in "3 1".
func used(t testing.TB, a weir.Actor) string {
	t.Helper()
	usage, err := a.Usage(t.Context())
	check(t, err)
	var each []string
	for _, rate := range usage.Rates {
		each = append(each, fmt.Sprint(rate.Used))
	}
	return strings.Join(each, " ")
}

func acquire(t testing.TB, a weir.Actor, cost int) weir.Decision {
	t.Helper()
	d, err := a.TryAcquire(t.Context(), cost)
	check(t, err)
	return d
}

func findingCodes(l *weir.Limiter) string { return codes(l.Doctor()) }

// onStore puts a limiter on a store that is never too slow.
func onStore(store weir.Store, opts ...weir.Option) []weir.Option {
	return append([]weir.Option{weir.WithStore(store), weir.WithName("api"), weir.WithStoreTimeout(time.Minute)}, opts...)
}

// A maker is limiter for one place where quota is kept.
type maker func(weir.Rate, ...weir.Option) (*weir.Limiter, *weirtest.Clock)

// everywhere runs a test in memory and on a shared store.
func everywhere(t *testing.T, test func(*testing.T, maker)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) {
		test(t, func(rate weir.Rate, opts ...weir.Option) (*weir.Limiter, *weirtest.Clock) {
			return limiter(t, rate, opts...)
		})
	})
	t.Run("store", func(t *testing.T) {
		test(t, func(rate weir.Rate, opts ...weir.Option) (*weir.Limiter, *weirtest.Clock) {
			return limiter(t, rate, onStore(new(weirtest.Store), opts...)...)
		})
	})
}

// rounds returns how often to repeat a test, in a full run or a short one.
func rounds(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// inMemoryAndShared is everywhere for a test that needs the options themselves.
func inMemoryAndShared(t *testing.T, test func(t *testing.T, where ...weir.Option)) {
	t.Run("memory", func(t *testing.T) { test(t) })
	t.Run("store", func(t *testing.T) { test(t, onStore(new(weirtest.Store))...) })
}
