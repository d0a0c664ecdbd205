package outbound_test

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/internal/redisserver"
)

// stopper answers /stop with a pause of an hour.
var stopper = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/stop" {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}
})

func expectStatus(t *testing.T, r replica, url string, want int) {
	t.Helper()
	if status, err := get(t.Context(), r.Client, url); status != want || err != nil {
		t.Errorf("got %d, %v; want %d", status, err, want)
	}
}

func expectPause(t *testing.T, r replica, url string) {
	t.Helper()
	var refused *weir.RefusedError
	if _, err := get(t.Context(), r.Client, url); !errors.As(err, &refused) || refused.Decision.RetryAfter < 55*time.Minute {
		t.Errorf("got %v, want a pause of about an hour", err)
	}
}

func TestSlowLinkKeepsPlacesAndPauses(t *testing.T) {
	addr, _ := redisserver.Start(t)
	link := startLink(t, addr)
	link.delay.Store(int64(10 * time.Millisecond))
	var open, over atomic.Int64
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if open.Add(1) > 2 {
			over.Add(1)
		}
		defer open.Add(-1)
		time.Sleep(20 * time.Millisecond)
		stopper(w, r)
	}))
	rate := weir.Window(100, time.Hour).And(weir.InFlight(2))
	replicas := []replica{newReplica(t, redisStore(t, link.addr), rate), newReplica(t, redisStore(t, link.addr), rate)}
	together(20, func(i int) { expectStatus(t, replicas[i%2], server.URL, http.StatusOK) })
	usage, err := replicas[0].limiter.Key(server.Listener.Addr().String()).Usage(t.Context())
	if must(t, err); over.Load() > 0 || usage.Rates[0].Used != 20 || usage.Rates[1].Used != 0 {
		t.Errorf("%d calls had no place, and the usage is %+v", over.Load(), usage.Rates)
	}
	expectStatus(t, replicas[0], server.URL+"/stop", http.StatusTooManyRequests)
	expectPause(t, replicas[1], server.URL)
}

func TestBrokenLinkStopsNoCallAndLosesNoPause(t *testing.T) {
	for name, breakIt := range map[string]func(*link){
		"cut":    func(l *link) { l.cut.Store(true) },
		"frozen": func(l *link) { l.frozen.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			addr, _ := redisserver.Start(t)
			link, server, rate := startLink(t, addr), serve(t, stopper), weir.Bucket(100, time.Second, 1).And(weir.InFlight(4))
			timeout := weir.WithStoreTimeout(200 * time.Millisecond)
			cutOff := newReplica(t, redisStore(t, link.addr), rate, timeout)
			closed := newReplica(t, redisStore(t, link.addr), rate, timeout, weir.WithFailure(weir.FailClosed))
			expectStatus(t, cutOff, server.URL, http.StatusOK)

			breakIt(link)
			start := time.Now()
			together(20, func(int) { expectStatus(t, cutOff, server.URL, http.StatusOK) })
			if took := time.Since(start); took < 190*time.Millisecond {
				t.Errorf("20 calls at 100 a second took only %v", took)
			}
			together(20, func(int) {
				if _, err := get(t.Context(), closed.Client, server.URL); !errors.Is(err, weir.ErrUnavailable) {
					t.Errorf("under FailClosed: %v", err)
				}
			})
			expectStatus(t, cutOff, server.URL+"/stop", http.StatusTooManyRequests)
			expectPause(t, cutOff, server.URL)

			link.mend()
			must(t, cutOff.limiter.Flush(t.Context()))
			expectPause(t, newReplica(t, redisStore(t, addr), rate), server.URL)
		})
	}
}
