package weir_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

const ms = time.Millisecond

func TestTimelines(t *testing.T) {
	type step struct {
		at         time.Duration
		cost       int
		remaining  int
		retryAfter time.Duration // 0 if it passes
		resetAfter time.Duration // if it passes
	}
	s := time.Second
	for _, tt := range []struct {
		rule  string
		rate  weir.Rate
		steps []step
	}{
		{"a hit counts until, not including, t+per", weir.Window(2, time.Minute), []step{
			{0, 1, 1, 0, 60 * s}, {20 * s, 1, 0, 0, 40 * s}, {45 * s, 1, 0, 15 * s, 0}, {60*s - 1, 1, 0, 1, 0}, {60 * s, 1, 0, 0, 20 * s}}},
		{"refusals cost nothing", weir.Window(2, 4*s), []step{
			{0, 1, 1, 0, 4 * s}, {s, 1, 0, 0, 3 * s}, {2 * s, 1, 0, 2 * s, 0}, {3 * s, 1, 0, s, 0}, {4100 * ms, 1, 0, 0, 900 * ms}}},
		{"a cost waits for as many hits as it needs", weir.Window(5, 10*s), []step{
			{0, 1, 4, 0, 10 * s}, {s, 2, 2, 0, 9 * s}, {2 * s, 1, 1, 0, 8 * s}, {3 * s, 3, 1, 8 * s, 0}, {3 * s, 5, 1, 9 * s, 0}}},
		{"a bucket keeps half a token", weir.Bucket(1, s, 2), []step{
			{0, 2, 0, 0, s}, {1500 * ms, 1, 0, 0, 500 * ms}, {2 * s, 1, 0, 0, s}, {2 * s, 1, 0, s, 0}}},
		{"a bucket says when", weir.Bucket(1, 10*s, 0), []step{{0, 1, 0, 0, 10 * s}, {3 * s, 1, 0, 7 * s, 0}}},
		{"a bucket never overfills", weir.Bucket(1, s, 2), []step{{0, 1, 1, 0, s}, {time.Hour, 2, 0, 0, s}, {time.Hour, 1, 0, s, 0}}},
		{"thirds of a second add up", weir.Bucket(3, s, 0), []step{
			{0, 3, 0, 0, s/3 + 1}, {s / 3, 1, 0, 1, 0}, {s, 3, 0, 0, s/3 + 1}}},
		{"joined rates are charged together or not at all", weir.Window(2, s).And(weir.Window(3, 10*s)), []step{
			{0, 2, 0, 0, s}, {0, 1, 0, s, 0}, {s, 2, 1, 9 * s, 0}, {s, 1, 0, 0, 9 * s}}},
		{"joined rates of one period are each charged once", weir.Window(4, s).And(weir.Window(3, s)), []step{
			{0, 1, 2, 0, s}, {0, 2, 0, 0, s}, {0, 1, 0, s, 0}}},
		{"a clock that steps back stands still", weir.Window(1, 10*s), []step{
			{5 * s, 1, 0, 0, 10 * s}, {-time.Hour, 1, 0, 10 * s, 0}, {14 * s, 1, 0, s, 0}}},
		{"the largest rates do not overflow", weir.Bucket(1e7+3e4, 366*day, 1e9).And(weir.Window(1e9, 366*day)), []step{
			{0, 1e9, 0, 0, 366 * day}, {366 * day, 1e7 + 3e4, 0, 0, 3152781656}}},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			l, clock := limiter(t, tt.rate)
			var now time.Duration
			for _, st := range tt.steps {
				clock.Advance(st.at - now)
				now = st.at
				d := take(t, l.Key("k"), st.cost)
				got := step{st.at, st.cost, d.Remaining, d.RetryAfter, d.ResetAfter}
				st.resetAfter = max(st.resetAfter, st.retryAfter)
				equal(t, "step", got, st)
				equal(t, "Allowed", d.Allowed, st.retryAfter == 0)
			}
		})
	}
}

func TestAClockMayStartAnywhere(t *testing.T) {
	for _, now := range []time.Time{{}, time.Unix(0, 0), time.Unix(-5, 0), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)} {
		for _, rate := range []weir.Rate{weir.Window(1, time.Minute), weir.Bucket(1, time.Minute, 1)} {
			var elapsed atomic.Int64
			a := weir.MustNew(rate, weir.WithClock(func() time.Time { return now.Add(time.Duration(elapsed.Load())) })).Key("k")
			equal(t, "at first", admitted(t, a, 2), 1)
			elapsed.Store(int64(time.Minute))
			equal(t, "a minute later", admitted(t, a, 2), 1)
		}
	}
}

func TestKindsNeverCollide(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Minute))
	for _, a := range []weir.Actor{
		l.Key("10.0.0.1"), l.User("10.0.0.1"), l.Header("10.0.0.1"), l.IP(netip.MustParseAddr("10.0.0.1")),
		l.Key(""), l.User(""), l.IP(netip.Addr{}), l.IP(netip.IPv6Loopback()),
	} {
		equal(t, a.String(), admitted(t, a, 2), 1)
	}
	equal(t, "IPv4 inside IPv6", admitted(t, l.IP(netip.MustParseAddr("::ffff:10.0.0.1")), 1), 0)
}

