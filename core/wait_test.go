//go:build go1.25

package weir_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

// A refusal for a place says one second, but that is a guess and no reason to give up.
func TestAcquireWaitsForAPlaceUntilItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := weir.MustNew(weir.InFlight(1), quiet).Key("k")
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		held, err := a.Acquire(ctx, 1)
		check(t, err)
		time.AfterFunc(100*time.Millisecond, func() { _ = a.Release(ctx, held) })
		held, err = a.Acquire(ctx, 1)
		check(t, err)
		equal(t, "places", used(t, a), "1")

		d, err := a.Acquire(ctx, 1)
		equal(t, "refused at the deadline", !d.Allowed && ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded), true)
		check(t, a.Release(t.Context(), held))
	})
}

// A tollStore counts the decisions asked of it, and takes a while over each.
type tollStore struct {
	weirtest.Store
	calls atomic.Int64
	delay func() time.Duration // may be nil
}

func (s *tollStore) toll() {
	if s.calls.Add(1); s.delay != nil {
		time.Sleep(s.delay())
	}
}

func (s *tollStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if op.Verb <= driver.Peek {
		s.toll()
	}
	return s.Store.Apply(ctx, key, op)
}

// A crowd is the waiters of one client, in a synctest bubble.
type crowd struct {
	t       *testing.T
	limiter *weir.Limiter
	actor   weir.Actor
	store   *tollStore // unused in memory
	start   time.Time

	mu      sync.Mutex
	events  []weir.Event
	waiters []*waiter
}

type waiter struct {
	cancel context.CancelFunc
	ended  chan struct{}
	at     time.Duration // when it ended
	err    error
}

type numberKey struct{}

func newCrowd(t *testing.T, shared bool, rate weir.Rate, opts ...weir.Option) *crowd {
	c := &crowd{t: t, store: new(tollStore), start: time.Now()}
	opts = append(opts, quiet, weir.WithObserver(func(e weir.Event) {
		if e.Context().Value(numberKey{}) != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.events = append(c.events, e)
		}
	}))
	if shared {
		opts = onStore(c.store, opts...)
	}
	c.limiter = weir.MustNew(rate, opts...)
	c.actor = c.limiter.Key("k")
	return c
}

// crowds runs a test in memory and on a shared store.
func crowds(t *testing.T, rate weir.Rate, test func(*testing.T, *crowd)) {
	t.Helper()
	for name, shared := range map[string]bool{"memory": false, "store": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newCrowd(t, shared, rate)) })
		})
	}
}

// run starts a waiter, with no deadline if patience is 0, and returns once it sleeps or has ended.
func (c *crowd) run(patience time.Duration, wait func(context.Context) error) *waiter {
	ctx, cancel := context.WithCancel(context.WithValue(c.t.Context(), numberKey{}, len(c.waiters)))
	w := &waiter{cancel: cancel, ended: make(chan struct{})}
	c.waiters = append(c.waiters, w)
	go func(ctx context.Context) {
		defer close(w.ended)
		if patience > 0 {
			var stop context.CancelFunc
			ctx, stop = context.WithTimeout(ctx, patience)
			defer stop()
		}
		w.err = wait(ctx)
		w.at = time.Since(c.start)
	}(ctx)
	synctest.Wait()
	return w
}

func (c *crowd) wait(cost int, patience time.Duration) *waiter {
	return c.run(patience, func(ctx context.Context) error { return c.actor.Wait(ctx, cost) })
}

func (w *waiter) passesAt(t *testing.T, at time.Duration) {
	t.Helper()
	<-w.ended
	check(t, w.err)
	equal(t, "admitted at", w.at, at)
}

func (w *waiter) failsAt(t *testing.T, at time.Duration) weir.Decision {
	t.Helper()
	<-w.ended
	var refused *weir.RefusedError
	if !errors.As(w.err, &refused) || !errors.Is(w.err, context.DeadlineExceeded) || w.at != at {
		t.Fatalf("ended at %v with %v, want a refusal as too late at %v", w.at, w.err, at)
	}
	return refused.Decision
}

