package weir_test

import (
	"context"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

func TestAChangedRateKeepsWhatItCan(t *testing.T) {
	m := time.Minute
	for _, tt := range []struct {
		rule     string
		from, to weir.Rate
		want     int
	}{
		{"a window keeps its hits", weir.Window(10, m), weir.Window(15, m), 5},
		{"also over a lowered limit", weir.Window(10, m), weir.Window(5, m), 0},
		{"also past the exact limits", weir.Window(10, m), weir.Window(200, m), 190},
		{"a bucket keeps what it spent", weir.Bucket(10, m, 10), weir.Bucket(99, m, 15), 5},
		{"a joined rate keeps its part", weir.Window(10, m), weir.Window(99, time.Hour).And(weir.Window(12, m)), 2},
		{"another period starts afresh", weir.Window(10, m), weir.Window(7, 2*m), 7},
		{"so does another algorithm", weir.Window(10, m), weir.Bucket(7, m, 0), 7},
	} {
		l, _ := limiter(t, tt.from)
		take(t, l.Key("k"), 10)
		check(t, l.Reconfigure(tt.to))
		equal(t, tt.rule, admitted(t, l.Key("k"), 300), tt.want)
	}
}

func TestAlternatingRatesHandOutNothing(t *testing.T) {
	large, small := weir.Bucket(1, time.Second, 100), weir.Bucket(1, time.Second, 10)
	l, clock := limiter(t, large)
	a := l.Key("k")
	take(t, a, 100)
	equal(t, "the wait under the smaller burst", take(t, a.At(small), 1).RetryAfter, time.Second)
	passed := 0
	for range 40 {
		clock.Advance(250 * ms)
		passed += admitted(t, a.At(small), 200) + admitted(t, a, 200)
	}
	equal(t, "admitted in ten seconds", passed, 10)
	take(t, a.At(small), 1)
	clock.Advance(10 * time.Second)
	equal(t, "the smaller bucket refills in its own time", admitted(t, a.At(small), 200), 10)

	one, other := l.User("k").At(weir.Window(3, time.Minute)), l.User("k").At(weir.Window(4, time.Hour))
	passed = 0
	for range 10 {
		passed += admitted(t, one, 9) + admitted(t, other, 9)
	}
	equal(t, "each period starts afresh once", passed, 7)
}

func TestPeekAtAnotherRateChangesNothing(t *testing.T) {
	l, clock := limiter(t, weir.Bucket(1, time.Hour, 5))
	take(t, l.Key("k"), 5)
	equal(t, "at the other rate", peek(t, l.Key("k").At(weir.Bucket(3600, time.Hour, 8))).Remaining, 3)
	clock.Advance(time.Minute)
	equal(t, "at its own", peek(t, l.Key("k")).RetryAfter, 59*time.Minute)
}

func TestAClientKeepsSixteenPeriods(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Second))
	at := func(hours int) weir.Actor { return l.Key("k").At(weir.Window(1, time.Duration(hours)*time.Hour)) }
	for hours := 17; hours >= 1; hours-- {
		take(t, at(hours), 1)
	}
	for hours := 1; hours <= 17; hours++ {
		equal(t, "only the first to expire made room", peek(t, at(hours)).Allowed, hours == 2)
	}
}

func TestReconfigure(t *testing.T) {
	store, rate := new(weirtest.Store), weir.Window(1, time.Minute)
	l, clock := limiter(t, rate, weir.WithName("api"), weir.WithStore(store), weir.WithShadow())
	other := weirtest.NewClock()
	other.Advance(time.Hour)
	mentions(t, l.Reconfigure(rate, weir.WithName("web")), "name", "web")
	mentions(t, l.Reconfigure(rate, weir.WithStore(new(weirtest.Store))), "store")
	mentions(t, l.Reconfigure(rate, weir.WithClock(other.Now)), "clock")
	mentions(t, weir.MustNew(rate).Reconfigure(rate, weir.WithClock(other.Now)), "clock")
	mentions(t, l.Reconfigure(weir.Window(0, time.Minute)), `"api"`, "limit 0")
	equal(t, "errors changed nothing", admitted(t, l.Key("k"), 2), 2)

	check(t, l.Reconfigure(rate, weir.WithName("api"), weir.WithStore(store), weir.WithClock(clock.Now)))
	equal(t, "options are replaced and counters kept", admitted(t, l.Key("k"), 1), 0)
	check(t, l.Reconfigure(weir.Window(2, time.Minute), weir.ByHeader("x-key")))
	st := l.Status()
	if st.Name != "api" || !st.Shared || st.Key != "header:X-Key" || st.Rate != weir.Window(2, time.Minute) {
		t.Errorf("status %+v", st)
	}
}

// A patientStore asks for a long timeout, and notes the one that it is given.
type patientStore struct {
	weirtest.Store
	given time.Duration
}

func (*patientStore) DefaultTimeout() time.Duration { return time.Hour }

func (s *patientStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	deadline, _ := ctx.Deadline()
	s.given = time.Until(deadline).Round(time.Minute)
	return s.Store.Apply(ctx, key, op)
}

func TestReconfigureKeepsTheStoresOwnTimeout(t *testing.T) {
	store := new(patientStore)
	l, _ := limiter(t, tenAMinute, onStore(store)[:2]...)
	check(t, l.Reconfigure(tenAMinute))
	take(t, l.Key("k"), 1)
	equal(t, "the timeout", store.given, time.Hour)
}
