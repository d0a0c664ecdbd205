package outbound_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/internal/redisserver"
	weirhttp "github.com/weir/weir/nethttp"
)

// sendAll has three replicas on one Redis make 200 calls to a server that admits 20 a second.
// Each worker repeats a call that is refused. It returns how many were, and the longest that
// any took from its charge to its response.
func sendAll(t *testing.T, rate weir.Rate, workers int) (int64, time.Duration) {
	const calls = 200
	addr, _ := redisserver.Start(t)
	var mu sync.Mutex
	var slowest time.Duration
	type chargedKey struct{}
	noteCharge := weir.WithObserver(func(e weir.Event) { *e.Context().Value(chargedKey{}).(*time.Time) = time.Now().Add(-e.StoreTime) })
	var served, refused, begun atomic.Int64
	server := serve(t, weirhttp.Throttle(20, time.Second, quiet)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served.Add(1) })))
	var replicas [3]replica
	for i := range replicas {
		replicas[i] = newReplica(t, redisStore(t, addr), rate, noteCharge)
	}
	start := time.Now()
	together(workers, func(i int) {
		for begun.Add(1) <= calls {
			for {
				var charged time.Time
				status, err := get(context.WithValue(t.Context(), chargedKey{}, &charged), replicas[i%3].Client, server.URL)
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				slowest = max(slowest, time.Since(charged))
				mu.Unlock()
				if status == http.StatusOK {
					break
				}
				if refused.Add(1) > 100*calls {
					return
				}
			}
		}
	})
	t.Logf("%v with %d workers: %d refused, in %v", rate, workers, refused.Load(), time.Since(start).Round(100*time.Millisecond))
	if served.Load() != calls {
		t.Errorf("%d calls were served, want %d", served.Load(), calls)
	}
	return refused.Load(), slowest
}

func TestReplicasAtTheLimitAreNeverRefused(t *testing.T) {
	t.Parallel()
	refused, slowest := sendAll(t, weir.Window(20, time.Second), 200)
	if refused > 0 && slowest > 900*time.Millisecond { // it may then have counted from when it left
		t.Skipf("this machine held a call up for %v", slowest)
	}
	if refused > 0 {
		t.Errorf("%d calls were refused", refused)
	}
}

func TestReplicasFarOverTheLimitPauseAndFinish(t *testing.T) {
	t.Parallel()
	const workers = 12
	// A worker that is refused pauses for a second, so only one of its calls can be in each.
	start := time.Now()
	refused, _ := sendAll(t, weir.Window(10_000, time.Second), workers)
	if most := workers * int64(1+time.Since(start).Seconds()); refused > most {
		t.Errorf("%d calls were refused, want %d at most", refused, most)
	}
}