// passesInOrder returns when all have ended, each with one event and a few calls.
func (c *crowd) passesInOrder(callsEach int) {
	c.t.Helper()
	for _, w := range c.waiters {
		<-w.ended
		check(c.t, w.err)
	}
	equal(c.t, "events", len(c.events), len(c.waiters))
	for i, e := range c.events {
		if number := e.Context().Value(numberKey{}); number != i || e.Outcome != weir.Allowed {
			c.t.Fatalf("event %d is waiter %v, %s", i, number, e.Outcome)
		}
	}
	calls := int(c.store.calls.Load())
	if c.t.Logf("%d calls to the store", calls); calls > callsEach*len(c.waiters)+2 {
		c.t.Errorf("%d calls for %d waiters, want %d each at most", calls, len(c.waiters), callsEach)
	}
}

func TestThousandWaitersPassInOrder(t *testing.T) {
	for _, rate := range []weir.Rate{weir.Bucket(1, time.Minute, 1), weir.Window(10, time.Second)} {
		t.Run(rate.String(), func(t *testing.T) {
			crowds(t, rate, func(_ *testing.T, c *crowd) {
				for range rounds(1000, 200) {
					c.wait(1, 0)
				}
				c.passesInOrder(2)
			})
		})
	}
}

func TestWaitersForAPlacePassInOrder(t *testing.T) {
	crowds(t, weir.InFlight(1), func(t *testing.T, c *crowd) {
		for range 200 {
			c.run(0, func(ctx context.Context) error {
				d, err := c.actor.Acquire(ctx, 1)
				time.Sleep(5 * time.Second)
				return errors.Join(err, c.actor.Release(ctx, d))
			})
		}
		c.passesInOrder(2)
		equal(t, "all took", time.Since(c.start), 1000*time.Second)
	})
}

func TestLargeCostIsNotPassedBySmallOnes(t *testing.T) {
	crowds(t, weir.Bucket(1, time.Second, 10), func(t *testing.T, c *crowd) {
		take(t, c.actor, 8)
		large, small := c.wait(10, 0), c.wait(1, 0)
		large.passesAt(t, 8*time.Second)
		small.passesAt(t, 9*time.Second)
	})
}

func TestWaiterThatGivesUpLetsTheNextMove(t *testing.T) {
	crowds(t, weir.Bucket(1, time.Minute, 10), func(t *testing.T, c *crowd) {
		take(t, c.actor, 8)
		first, second, third, fourth := c.wait(10, 0), c.wait(10, 0), c.wait(2, 0), c.wait(1, 0)
		time.Sleep(time.Second)
		second.cancel()
		first.cancel()
		third.passesAt(t, time.Second)
		<-first.ended
		equal(t, "error", first.err, context.Canceled)
		// Those who have left no longer count against a deadline.
		synctest.Wait()
		fifth := c.wait(1, 2*time.Minute)
		fourth.passesAt(t, time.Minute)
		fifth.passesAt(t, 2*time.Minute)
		equal(t, "events", len(c.events), 3)
	})
}

func TestWaitersWakeForAChange(t *testing.T) {
	type change func(context.Context, *crowd, weir.Decision) error
	for name, do := range map[string]change{
		"Reset":  func(ctx context.Context, c *crowd, _ weir.Decision) error { return c.actor.Reset(ctx) },
		"Refund": func(ctx context.Context, c *crowd, d weir.Decision) error { return c.actor.Refund(ctx, d) },
		"Settle": func(ctx context.Context, c *crowd, d weir.Decision) error { return c.actor.Settle(ctx, d, 1) },
		"Clear":  func(ctx context.Context, c *crowd, _ weir.Decision) error { return c.limiter.Clear(ctx) },
		"Reconfigure": func(_ context.Context, c *crowd, _ weir.Decision) error {
			return c.limiter.Reconfigure(weir.Window(9, time.Hour))
		},
	} {
		t.Run(name, func(t *testing.T) {
			crowds(t, weir.Window(4, time.Hour), func(t *testing.T, c *crowd) {
				d := take(t, c.actor, 4)
				first, second := c.wait(1, 0), c.wait(1, 0)
				time.Sleep(time.Millisecond)
				check(t, do(t.Context(), c, d))
				check(t, c.actor.Wait(within1s(t), 1)) // not judged by the refusal from before
				first.passesAt(t, time.Millisecond)
				second.passesAt(t, time.Millisecond)
			})
		})
	}
}

