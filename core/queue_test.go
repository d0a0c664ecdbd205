//go:build go1.25

package weir_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
)

// A shop is middleware and its requests, in a synctest bubble. A request is named as
// in "a1", where the letter is its client.
type shop struct {
	t        *testing.T
	store    *tollStore // nil in memory
	limiters []*weir.Limiter
	work     time.Duration // of each handler
	start    time.Time

	open    sync.WaitGroup
	mu      sync.Mutex
	log     []string
	replies map[string]*httptest.ResponseRecorder
}

func shops(t *testing.T, test func(*testing.T, *shop)) {
	t.Helper()
	for _, where := range []string{"memory", "store"} {
		t.Run(where, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &shop{t: t, work: time.Second, start: time.Now(), replies: map[string]*httptest.ResponseRecorder{}}
				if where == "store" {
					s.store = new(tollStore)
				}
				test(t, s)
				s.open.Wait()
			})
		})
	}
}

func (s *shop) add(rate weir.Rate, opts ...weir.Option) *weir.Limiter {
	if opts = append(opts, quiet); s.store != nil {
		opts = append(onStore(s.store, opts...), weir.WithName(fmt.Sprint("l", len(s.limiters))))
	}
	s.limiters = append(s.limiters, weir.MustNew(rate, opts...))
	return s.limiters[len(s.limiters)-1]
}

func (s *shop) note(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, fmt.Sprint(what, "@", time.Since(s.start)))
}

// send returns when each request sleeps or has ended. All come from one address but for their letter.
func (s *shop) send(ctx context.Context, names string) {
	for name := range strings.FieldsSeq(names) {
		r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader("user="+name[:1]))
		r.RemoteAddr = fmt.Sprintf("192.0.2.%d:1", name[0])
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		s.open.Go(func() {
			w := handle(weir.NewRequest(r, nil), func(context.Context) int {
				s.note(name)
				time.Sleep(s.work)
				return http.StatusOK
			}, s.limiters...)
			if w.Code != http.StatusOK {
				s.note(name + "!")
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.replies[name] = w
		})
		synctest.Wait()
	}
}

// saw wants the admissions, and with "!" the refusals, once all requests have ended.
func (s *shop) saw(want string) {
	s.t.Helper()
	s.open.Wait()
	equal(s.t, "requests", strings.Join(s.log, " "), want)
}

func TestQueueAdmitsInOrderUpToItsSize(t *testing.T) {
	for _, rate := range []weir.Rate{weir.InFlight(1), weir.Window(1, time.Second), weir.Bucket(1, time.Second, 1)} {
		shops(t, func(t *testing.T, s *shop) {
			outcomes := map[weir.Outcome]*atomic.Int32{weir.Allowed: {}, weir.Refused: {}}
			s.add(rate, weir.WithQueue(2, time.Minute), weir.WithObserver(func(e weir.Event) { outcomes[e.Outcome].Add(1) }))
			s.send(t.Context(), "a1 a2 a3 a4")
			s.saw("a1@0s a4!@0s a2@1s a3@2s")
			equal(t, "heard", fmt.Sprint(outcomes[weir.Allowed].Load(), outcomes[weir.Refused].Load()), "3 1")
			equal(t, "status", s.replies["a4"].Code, http.StatusTooManyRequests)
			equal(t, "has Retry-After", s.replies["a4"].Header().Get("Retry-After") != "", true)
		})
	}
}

func TestQueueLetsNoCheapRequestPassADearOne(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		cost := 3
		s.add(weir.Bucket(1, time.Second, 3), weir.WithQueue(10, time.Minute), weir.WithCost(func(weir.Request) int { return cost }))
		s.send(t.Context(), "a1 a2")
		time.Sleep(2 * time.Second)
		cost = 1
		s.send(t.Context(), "a3")
		s.saw("a1@0s a2@3s a3@4s")
	})
}

func TestQueueRefusesAtOnceWhatCannotBeInTime(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		s.add(weir.Bucket(1, time.Second, 1), weir.WithQueue(10, 2500*time.Millisecond))
		s.send(t.Context(), "a1 a2 a3 a4")
		s.saw("a1@0s a4!@0s a2@1s a3@2s")
		equal(t, "Retry-After", s.replies["a4"].Header().Get("Retry-After"), "3")
	})
	for _, rate := range []weir.Rate{weir.Window(1, time.Hour), weir.Total(1), weir.Calendar(1, weir.Daily, time.Time{})} {
		shops(t, func(t *testing.T, s *shop) {
			time.Sleep(24*time.Hour - time.Second) // a boundary is near, and a quota still does not wait for it
			s.start = time.Now()
			s.add(rate, weir.WithQueue(10, time.Minute), inMemory)
			s.send(t.Context(), "a1 a2")
			s.saw("a1@0s a2!@0s")
		})
	}
}