func TestBadCosts(t *testing.T) {
	l, _ := limiter(t, weir.Window(100, time.Hour).And(weir.Bucket(1, time.Second, 5)), weir.WithBlockFor(time.Hour))
	a := l.Key("k")
	for _, cost := range []int{0, -1} {
		d, err := a.Take(t.Context(), cost)
		mentions(t, err, fmt.Sprint("cost ", cost))
		mentions(t, a.Wait(t.Context(), cost), fmt.Sprint("cost ", cost))
		equal(t, "Allowed", d.Allowed, false)
	}
	d, err := a.Take(t.Context(), 6)
	if !errors.Is(err, weir.ErrCostTooHigh) || d.Allowed || d.RetryAfter != 0 || d.Remaining != 5 {
		t.Errorf("got %+v, %v", d, err)
	}
	mentions(t, err, "at most 5", "not 6", "raise")
	equal(t, "Wait gives up", errors.Is(a.Wait(t.Context(), 6), weir.ErrCostTooHigh), true)
	equal(t, "nothing was spent or blocked", admitted(t, a, 5), 5)
}

func TestRefund(t *testing.T) {
	for _, rate := range []weir.Rate{weir.Window(3, 3*time.Second), weir.Bucket(1, time.Second, 3)} {
		t.Run(rate.String(), func(t *testing.T) {
			l, clock := limiter(t, rate)
			a := l.Key("k")
			var decisions []weir.Decision
			for range 4 {
				decisions = append(decisions, take(t, a, 1))
				clock.Advance(ms)
			}
			check(t, a.Refund(t.Context(), decisions[3]))
			check(t, a.Refund(t.Context(), peek(t, a)))
			check(t, a.Refund(t.Context(), weir.Decision{}))
			equal(t, "after refunds of what was never charged", peek(t, a).Remaining, 0)
			for i, d := range []weir.Decision{decisions[1], decisions[0], decisions[2]} {
				check(t, a.Refund(t.Context(), d))
				equal(t, "after a refund", peek(t, a).Remaining, i+1)
			}

			old := take(t, a, 3)
			clock.Advance(3 * time.Second)
			take(t, a, 3)
			check(t, a.Refund(t.Context(), old))
			equal(t, "after a refund of an expired hit", peek(t, a).Remaining, 0)

			check(t, a.Reset(t.Context()))
			d := take(t, a, 2)
			check(t, a.Reset(t.Context()))
			check(t, a.Refund(t.Context(), d))
			equal(t, "after a refund to a full budget", admitted(t, a, 9), 3)
		})
	}
}

func TestBlocks(t *testing.T) {
	l, clock := limiter(t, weir.Window(1, time.Second), weir.WithBlockFor(time.Minute))
	a := l.Key("k")
	take(t, a, 1)
	equal(t, "Peek starts no block", peek(t, a).RetryAfter, time.Second)
	equal(t, "the first refusal", take(t, a, 1).RetryAfter, time.Minute)
	clock.Advance(45 * time.Second)
	d := take(t, a, 1)
	equal(t, "a later one", d.RetryAfter, 15*time.Second)
	equal(t, "Remaining in a block", d.Remaining, 0)
	clock.Advance(15 * time.Second)
	equal(t, "after the block", take(t, a, 1).Allowed, true)

	check(t, a.Block(t.Context(), time.Hour))
	check(t, a.Block(t.Context(), time.Second))
	equal(t, "the longer block stands", peek(t, a).RetryAfter, time.Hour)
	check(t, a.Reset(t.Context()))
	equal(t, "after Reset", take(t, a, 1).Allowed, true)
	mentions(t, a.Block(t.Context(), 0), "Block(0s)")
	mentions(t, a.Block(t.Context(), 1<<63-1), "100 years")

	l, _ = limiter(t, weir.Window(1, time.Hour), weir.WithBlockFor(time.Minute))
	take(t, l.Key("k"), 1)
	equal(t, "a window that outlasts the block", take(t, l.Key("k"), 1).RetryAfter, time.Hour)
}

func TestWaitFailsAtOnce(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, day), weir.WithBlockFor(2*day))
	a := l.Key("k")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "when cancelled", a.Wait(cancelled, 1), context.Canceled)

	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	check(t, a.Wait(ctx, 1))
	if err := a.Wait(ctx, 1); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, weir.ErrRateLimited) {
		t.Errorf("with too near a deadline: %v", err)
	}
	equal(t, "Wait starts no block", peek(t, a).RetryAfter, day)
}

func TestShadowRefusesNothing(t *testing.T) {
	var events []weir.Event
	l, _ := limiter(t, weir.Window(1, time.Minute), weir.WithShadow(), weir.WithObserver(func(e weir.Event) { events = append(events, e) }))
	equal(t, "admitted", admitted(t, l.Key("k"), 2), 2)
	equal(t, "too high a cost", take(t, l.Key("k"), 9).Allowed, true)
	equal(t, "events", len(events), 3)
	for i, want := range []weir.Outcome{weir.Allowed, weir.Refused, weir.Refused} {
		equal(t, "outcome", events[i].Outcome, want)
		equal(t, "Shadow", events[i].Shadow, true)
	}
}

func TestTakeDoesNotAllocate(t *testing.T) {
	pro := weir.Window(1e6, time.Second)
	for _, rate := range []weir.Rate{
		weir.Window(5, time.Hour), weir.Window(1e9, time.Hour), weir.Bucket(1e9, time.Second, 0),
		weir.Bucket(10, time.Second, 20).And(weir.Window(1000, time.Hour)),
	} {
		l, ctx := weir.MustNew(rate), t.Context()
		allocs := testing.AllocsPerRun(1000, func() {
			_, _ = l.Key("known").Take(ctx, 1)
			_, _ = l.User("known").At(pro).Take(ctx, 1)
		})
		equal(t, rate.String(), allocs, 0)
	}
}