func within1s(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestWaitersFollowABlock(t *testing.T) {
	crowds(t, weir.Window(1, time.Second), func(t *testing.T, c *crowd) {
		take(t, c.actor, 1)
		patient, hurried := c.wait(1, 0), c.wait(1, time.Minute)
		check(t, c.actor.Block(t.Context(), time.Hour))
		equal(t, "reason", hurried.failsAt(t, 0).Reason(), weir.ReasonBlocked)
		time.Sleep(time.Minute)
		check(t, c.actor.Unblock(t.Context()))
		patient.passesAt(t, time.Minute)
	})
}

func TestWaiterWakesForANewPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var upgrades atomic.Int32
		c := newCrowd(t, false, weir.Deny(), weir.WithRateLookup(func(context.Context, string) (weir.Rate, error) {
			return weir.Window(1+int(upgrades.Load()), time.Hour), nil
		}, time.Hour))
		take(t, c.actor, 1)
		w := c.wait(1, 0)
		upgrades.Add(1)
		c.actor.ForgetRate()
		w.passesAt(t, 0)
	})
}

func TestWaiterFailsAtOnceGivenThoseAhead(t *testing.T) {
	for _, test := range []struct {
		rate               weir.Rate
		spent, ahead, cost int
		turn               time.Duration
	}{
		{weir.Bucket(1, time.Second, 5), 5, 10, 1, 11 * time.Second},
		{weir.Bucket(2, time.Second, 6), 6, 3, 4, 8 * time.Second},
		{weir.Window(10, time.Minute), 10, 9, 1, time.Minute},
		{weir.Window(10, time.Minute), 10, 25, 1, 3 * time.Minute},
		{weir.Window(10, time.Minute), 10, 4, 6, 5 * time.Minute},
		{weir.Window(5, time.Hour).And(weir.InFlight(1)), 5, 5, 1, 2 * time.Hour},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			crowds(t, test.rate, func(t *testing.T, c *crowd) {
				take(t, c.actor, test.spent)
				for range test.ahead {
					c.wait(test.cost, 0)
				}
				d := c.wait(test.cost, test.turn-1).failsAt(t, 0)
				equal(t, "RetryAfter", d.RetryAfter, test.turn)
				equal(t, "events", len(c.events), 1)
				equal(t, "outcome", c.events[0].Outcome, weir.Refused)
				c.wait(test.cost, test.turn+1).passesAt(t, test.turn)
			})
		})
	}
}

func TestWaiterFailsAtOnceBehindADaysQuota(t *testing.T) {
	crowds(t, weir.Calendar(2, weir.Daily, time.Time{}), func(t *testing.T, c *crowd) {
		for range 4 {
			c.wait(1, 0)
		}
		equal(t, "reason", c.wait(1, 40*time.Hour).failsAt(t, 0).Reason(), weir.ReasonQuota)
		c.wait(1, 49*time.Hour).passesAt(t, 48*time.Hour)
	})
}

func TestCostThatNeverFitsDoesNotQueue(t *testing.T) {
	crowds(t, weir.Window(2, time.Hour), func(t *testing.T, c *crowd) {
		take(t, c.actor, 2)
		c.wait(1, 0)
		equal(t, "error", errors.Is(c.actor.Wait(t.Context(), 3), weir.ErrCostTooHigh), true)
		check(t, c.limiter.Key("other").Wait(t.Context(), 1))
		equal(t, "took", time.Since(c.start), 0)
	})
}

// Each history is played without deadlines, and again with the tightest that can be met.
func TestNoWaiterIsFailedThatCouldMakeIt(t *testing.T) {
	for seed := range uint64(rounds(100, 8)) {
		var admitted []time.Duration
		for _, tight := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				rates := []weir.Rate{weir.Bucket(1+random.IntN(7), time.Second, 5+random.IntN(9)), weir.Window(5+random.IntN(150), 5*time.Second)}
				rate := rates[random.IntN(2)].And(rates[random.IntN(2)])
				if seed%20 == 19 { // few, since a limiter's timers tick through all the days
					time.Sleep(day - 2*time.Second)
					rate = rate.And(weir.Calendar(25+random.IntN(20), weir.Daily, time.Time{}))
				}
				c := newCrowd(t, seed%3 == 0, rate)
				for i := range 40 {
					time.Sleep(time.Duration(random.IntN(3)) * 117 * time.Millisecond)
					synctest.Wait()
					var patience time.Duration
					if tight {
						patience = admitted[i] - time.Since(c.start) + time.Microsecond
					}
					c.wait(1+random.IntN(5), patience)
				}
				for i, w := range c.waiters {
					if <-w.ended; tight {
						w.passesAt(t, admitted[i])
					} else {
						admitted = append(admitted, w.at)
					}
				}
				equal(t, "in order", slices.IsSorted(admitted), true)
			})
		}
	}
}