func TestQueueKeepsNobodyLongerThanItsWait(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		s.work = time.Minute
		s.add(weir.InFlight(1), weir.WithQueue(10, 5*time.Second))
		s.send(t.Context(), "a1 a2")
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		s.send(ctx, "a3")
		s.saw("a1@0s a3!@2s a2!@5s")
		mentions(t, s.replies["a2"].Body, "retry")
	})
}

func TestHangingUpLeavesTheLine(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		s.add(weir.InFlight(1), weir.WithQueue(2, time.Minute))
		ctx, hangUp := context.WithCancel(t.Context())
		s.send(t.Context(), "a1")
		s.send(ctx, "a2")
		s.send(t.Context(), "a3")
		hangUp()
		synctest.Wait()
		s.send(t.Context(), "a4")
		s.saw("a1@0s a2!@0s a3@1s a4@2s")
	})
}

func TestWaiterNeedsRoomElsewhereAndHoldsNothingThere(t *testing.T) {
	for name, key := range map[string]weir.Option{"address": weir.ByIP(), "field": weir.ByField("user")} {
		t.Run(name, func(t *testing.T) {
			shops(t, func(t *testing.T, s *shop) {
				own := s.add(weir.Window(5, time.Hour).And(weir.InFlight(5)))
				s.add(weir.Window(1, time.Hour), key)
				s.add(weir.InFlight(1), weir.Global(), weir.WithQueue(10, time.Minute))
				s.send(t.Context(), "a1 a2 b1 a3")
				equal(t, "held while waiting", used(t, own.Client("192.0.2.98")), "0 0")
				s.saw("a1@0s a2!@0s a3!@0s b1@1s")
				equal(t, "charged once", used(t, own.Client("192.0.2.98")), "1 0")
				equal(t, "refusals are free", used(t, own.Client("192.0.2.97")), "1 0")
			})
		})
	}
}

func TestWaiterOutlastsItsClientsEarlierRequests(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		// This lets the next in line run between the release of one place and that of the other.
		dawdle := weir.WithOnCharge(func(context.Context, weir.Charge) { time.Sleep(time.Millisecond) })
		s.add(weir.InFlight(1), weir.Global(), weir.WithQueue(10, time.Minute), dawdle)
		s.add(weir.InFlight(1))
		s.send(t.Context(), "a1 b1 b2 b3")
		s.open.Wait()
		equal(t, "refusals", strings.Count(fmt.Sprint(s.log), "!"), 0)
	})
}

func TestRequestWaitsInTwoQueues(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		s.add(weir.Window(1, 2*time.Second), weir.WithQueue(10, time.Minute))
		s.add(weir.InFlight(1), weir.Global(), weir.WithQueue(10, time.Minute))
		s.work = 1500 * time.Millisecond
		s.send(t.Context(), "a1 a2 b1")
		s.saw("a1@0s b1@1.5s a2@3s")
	})
}

func TestClientsTakeTurnsAtAGlobalLimiter(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		s.add(weir.InFlight(1), weir.Global(), weir.WithQueue(5, time.Minute))
		s.send(t.Context(), "a0 a1 a2 a3 a4 a5 b1 b2 b3 c1")
		s.saw("a0@0s a5!@0s a4!@0s b3!@0s a3!@0s a1@1s b1@2s c1@3s a2@4s b2@5s")
	})
	// The client is the one that the other limiter sees, whatever the address.
	shops(t, func(t *testing.T, s *shop) {
		s.add(weir.InFlight(1), weir.Global(), weir.WithQueue(5, time.Minute))
		s.add(weir.Window(100, time.Hour), weir.By(func(r weir.Request) string { return fmt.Sprint(r.RemoteAddr == "192.0.2.99:1") }))
		s.send(t.Context(), "a0 a1 b1 c1")
		s.saw("a0@0s a1@1s c1@2s b1@3s")
	})
}

func TestRequestsTakeTurnsWithTheProgramsWaiters(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		job := s.add(weir.Window(1, time.Second), weir.Global(), weir.WithQueue(5, 5*time.Second)).Key("")
		for range 6 {
			s.open.Go(func() {
				if job.Wait(t.Context(), 1) == nil {
					s.note("job")
				}
			})
			synctest.Wait()
		}
		s.send(t.Context(), "a1 a2")
		s.saw("job@0s job@1s a1@2s job@3s a2@4s job@5s job@6s job@7s")
	})
}

