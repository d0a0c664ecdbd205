package weir_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

var errDown = errors.New("dial 10.9.8.7: refused")

// A watchedStore counts clients' calls to Take, and runs a hook before each.
type watchedStore struct {
	weirtest.Store
	takes atomic.Int32
	hook  func(context.Context)
}

func (s *watchedStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if op.Verb == driver.Take && op.Plan.Rules[0].Per != int64(ms) { // not a probe
		s.takes.Add(1)
	}
	if s.hook != nil {
		s.hook(ctx)
	}
	return s.Store.Apply(ctx, key, op)
}

func replica(t *testing.T, store weir.Store, opts ...weir.Option) (*weir.Limiter, *weirtest.Clock) {
	t.Helper()
	base := []weir.Option{weir.WithName("api"), weir.WithStore(store), weir.WithStoreTimeout(time.Minute)}
	return limiter(t, weir.Window(3, time.Hour), append(base, opts...)...)
}

func TestFailurePolicies(t *testing.T) {
	for policy, want := range map[weir.FailurePolicy]string{
		weir.FailLocal:  "200 200 200 429 429 ",
		weir.FailOpen:   "200 200 200 200 200 ",
		weir.FailClosed: "503 503 503 503 503 ",
	} {
		t.Run(policy.String(), func(t *testing.T) {
			t.Parallel()
			var log logbook
			var last weir.Event
			store := new(watchedStore)
			store.Fail(errDown)
			l, _ := replica(t, store, weir.WithFailure(policy), log.option(), weir.WithObserver(func(e weir.Event) { last = e }))
			got := ""
			for range 5 {
				w := serve(request(public), http.StatusOK, l)
				got += strconv.Itoa(w.Code) + " "
				if strings.Contains(w.Body.String(), "10.9.8.7") {
					t.Errorf("the cause reached the client: %s", w.Body)
				}
			}
			equal(t, "statuses", got, want)
			equal(t, "calls before the breaker opens", store.takes.Load(), 3)
			if st := l.Status(); !st.BreakerOpen || st.StoreErrors != 3 || !last.Degraded || last.Err == nil {
				t.Errorf("status %+v, event %+v", st, last)
			}
			a := l.Key("k")
			d, err := a.Take(t.Context(), 1)
			equal(t, "Take's error", errors.Is(err, weir.ErrUnavailable), policy == weir.FailClosed)
			equal(t, "Allowed", d.Allowed, err == nil)
			check(t, a.Refund(t.Context(), d))
			for _, err := range []error{a.Reset(t.Context()), a.Block(t.Context(), time.Hour), l.Clear(t.Context())} {
				equal(t, "a change that was lost is an error", errors.Is(err, weir.ErrUnavailable), true)
			}

			store.Fail(nil)
			eventually(t, "it recovers, with no traffic", func() bool { return log.count("recovered") == 1 })
			equal(t, "Degraded afterwards", take(t, a, 1).Degraded, false)
			equal(t, "log lines", log.count("\n"), 2)
		})
	}
}

func TestTheTimeoutHoldsAndIsPaidOnce(t *testing.T) {
	thaw := make(chan struct{})
	defer close(thaw)
	store := &watchedStore{hook: func(context.Context) { <-thaw }}
	first, _ := replica(t, store, weir.WithStoreTimeout(5*ms))
	second, _ := replica(t, store, weir.WithName("other"), weir.WithStoreTimeout(day))
	for range 3 {
		equal(t, "status", serve(request(public), http.StatusOK, first, second).Code, http.StatusOK)
	}
	equal(t, "then limited locally", serve(request(public), http.StatusOK, first, second).Code, http.StatusTooManyRequests)
	equal(t, "both breakers", first.Status().BreakerOpen && second.Status().BreakerOpen, true)
}

func TestHangingUpEscapesNothing(t *testing.T) {
	l, _ := replica(t, &watchedStore{hook: func(ctx context.Context) {
		if ctx.Err() != nil {
			t.Error("the store's call was cancelled")
		}
	}})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range 5 {
		d, err := l.Key("k").Take(ctx, 1)
		if err != nil || d.Degraded || d.Allowed != (i < 3) {
			t.Errorf("request %d: %+v, %v", i, d, err)
		}
	}
}

func TestKnownRefusalsAreNotAskedAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a real timer")
	}
	t.Parallel()
	store := new(watchedStore)
	l, clock := replica(t, store)
	other, _ := replica(t, store)
	a := l.Key("k")
	equal(t, "admitted", admitted(t, a, 1000), 3)
	if n := store.takes.Load(); n > 20 {
		t.Errorf("the store was asked %d times", n)
	}
	clock.Advance(100 * ms)
	equal(t, "the wait counts down", take(t, a, 1).RetryAfter, time.Hour-100*ms)
	equal(t, "a better plan is asked about", take(t, a.At(weir.Window(4, time.Hour)), 1).Allowed, true)

	equal(t, "refused again", admitted(t, a, 2), 0)
	check(t, a.Reset(t.Context()))
	equal(t, "a Reset here acts at once", admitted(t, a, 9), 3)
	check(t, other.Key("k").Reset(t.Context()))
	clock.Advance(time.Second)
	equal(t, "one elsewhere within a second", admitted(t, a, 9), 3)
	check(t, other.Key("k").Reset(t.Context()))
	eventually(t, "also on a clock that stands still", func() bool { return take(t, a, 1).Allowed })
}

func TestLaterQuestionsLoseNoRefusal(t *testing.T) {
	for name, ask := range map[string]func(*weir.Limiter, weir.Actor){
		"a dearer request":     func(_ *weir.Limiter, a weir.Actor) { take(t, a, 2); take(t, a, 3) },
		"a look at other plan": func(_ *weir.Limiter, a weir.Actor) { peek(t, a.At(weir.Window(99, time.Hour))) },
		"a lower limit":        func(l *weir.Limiter, _ weir.Actor) { check(t, l.Reconfigure(weir.Window(2, time.Hour), quiet)) },
	} {
		store := new(weirtest.Store)
		l, clock := replica(t, store)
		spent, blocked := l.Key("spent"), l.Key("blocked")
		admitted(t, spent, 4)
		check(t, blocked.Block(t.Context(), day))
		admitted(t, blocked, 1)
		ask(l, spent)
		ask(l, blocked)
		store.Fail(errDown)
		clock.Advance(time.Minute)
		equal(t, name, take(t, spent, 1).RetryAfter, 59*time.Minute)
		equal(t, name, take(t, blocked.At(weir.Window(50, time.Hour)), 1).RetryAfter, day-time.Minute)
		equal(t, name+", then a better plan", take(t, spent.At(weir.Window(50, time.Hour)), 1).Allowed, true)
	}
}

func TestAFloodThroughSeveralLimitersSparesTheStore(t *testing.T) {
	store := new(watchedStore)
	tight, _ := replica(t, store)
	loose, _ := limiter(t, weir.Window(100, time.Hour), weir.WithName("loose"), weir.WithStore(store), weir.WithStoreTimeout(time.Minute))
	r := request(public)
	take(t, tight.Actor(r), 3)
	for range 300 {
		for _, limiters := range [][]*weir.Limiter{{loose, tight}, {tight, loose}, {tight.Costing(2)}} {
			weirtest.AssertRefused(t, serve(r, http.StatusOK, limiters...).Result(), time.Hour)
		}
	}
	if n := store.takes.Load(); n > 90 {
		t.Errorf("the store was asked %d times for 900 requests", n)
	}
	equal(t, "the other limiter", peek(t, loose.Actor(r)).Remaining, 100)
}
