//go:build go1.25

package backend_test

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirstore"
)

func TestRefusedClientsWithRatesOfTheirOwn(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		const clients = 3000
		for round := range 5 {
			for i := range clients {
				d, _ := s.limits.Key(strconv.Itoa(i)).At(weir.Window(i+1, time.Hour)).Take(s.Context(), i+1)
				equal(s, "Allowed", d.Allowed, round == 0)
			}
		}
		equal(s, "calls", s.calls.Load(), 2*clients)
	})
}

func TestRefundHereActsAtOnce(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		d := s.acquire(s.here, 10, "")
		s.acquire(s.here, 1, weir.ReasonRate)
		s.wantError(s.here.Refund(s.Context(), d), nil)
		s.acquire(s.here, 1, "")
	})
}

func TestOneOfAFloodAsks(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		s.delay(2 * time.Millisecond)
		s.acquire(s.here, 10, "")
		var callers sync.WaitGroup
		for range 64 {
			callers.Go(func() {
				for range 20 {
					if d, _ := s.here.Take(s.Context(), 1); d.Allowed || d.Degraded {
						s.Errorf("the decision is %+v", d)
					}
					time.Sleep(100 * time.Millisecond)
				}
			})
		}
		callers.Wait()
		equal(s, "calls for the charge and two seconds of flood", s.calls.Load(), 1+4)
	})
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestManyLimitersOnOneStore(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		var log logbook
		var limiters [1000]*weir.Limiter
		logger := log.option()
		for i := range limiters {
			limiters[i] = s.limiter(hourly, weir.WithName(strconv.Itoa(i)), logger)
			s.acquire(limiters[i].Key("a"), 1, "")
		}
		before := heap()
		for _, l := range limiters {
			s.acquire(l.Key("a"), 10, weir.ReasonRate)
		}
		each := (heap() - before) / len(limiters)
		if s.Logf("a first refusal takes %d bytes", each); each > 2048 {
			s.Error("that is more than 2 KiB")
		}

		s.set(cut)
		for _, l := range limiters {
			s.acquire(l.Key("b"), 1, "")
		}
		s.calls.Store(0)
		time.Sleep(1100 * time.Millisecond)
		equal(s, "probes in a second", s.calls.Load(), 4)
		s.recover()
		time.Sleep(2 * time.Second) // in which a failure would be of the same outage
		equal(s, "lines for the outage and its end", log.count("\n"), 2)
		equal(s, "Degraded", s.acquire(limiters[999].Key("b"), 1, "").Degraded, false)
	})
}

func TestRecoveryOutlastsPanics(t *testing.T) {
	log := logbook{panics: true}
	observer := weir.WithObserver(func(e weir.Event) {
		if e.Degraded {
			panic("in an observer")
		}
	})
	play(t, "", daily, func(s *scene) {
		s.meet()
		for outage := 1; outage <= 2; outage++ {
			s.set(cut)
			for range 5 {
				func() {
					defer func() { equal(s, "the observer panicked", recover() != nil, true) }()
					_, _ = s.here.Take(s.Context(), 1)
				}()
			}
			s.recover()
			s.wantUsed(5 * outage)
			equal(s, "BreakerOpen", s.limits.Status().BreakerOpen, false)
			time.Sleep(2 * time.Second)
			equal(s, "recoveries", log.count("has recovered"), outage)
		}
	}, log.option(), observer)
}

// A sharded store has three servers, of which one refuses writes while it is full.
type sharded struct {
	*weirstore.Store
	full atomic.Bool
}

func (*sharded) Server(key weir.StoreKey) string { return strconv.Itoa(int(key.Client[15] % 3)) }

func (s *sharded) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if s.full.Load() && s.Server(key) == "2" && op.Verb != driver.Peek {
		return driver.Result{}, errDown
	}
	return s.Store.Apply(ctx, key, op)
}

func TestOnlyAFailedServersClientsAreDegraded(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		store := &sharded{Store: weirstore.New(s.link)}
		l := s.limiter(hourly, weir.WithStore(store))
		degraded := func() (n int) {
			for i := range 300 {
				if s.acquire(l.Key(strconv.Itoa(i)), 1, "").Degraded {
					n++
				}
			}
			return n
		}
		store.full.Store(true)
		first := degraded()
		equal(s, "about a third", first > 70 && first < 130, true)
		time.Sleep(time.Minute)
		equal(s, "a minute later", degraded(), first)
		equal(s, "calls that failed", l.Status().StoreErrors, 3)
		store.full.Store(false)
		s.recover()
		equal(s, "afterwards", degraded(), 0)
	})
}

// An unusable store fails every call for what it holds of the client.
type unusable struct{ weir.Store }

func (unusable) Apply(context.Context, weir.StoreKey, driver.Op) (driver.Result, error) {
	return driver.Result{}, weir.ErrClientState
}

func TestOneClientsStateIsNoOutage(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		var log logbook
		l := s.limiter(hourly, weir.WithStore(unusable{s.store}), log.option())
		for range 5 {
			equal(s, "Degraded", s.acquire(l.Key("a"), 1, "").Degraded, true)
		}
		equal(s, "BreakerOpen", l.Status().BreakerOpen, false)
		s.wantKept(l.Key("a").Block(s.Context(), time.Hour))
		s.recover()
		equal(s, "kept for good", l.Status().Backlog, 0)
		equal(s, "log lines", log.count("\n"), 1)
	})
}

func TestScatteredFailuresOpenNothing(t *testing.T) {
	play(t, "", hourly, func(s *scene) {
		for range 4 {
			s.set(cut)
			s.acquire(s.here, 1, "")
			s.set(healthy)
			equal(s, "Degraded", s.acquire(s.here, 1, "").Degraded, false)
		}
	})
}
