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
	"github.com/weir/weir/internal/redisserver"
	weirhttp "github.com/weir/weir/nethttp"
)

func TestAWeirServerPausesAllReplicas(t *testing.T) {
	const pause = 10 * time.Minute
	reset := time.Now().Add(pause)
	for name, api := range map[string]http.Handler{
		"Weir":        weirhttp.Throttle(1, pause)(http.NotFoundHandler()),
		"Weir's IETF": weirhttp.Throttle(1, pause, weir.WithHeaders(weir.IETFDraft10))(http.NotFoundHandler()),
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

func TestASpentResourcePausesOnlyItselfOnAllReplicas(t *testing.T) {
	addr, _ := redisserver.Start(t)
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/graphql" {
			w.Header().Set("X-RateLimit-Resource", "graphql")
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		}
	}))
	rate := weir.Window(100, time.Second)
	one, other := newReplica(t, redisStore(t, addr), rate), newReplica(t, redisStore(t, addr), rate)
	expectStatus(t, one, server.URL+"/graphql", http.StatusOK)
	expectPause(t, other, server.URL+"/graphql")
	expectStatus(t, other, server.URL+"/user", http.StatusOK)
}

func TestResponseComesBackAsItWasSent(t *testing.T) {
	var calls atomic.Int64
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Retry-After", "0")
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
		if got := fmt.Sprintln(response.StatusCode, response.Header.Get("Retry-After"), string(body), response.Trailer.Get("Sum")); got != "429 0 slow down 7\n" {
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
