//go:build unix

package weirredis_test

import (
	"bytes"
	"log/slog"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

func (s *server) freeze() {
	must(s.t, s.cmd.Process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(s.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	must(s.t, err)
}

func (s *server) thaw() { must(s.t, s.cmd.Process.Signal(syscall.SIGCONT)) }

// senders counts the goroutines that any Store is running.
func senders() int {
	stacks := make([]byte, 16<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(".(*queue).drain("))
}

func TestOutage(t *testing.T) {
	for name, c := range map[string]struct {
		options    redis.Options
		begin, end func(*server)
	}{
		"frozen":                 {redis.Options{PoolSize: 10}, (*server).freeze, (*server).thaw},
		"frozen with no timeout": {redis.Options{PoolSize: 10, ReadTimeout: -1}, (*server).freeze, (*server).thaw},
		"killed":                 {redis.Options{PoolSize: 10}, (*server).kill, (*server).start},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t)
			var log logBuffer
			var waited, degraded atomic.Int64
			l := limiter(weirredis.New(s.client(c.options)), weir.Window(1, time.Hour),
				weir.WithFailure(weir.FailLocal), weir.WithStoreTimeout(500*time.Millisecond),
				weir.WithLogger(slog.New(slog.NewTextHandler(&log, nil))),
				weir.WithObserver(func(e weir.Event) {
					if e.Degraded && e.Err != nil {
						degraded.Add(1)
					}
					if e.Degraded && e.StoreTime > 0 {
						waited.Add(1)
					}
					if e.StoreTime > 4*time.Second {
						t.Errorf("a call waited %v, as if for the client's own timeout", e.StoreTime)
					}
				}))
			wantLeft(t, l.Key("spent"), 0)

			c.begin(s)
			const callers = 200
			var wg sync.WaitGroup
			for i := range callers {
				wg.Go(func() {
					for n := range 10 {
						if d, err := l.Key(strconv.Itoa(i)).Take(t.Context(), 1); err != nil || d.Allowed != (n == 0) {
							t.Errorf("call %d: %+v, %v", n, d, err)
						}
					}
				})
			}
			wg.Wait()
			if degraded.Load() != 10*callers || waited.Load() > callers+2 {
				t.Errorf("%d calls were degraded and %d waited; want all, and only those before the breaker opened", degraded.Load(), waited.Load())
			}
			if d, _ := l.Key("spent").Take(t.Context(), 1); d.Allowed {
				t.Error("the outage freed a client with nothing left")
			}
			eventually(t, "no more senders are stalled than the pool holds", func() bool { return senders() <= 10 })

			c.end(s)
			awaitRecovery(t, l.Key("new"))
			eventually(t, "the recovery is logged", func() bool { return log.count("has recovered") > 0 })
			if began, ended := log.count("is failing"), log.count("has recovered"); began != 1 || ended != 1 {
				t.Errorf("the outage was logged %d times and its end %d, want once each", began, ended)
			}
			eventually(t, "the idle store runs no goroutine", func() bool { return senders() == 0 })
		})
	}
}

func TestFrozenMasterDegradesOnlyItsClients(t *testing.T) {
	t.Parallel()
	masters := startCluster(t)
	var log logBuffer
	l := limiter(weirredis.New(clusterClient(t, masters)), weir.Window(1000, time.Hour), weir.WithFailure(weir.FailLocal),
		weir.WithStoreTimeout(time.Second), weir.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	const clients = 300
	degraded := func() int {
		return countInParallel(clients, func(i int) bool { d, _ := l.Key(strconv.Itoa(i)).Take(t.Context(), 1); return d.Degraded })
	}
	if n := degraded(); n != 0 {
		t.Fatalf("%d clients are degraded by a healthy cluster", n)
	}
	want := len(masters[0].keys())

	masters[0].freeze()
	for round := range 8 { // long enough for several probes
		if n := degraded(); n != want || !l.Status().BreakerOpen {
			t.Errorf("round %d: %d clients are degraded, want the frozen master's %d", round, n, want)
		}
		time.Sleep(100 * time.Millisecond)
	}
	if failed := l.Status().StoreErrors; failed > uint64(want) {
		t.Errorf("%d calls failed, want only those of the first round", failed)
	}
	masters[0].thaw()
	eventually(t, "the recovery is logged", func() bool { return log.count("has recovered") > 0 })
	if n, lines := degraded(), log.count("\n"); n != 0 || lines != 2 {
		t.Errorf("afterwards %d clients are degraded, and the log has %d lines", n, lines)
	}
}