func TestOnlyARefusalThatStandsStartsABlock(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		s.add(weir.Window(1, time.Second), weir.WithQueue(1, time.Minute), weir.WithBlockFor(30*time.Second))
		s.send(t.Context(), "a1 a2")
		s.saw("a1@0s a2@1s")
		s.send(t.Context(), "a3 a4 a5")
		s.saw("a1@0s a2@1s a3@2s a5!@2s a4!@3s")
		equal(t, "Retry-After", s.replies["a5"].Header().Get("Retry-After"), "30")
	})
}

func TestWaitersCostTheStoreNextToNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &shop{t: t, store: new(tollStore), start: time.Now(), replies: map[string]*httptest.ResponseRecorder{}}
		s.add(weir.InFlight(1), weir.Global(), weir.WithQueue(500, time.Minute))
		replica := weir.MustNew(weir.InFlight(1), append(onStore(s.store), weir.WithName("l0"), weir.Global(), quiet)...).Key("")
		held := acquire(t, replica, 1)
		s.send(t.Context(), strings.Repeat("a1 ", 500))
		before := s.store.calls.Load()
		time.Sleep(10 * time.Second)
		if calls := s.store.calls.Load() - before; calls > 50 {
			t.Errorf("500 waiters made %d calls in 10 s", calls)
		}
		check(t, replica.Release(t.Context(), held))
		s.open.Wait()
		equal(t, "admitted", len(s.log)-strings.Count(fmt.Sprint(s.log), "!"), 500)
	})
}

func TestWaitersAreBoundedForTheProcess(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector is slow with so many goroutines")
	}
	synctest.Test(t, func(t *testing.T) {
		l := weir.MustNew(weir.Window(1, time.Second), weir.ByHeader("K"), weir.WithQueue(1, time.Minute), quiet)
		for round := range 2 { // the first must leave the count as it found it
			var refused atomic.Int32
			inParallel(10_005, func(i int) {
				for range 2 {
					if serve(request(annsAddr, "K", fmt.Sprint(round, i)), http.StatusOK, l).Code != http.StatusOK {
						refused.Add(1)
					}
				}
			})
			equal(t, "refused", refused.Load(), 5)
		}
	})
}

func TestQueueUnderRandomTraffic(t *testing.T) {
	shops(t, func(t *testing.T, s *shop) {
		own := s.add(weir.Window(1000, time.Hour).And(weir.InFlight(2)), weir.WithQueue(3, time.Second))
		all := s.add(weir.InFlight(3), weir.Global(), weir.WithQueue(8, 2*time.Second))
		var inside, served atomic.Int32
		inParallel(300, func(i int) {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			some := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most/1e7))) * 1e7 }
			time.Sleep(some(10 * time.Second))
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			defer time.AfterFunc(some(5*time.Second), hangUp).Stop()
			arrived, waited := time.Now(), time.Duration(-1)
			handle(weir.NewRequest(request(fmt.Sprintf("192.0.2.%d:1", i%4)).WithContext(ctx), nil), func(context.Context) int {
				if waited = time.Since(arrived); inside.Add(1) > 3 {
					t.Error("more than three at once")
				}
				served.Add(1)
				time.Sleep(some(time.Second))
				inside.Add(-1)
				return http.StatusOK
			}, own, all)
			if waited > 2*time.Second || waited < 0 && time.Since(arrived) > 2*time.Second {
				t.Errorf("request %d waited too long", i)
			}
		})
		charged := 0
		for i := range 4 {
			usage, err := own.Client(fmt.Sprint("192.0.2.", i)).Usage(t.Context())
			check(t, err)
			charged += usage.Rates[0].Used
		}
		equal(t, "charged", charged, int(served.Load()))
		equal(t, "the places were kept busy", charged > 50, true)
		equal(t, "places", own.Status().InFlight+all.Status().InFlight, 0)
	})
}

func TestWithQueueChecksItsValues(t *testing.T) {
	for want, option := range map[string]weir.Option{
		"WithQueue(0, 1s): the size":     weir.WithQueue(0, time.Second),
		"WithQueue(10001, 1s): the size": weir.WithQueue(10_001, time.Second),
		"WithQueue(1, 0s): the wait":     weir.WithQueue(1, 0),
		"a bare number is nanoseconds":   weir.WithQueue(1, 30),
	} {
		_, err := weir.New(weir.InFlight(1), option)
		mentions(t, err, want)
	}
}
