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

func TestARefundOfWhatWasNeverChargedDoesNothing(t *testing.T) {
	for _, rate := range []weir.Rate{weir.Window(3, 3*time.Second), weir.Bucket(1, time.Second, 3)} {
		l, _ := limiter(t, rate)
		a := l.Key("k")
		take(t, a, 2)
		for _, d := range []weir.Decision{take(t, a, 2), peek(t, a), {}} {
			check(t, a.Refund(t.Context(), d))
		}
		equal(t, rate.String(), peek(t, a).Remaining, 1)
	}
}

func TestBlocks(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Hour), weir.WithBlockFor(time.Minute))
	a := l.Key("k")
	take(t, a, 1)
	equal(t, "a window that outlasts the block", take(t, a, 1).RetryAfter, time.Hour)
	mentions(t, a.Block(t.Context(), 0), "Block(0s)")
	mentions(t, a.Block(t.Context(), 1<<63-1), "100 years")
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
