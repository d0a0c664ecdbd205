package outbound_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

func TestEachDialectPausesAllReplicas(t *testing.T) {
	const pause = 10 * time.Minute
	reset := time.Now().Add(pause)
	unix, rfc3339 := fmt.Sprint(reset.Unix()), reset.Format(time.RFC3339)
	says := func(status int, header ...string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(header); i += 2 {
				w.Header()[header[i]] = []string{header[i+1]}
			}
			w.WriteHeader(status)
		})
	}
	for name, api := range map[string]http.Handler{
		"GitHub":             says(403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", unix),
		"X":                  says(429, "x-rate-limit-remaining", "0", "x-rate-limit-reset", unix),
		"Envoy":              says(200, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "600"),
		"Discord":            says(200, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "599.75"),
		"OpenAI requests":    says(200, "x-ratelimit-remaining-requests", "0", "x-ratelimit-reset-requests", "10m0s"),
		"OpenAI tokens":      says(200, "x-ratelimit-remaining-tokens", "0", "x-ratelimit-reset-tokens", "9m59.5s"),
		"Anthropic requests": says(200, "anthropic-ratelimit-requests-remaining", "0", "anthropic-ratelimit-requests-reset", rfc3339),
		"Anthropic tokens":   says(200, "anthropic-ratelimit-tokens-remaining", "0", "anthropic-ratelimit-tokens-reset", rfc3339),
		"IETF":               says(200, "RateLimit", `"api";r=0;t=600`),
		"older IETF":         says(200, "RateLimit-Remaining", "0", "RateLimit-Reset", "600"),
		"Shopify":            says(429, "Retry-After", "600.0"),
		"HTTP date":          says(503, "Retry-After", reset.UTC().Format(http.TimeFormat)),
		"Weir":               weirhttp.Throttle(1, pause)(says(200)),
		"Weir's IETF":        weirhttp.Throttle(1, pause, weir.WithHeaders(weir.IETFDraft10))(says(200)),
	} {
		t.Run(name, func(t *testing.T) {
			server, store, rate := serve(t, api), new(weirtest.Store), weir.Window(100, time.Second)
			_, err := get(t.Context(), newReplica(t, store, rate).Client, server.URL)
			must(t, err)
			_, err = get(t.Context(), newReplica(t, store, rate).Client, server.URL)
			var refused *weir.RefusedError
			if !errors.As(err, &refused) {
				t.Fatalf("the other replica got %v", err)
			}
			if wait := refused.Decision.RetryAfter; wait > pause+2*time.Second || wait < time.Until(reset)-2*time.Second {
				t.Errorf("it is paused for %v, want %v", wait, pause)
			}
		})
	}
}

func TestResponseComesBackAsItWasSent(t *testing.T) {
	var calls atomic.Int64
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Retry-After", "soon")
		w.Header().Set("Trailer", "Sum")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, "slow down")
		w.Header().Set("Sum", "7")
	}))
	client := newReplica(t, new(weirtest.Store), weir.InFlight(1))
	for range 2 {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader("x"))
		must(t, err)
		response, err := client.Do(r)
		must(t, err)
		body, err := io.ReadAll(response.Body)
		must(t, errors.Join(err, response.Body.Close()))
		if got := fmt.Sprintln(response.StatusCode, response.Header.Get("Retry-After"), string(body), response.Trailer.Get("Sum")); got != "429 soon slow down 7\n" {
			t.Errorf("got %s", got)
		}
	}
	if calls.Load() != 2 {
		t.Errorf("the server had %d calls, want 2", calls.Load())
	}
}

func TestUpgradedConnectionHoldsItsPlaceAndCanBeWritten(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.CopyN(conn, conn, 4)
	}))
	limiter := weir.MustNew(weir.InFlight(1))
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	must(t, err)
	r.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := weirhttp.Transport(nil, limiter).RoundTrip(r)
	must(t, err)
	_, err = io.WriteString(response.Body.(io.Writer), "ping")
	must(t, err)
	echo, err := io.ReadAll(response.Body)
	held := limiter.Status().InFlight
	if must(t, errors.Join(err, response.Body.Close())); string(echo) != "ping" || held != 1 || limiter.Status().InFlight != 0 {
		t.Errorf("read %q, with %d places held before Close and %d after", echo, held, limiter.Status().InFlight)
	}
}
