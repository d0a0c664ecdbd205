//go:build go1.25

package breaker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const timeout = 100 * time.Millisecond

var (
	errDown       = errors.New("down")
	first, second = Circuit{"first", timeout}, Circuit{"second", timeout}
)

// A server answers its probes once it is up.
type server struct {
	up     atomic.Bool
	probes atomic.Int64
}

func (s *server) probe(context.Context) error {
	if s.probes.Add(1); !s.up.Load() {
		return errDown
	}
	return nil
}

func trip(p *Panel, c Circuit, probe ...Call) {
	for range threshold {
		p.Failed(c, errDown, probe...)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A logbook is a log handler that keeps the levels, and may panic after that.
type logbook struct {
	slog.Handler
	panics bool
	mu     sync.Mutex
	levels []slog.Level
}

func (*logbook) Enabled(context.Context, slog.Level) bool { return true }

func (b *logbook) Handle(_ context.Context, record slog.Record) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.levels = append(b.levels, record.Level); b.panics {
		panic("in a logger")
	}
	return nil
}

func (b *logbook) want(t *testing.T, levels ...slog.Level) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.levels, levels) {
		t.Errorf("the log has %v, want %v", b.levels, levels)
	}
}

func TestOnlyFailuresInARowOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := new(Panel), new(server)
		for i, fails := range []bool{true, true, false, true, true, true, false} {
			if fails {
				p.Failed(first, errDown, s.probe)
			} else {
				p.Succeeded(first)
			}
			if p.Open(first) != (i >= 5) || p.AnyOpen(timeout) != (i >= 5) || !p.Troubled() {
				t.Errorf("after call %d: open %t, troubled %t", i, p.Open(first), p.Troubled())
			}
		}
		if p.Failed(first, errDown, s.probe); !p.Open(first) {
			t.Error("calls that were already on their way closed the breaker")
		}
		if p.Open(second) || p.Open(Circuit{"first", time.Second}) || p.AnyOpen(time.Second) {
			t.Error("another server or timeout is open too")
		}
	})
}

func TestOutageLastsUntilEveryServerIsBack(t *testing.T) {
	for _, panics := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p, a, b, log := new(Panel), new(server), new(server), &logbook{panics: panics}
			logger := slog.New(log)
			report := func() { p.Report(logger, nil) }
			report()
			log.want(t)

			trip(p, first, a.probe)
			report()
			trip(p, second, b.probe)
			report()
			if pass(4 * probeEvery); a.probes.Load() != 4 {
				t.Errorf("%d probes in four pauses", a.probes.Load())
			}
			a.up.Store(true)
			if pass(probeEvery); p.Open(first) || !p.Open(second) || !p.Troubled() {
				t.Error("the servers did not recover one by one")
			}
			log.want(t, slog.LevelError)
			b.up.Store(true)
			if pass(time.Minute); p.Troubled() || a.probes.Load() != 5 {
				t.Errorf("troubled %t after %d probes", p.Troubled(), a.probes.Load())
			}

			trip(p, first, a.probe)
			report()
			pass(probeEvery + relapse)
			log.want(t, slog.LevelError, slog.LevelInfo, slog.LevelError, slog.LevelInfo)
		})
	}
}

func TestRelapseIsTheSameOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s, log := new(Panel), new(server), new(logbook)
		logger := slog.New(log)
		for _, down := range []time.Duration{0, 0, 2 * relapse, 0} {
			s.up.Store(false)
			trip(p, first, s.probe)
			p.Report(logger, nil)
			pass(down)
			s.up.Store(true)
			if pass(probeEvery); p.Troubled() || p.Open(first) {
				t.Error("calls are turned away from a server that answers")
			}
			pass(relapse - time.Millisecond)
			log.want(t, slog.LevelError)
		}
		pass(time.Millisecond)
		log.want(t, slog.LevelError, slog.LevelInfo)
	})
}

func TestProbeNeedsEachCallInTime(t *testing.T) {
	taking := func(d time.Duration) Call { return func(context.Context) error { time.Sleep(d); return nil } }
	connecting := func() Call {
		var connected atomic.Bool
		return func(ctx context.Context) error {
			if !connected.Load() {
				time.Sleep(5 * timeout)
				connected.Store(ctx.Err() == nil)
			}
			return ctx.Err()
		}
	}
	for name, c := range map[string]struct {
		probe    []Call
		recovers bool
	}{
		"two calls that each fit": {[]Call{taking(timeout * 6 / 10), taking(timeout * 6 / 10)}, true},
		"slow to connect":         {[]Call{connecting()}, true},
		"always too slow":         {[]Call{taking(2 * timeout)}, false},
		"the second fails":        {[]Call{taking(0), new(server).probe}, false},
		"a panic":                 {[]Call{func(context.Context) error { panic("in a store") }}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := new(Panel)
			trip(p, first, c.probe...)
			if pass(5 * time.Second); p.Open(first) == c.recovers {
				t.Errorf("%s: open is %t", name, p.Open(first))
			}
			p.Failed(first, errDown, taking(0)) // so that no goroutine is left
			pass(5 * time.Second)
		})
	}
}

func TestOnePanelForEachStore(t *testing.T) {
	a, b := new(server), new(server)
	if p := PanelOf(a); p != PanelOf(a) || p == PanelOf(b) {
		t.Error("panels do not follow their stores")
	}
	if p := PanelOf([]int{}); p == PanelOf([]int{}) {
		t.Error("stores that cannot be compared share a panel")
	}
}