func TestOrderSurvivesAnswersThatOvertakeEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, true, weir.Window(1, time.Second))
		take(t, c.limiter.Key("k"), 1)
		c.store.delay = func() time.Duration { return time.Duration(max(1, 20-c.store.calls.Load())) * time.Millisecond }
		c.store.calls.Store(0)
		for range 20 {
			c.wait(1, 0)
		}
		hurried := c.wait(1, 10*time.Second)
		if <-hurried.ended; !errors.Is(hurried.err, weir.ErrRateLimited) || hurried.at > 100*time.Millisecond {
			t.Errorf("one that came before any answer ended at %v with %v", hurried.at, hurried.err)
		}
		c.mu.Lock()
		c.waiters, c.events = c.waiters[:20], nil
		c.mu.Unlock()
		c.passesInOrder(3)
	})
}

func TestSlowStoreDoesNotSetThePace(t *testing.T) {
	for name, block := range map[string]time.Duration{"with room": 0, "after a block": time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCrowd(t, true, weir.Window(1000, time.Hour))
				c.store.delay = func() time.Duration { return 50 * time.Millisecond }
				if block > 0 {
					check(t, c.actor.Block(t.Context(), block))
				}
				for range 500 {
					c.wait(1, 0)
				}
				for _, w := range c.waiters {
					<-w.ended
					check(t, w.err)
				}
				// One after another, they would take 25 s.
				if took, calls := time.Since(c.start), c.store.calls.Load(); took > 2*block+50*time.Millisecond || calls > 1010 {
					t.Errorf("took %v and %d calls", took, calls)
				}
				equal(t, "used", used(t, c.actor), "500")
			})
		})
	}
}

func TestWaiterFindsAPlaceThatAnotherReplicaGaveBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, true, weir.InFlight(1))
		other := weir.MustNew(weir.InFlight(1), onStore(c.store)...).Key("k")
		held, w := acquire(t, other, 1), c.wait(1, 0)
		time.Sleep(10 * time.Second)
		check(t, other.Release(t.Context(), held))
		if <-w.ended; w.err != nil || w.at < 10*time.Second || w.at > 10*time.Second+250*time.Millisecond {
			t.Errorf("ended at %v with %v", w.at, w.err)
		}
	})
}

func TestWaiterDoesNotSleepThroughARecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, true, weir.Window(1, time.Hour))
		c.store.Fail(errors.New("down"))
		take(t, c.actor, 1)
		w := c.wait(1, 0)
		time.Sleep(time.Second)
		c.store.Fail(nil)
		if <-w.ended; w.err != nil || w.at > 5*time.Minute {
			t.Errorf("ended at %v with %v", w.at, w.err)
		}
	})
}

func TestObserverThatPanicsHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, false, weir.InFlight(1), weir.WithObserver(func(e weir.Event) {
			if e.Context().Value(numberKey{}) == 0 {
				panic("observer")
			}
		}))
		held := acquire(t, c.actor, 1)
		c.run(0, func(ctx context.Context) error {
			equal(t, "panic", panicOf(func() { _, _ = c.actor.Acquire(ctx, 1) }), "observer")
			return nil
		})
		next := c.wait(1, time.Hour)
		check(t, c.actor.Release(t.Context(), held))
		next.passesAt(t, 0)
	})
}

func TestWaitWithRoomAllocatesNothing(t *testing.T) {
	a := weir.MustNew(weir.Bucket(1e9, time.Second, 0)).Key("k")
	equal(t, "allocations", testing.AllocsPerRun(100, func() { check(t, a.Wait(t.Context(), 1)) }), 0)
}

func TestDeadlineThatPassesInLineIsOneRefusal(t *testing.T) {
	crowds(t, weir.InFlight(1), func(t *testing.T, c *crowd) {
		held := acquire(t, c.actor, 1)
		first, second := c.wait(1, 2*time.Second), c.wait(1, time.Second)
		<-second.ended
		<-first.ended
		equal(t, "errors", first.err == context.DeadlineExceeded && second.err == context.DeadlineExceeded, true) //nolint:errorlint // they are ctx's own
		equal(t, "events", len(c.events), 2)
		for _, e := range c.events {
			equal(t, "reason", e.Decision.Reason(), weir.ReasonInFlight)
		}
		check(t, c.actor.Release(t.Context(), held))
	})
}
