package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

const chatPath = "/v1/chat/completions"

var (
	quiet    = weir.WithLogger(slog.New(slog.DiscardHandler))
	inMemory = weir.WithoutFindings("calendar-in-memory")
)

func newBooks(t *testing.T, log io.Writer) books {
	b, err := openBooks(t.Context(), ":memory:", slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.db.Close() })
	return b
}

func date(month time.Month, day, hour int) time.Time {
	return time.Date(2031, month, day, hour, 0, 0, 0, time.UTC)
}

// A gateway is the example on a loopback server, at midnight on 10 February.
type gateway struct {
	*testing.T
	url    string
	clock  *weirtest.Clock
	limits *weir.Registry
	log    *strings.Builder // the books'
	hungUp chan struct{}    // a value for each abandoned request, once it is settled
}

func start(t *testing.T, generate model, options ...weir.Option) gateway {
	g := gateway{T: t, clock: weirtest.NewClock(), log: new(strings.Builder), hungUp: make(chan struct{}, 16)}
	g.advanceTo(date(time.February, 10, 0))
	b := newBooks(t, g.log)
	g.limits = newLimits(b, append(options, quiet, inMemory, weir.WithClock(g.clock.Now))...)
	handler := routes(g.limits, b, generate)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler.ServeHTTP(w, r); r.Context().Err() != nil {
			g.hungUp <- struct{}{}
		}
	}))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

func (g gateway) advanceTo(moment time.Time) { g.clock.Advance(moment.Sub(g.clock.Now())) }

func instant(_ context.Context, maxTokens int) iter.Seq[string] {
	return slices.Values(slices.Repeat([]string{"la "}, maxTokens))
}

// stalling makes its tokens, then keeps the stream open until release or a hang-up.
func stalling(release <-chan struct{}) model {
	return func(ctx context.Context, maxTokens int) iter.Seq[string] {
		return func(yield func(string) bool) {
			instant(ctx, maxTokens)(yield)
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
	}
}

// prompt costs 2 tokens and is estimated at 120, whatever its arguments.
func prompt(maxTokens int, stream bool) string {
	return fmt.Sprintf(`%-80s`, fmt.Sprintf(`{"messages":[{"content":"Hello"}],"max_tokens":%d,"stream":%t}`, maxTokens, stream))
}

func (g gateway) open(method, path, secret, body string) *http.Response {
	g.Helper()
	request, err := http.NewRequestWithContext(g.Context(), method, g.url+path, strings.NewReader(body))
	if err != nil {
		g.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.Fatal(err)
	}
	g.Cleanup(func() { response.Body.Close() })
	return response
}

// finish reads a response to its end, by when the request is settled.
func (g gateway) finish(response *http.Response, status int) string {
	g.Helper()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		g.Fatalf("got %d %.200q, %v; want %d", response.StatusCode, body, err, status)
	}
	return string(body)
}

func (g gateway) ask(secret string, maxTokens int) *http.Response {
	g.Helper()
	return g.open(http.MethodPost, chatPath, secret, prompt(maxTokens, false))
}

// spend makes a request that really costs tokens.
func (g gateway) spend(secret string, tokens int) http.Header {
	g.Helper()
	response := g.ask(secret, tokens-2)
	g.finish(response, http.StatusOK)
	return response.Header
}

// stream returns a stream that is still open, after reading its tokens.
func (g gateway) stream(secret string, tokens int) *http.Response {
	g.Helper()
	response := g.open(http.MethodPost, chatPath, secret, prompt(tokens, true))
	for lines := bufio.NewScanner(response.Body); tokens > 0; tokens -= strings.Count(lines.Text(), `"content"`) {
		if !lines.Scan() {
			g.Fatalf("a stream with status %d ended %d tokens early", response.StatusCode, tokens)
		}
	}
	return response
}

func (g gateway) usage(secret string) (report map[string]standing) {
	g.Helper()
	if err := json.Unmarshal([]byte(g.finish(g.open(http.MethodGet, "/usage", secret, ""), http.StatusOK)), &report); err != nil {
		g.Fatal(err)
	}
	return report
}

func (g gateway) wantUsed(secret string, want map[string]int) {
	g.Helper()
	report := g.usage(secret)
	for name, used := range want {
		if got, ok := report[name]; !ok || got.Used != used {
			g.Errorf("%s: got %+v, want %d used", name, got, used)
		}
	}
}

func (g gateway) wantHeaders(got http.Header, want map[string]string) {
	g.Helper()
	for name, value := range want {
		if got.Get(name) != value {
			g.Errorf("%s is %q, want %q", name, got.Get(name), value)
		}
	}
}

func (g gateway) wantRefusal(response *http.Response, retryAfter, kind, code, text string) {
	g.Helper()
	want := fmt.Sprintf(`{"error":{"message":%q,"type":%q,"param":null,"code":%q}}`+"\n", text, kind, code)
	if got := g.finish(response, http.StatusTooManyRequests); got != want {
		g.Errorf("got %swant %s", got, want)
	}
	g.wantHeaders(response.Header, map[string]string{"Retry-After": retryAfter, "Content-Type": "application/json"})
}
