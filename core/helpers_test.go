package weir_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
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

// serve is the smallest adapter, around a handler that answers with status.
func serve(r weir.Request, status int, limiters ...*weir.Limiter) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	pending, refusal := weir.NewGate(limiters...).Check(w.Header(), r)
	if refusal != nil {
		refusal.Write(w)
		return w
	}
	w.WriteHeader(status)
	if pending != nil {
		pending.Settle(status)
	}
	return w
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
