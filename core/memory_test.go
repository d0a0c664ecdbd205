package weir_test

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"weak"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func flood(t testing.TB, l *weir.Limiter, prefix string, n int) {
	t.Helper()
	ctx := t.Context()
	for i := range n {
		if d, err := l.Key(prefix+strconv.Itoa(i)).Take(ctx, 1); err != nil || !d.Allowed {
			t.Fatalf("newcomer %d: %+v, %v", i, d, err)
		}
	}
}

func TestAFloodFreesNobodyWhoSpentMore(t *testing.T) {
	for _, rate := range []weir.Rate{weir.Window(5, time.Hour), weir.Bucket(5, time.Hour, 0), weir.Window(1e9, time.Hour)} {
		l, _ := limiter(t, rate, weir.WithMaxKeys(1000))
		// They spend more only after being filed as light.
		for range 2 {
			for i := range 800 {
				take(t, l.User(strconv.Itoa(i)), 1)
			}
		}
		check(t, l.User("blocked").Block(t.Context(), time.Hour))
		flood(t, l, "", 20_000)

		for i := range 800 {
			if d := peek(t, l.User(strconv.Itoa(i))); d.Limit-d.Remaining != 2 {
				t.Fatalf("%v: user %d was freed", rate, i)
			}
		}
		equal(t, "blocked", peek(t, l.User("blocked")).Allowed, false)
		equal(t, "keys", l.Status().Keys, 1000)
		equal(t, "evictions", l.Status().Evictions, 20_000+801-1000)
	}
}

func TestNewcomersToAFullTableAreLimited(t *testing.T) {
	for _, maxKeys := range []int{1, 10, 1000} {
		l, _ := limiter(t, weir.Window(3, time.Hour), weir.WithMaxKeys(maxKeys))
		for i := range maxKeys {
			take(t, l.User(strconv.Itoa(i)), 3)
		}
		newcomers, passed := max(maxKeys/10, 1), 0
		for range 10 {
			for i := range newcomers {
				passed += admitted(t, l.Key(strconv.Itoa(i)), 1)
			}
		}
		equal(t, "admitted", passed, 3*newcomers)
		equal(t, "keys", l.Status().Keys, maxKeys)
	}
}

func TestExpiredEntriesGoBeforeLiveOnes(t *testing.T) {
	l, clock := limiter(t, weir.Window(3, time.Minute), weir.WithMaxKeys(1000))
	for i := range 1000 {
		take(t, l.User(strconv.Itoa(i)), 3)
	}
	clock.Advance(time.Minute)
	flood(t, l, "", 1000)
	equal(t, "evictions", l.Status().Evictions, 0)
	equal(t, "findings", len(l.Doctor()), 0)
}

func TestALoweredCapIsReached(t *testing.T) {
	t.Parallel()
	rate := weir.Window(3, time.Hour)
	l, _ := limiter(t, rate)
	take(t, l.User("throttled"), 3)
	flood(t, l, "", 5000)
	check(t, l.Reconfigure(rate, weir.WithMaxKeys(100), quiet))
	eventually(t, "the table shrinks", func() bool { return l.Status().Keys == 100 })
	equal(t, "still throttled", peek(t, l.User("throttled")).Allowed, false)
}

func TestTenMillionKeysLeaveTheHeapFlat(t *testing.T) {
	maxKeys, keys := 1<<20, 10_000_000
	if testing.Short() || raceEnabled {
		maxKeys, keys = 1<<14, 200_000
	}
	start := heap()
	l, _ := limiter(t, weir.Window(5, time.Hour), weir.WithMaxKeys(maxKeys))
	take(t, l.User("throttled"), 5)
	flood(t, l, "a", 2*maxKeys)
	atCap := heap() - start
	flood(t, l, "b", keys-2*maxKeys)
	atEnd := heap() - start
	t.Logf("heap: %d bytes after %d keys, %d after %d", atCap, 2*maxKeys, atEnd, keys)
	if atEnd > atCap+atCap/4 || atEnd > 128*maxKeys {
		t.Errorf("the heap grew from %d to %d bytes", atCap, atEnd)
	}
	equal(t, "still throttled", peek(t, l.User("throttled")).Allowed, false)
}

func TestHeapPerClient(t *testing.T) {
	if testing.Short() {
		t.Skip("measuring the heap is slow")
	}
	perClient := func(rate weir.Rate, clients int, use func(*weir.Limiter, *weirtest.Clock)) int {
		start := heap()
		l, clock := limiter(t, rate)
		use(l, clock)
		defer runtime.KeepAlive(l)
		return (heap() - start) / clients
	}
	for _, rate := range []weir.Rate{weir.Bucket(5, time.Hour, 0), weir.Window(5, time.Hour)} {
		if got := perClient(rate, 100_000, func(l *weir.Limiter, _ *weirtest.Clock) { flood(t, l, "", 100_000) }); got > 96 {
			t.Errorf("%v: %d bytes for a client with one hit", rate, got)
		}
	}
	long := func(l *weir.Limiter, _ *weirtest.Clock) { flood(t, l, strings.Repeat("k", 64<<10), 2000) }
	if got := perClient(weir.Window(5, time.Hour), 2000, long); got > 200 {
		t.Errorf("%d bytes for a client with a 64 KiB key", got)
	}
}

func TestEntriesAreFreedWhenTrafficStops(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a real timer")
	}
	start := heap()
	l, clock := limiter(t, weir.Window(5, time.Minute).And(weir.Bucket(5, time.Second, 0)))
	flood(t, l, "", 50_000)
	check(t, l.User("blocked").Block(t.Context(), time.Hour))
	clock.Advance(time.Minute)
	eventually(t, "the entries are swept", func() bool { return l.Status().Keys == 1 })
	if held := heap() - start; held > 300<<10 {
		t.Errorf("%d bytes are still held", held)
	}
	equal(t, "blocked", peek(t, l.User("blocked")).Allowed, false)
}

func TestADroppedLimiterIsCollected(t *testing.T) {
	store := new(weirtest.Store)
	store.Fail(errDown)
	for _, opt := range []weir.Option{quiet, weir.WithStore(store)} {
		clock := weirtest.NewClock() // held by the limiter's table and breaker
		take(t, weir.MustNew(weir.Window(1, day), weir.WithName("n"), weir.WithClock(clock.Now), quiet, opt).Key("k"), 1)
		held := weak.Make(clock)
		eventually(t, "the limiter is collected", func() bool { runtime.GC(); return held.Value() == nil })
	}
}
