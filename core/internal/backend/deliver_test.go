//go:build go1.25

package backend_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/internal/backlog"
)

// Fake time begins at midnight.
var (
	hourly    = weir.Window(10, time.Hour)
	daily     = weir.Calendar(100, weir.Daily, time.Time{})
	everyKind = hourly.And(daily).And(weir.InFlight(2))
)

func TestWhatCouldNotBeSentIsDelivered(t *testing.T) {
	for name, failure := range map[string]state{"cut": cut, "frozen": frozen} {
		play(t, name, everyKind, func(s *scene) {
			refunded, settled := s.acquire(s.here, 3, ""), s.acquire(s.here, 2, "")
			s.set(failure)
			s.wantKept(s.here.Refund(s.Context(), refunded))
			s.wantKept(s.here.Settle(s.Context(), settled, 6))
			s.wantKept(s.here.Release(s.Context(), refunded))
			s.wantKept(s.here.Block(s.Context(), time.Hour))
			equal(s, "kept", s.limits.Status().Backlog, 5) // four to throttles, and the account
			time.Sleep(10 * time.Second)
			s.wantUsed(5, 5, 2)

			s.recover()
			s.wantUsed(6, 6, 1)
			equal(s, "the block", s.acquire(s.there, 1, weir.ReasonBlocked).RetryAfter.Round(5*time.Second), time.Hour-10*time.Second)
			equal(s, "kept afterwards", s.limits.Status().Backlog, 0)
		})
	}
}

func TestCalendarChargesOfAnOutage(t *testing.T) {
	for policy, used := range map[weir.FailurePolicy]int{weir.FailLocal: 8, weir.FailOpen: 8, weir.FailClosed: 0} {
		play(t, policy.String(), hourly.And(daily), func(s *scene) {
			s.meet()
			s.set(cut)
			for _, cost := range []int{3, 0, 1, 2, 2} {
				d, _ := s.here.Take(s.Context(), 2)
				_ = s.here.Settle(s.Context(), d, cost) // the usage shows what became of it
			}
			_, _ = s.here.Peek(s.Context())
			s.recover()
			s.wantUsed(min(used, 1), used) // a window gets only the one extra
		}, weir.WithFailure(policy))
	}
	play(t, "refunded after their delivery", daily, func(s *scene) {
		s.meet()
		s.set(cut)
		s.acquire(s.here, 5, "")
		d := s.acquire(s.here, 7, "")
		s.acquire(s.here, 99, weir.ReasonQuota)
		s.recover()
		s.wantUsed(12)
		s.wantError(s.here.Refund(s.Context(), d), nil)
		s.wantUsed(5)
	})
	play(t, "of a period that has ended", daily, func(s *scene) {
		time.Sleep(24*time.Hour - time.Second)
		s.meet()
		s.set(cut)
		s.acquire(s.here, 5, "")
		time.Sleep(2 * time.Second)
		s.acquire(s.here, 7, "")
		s.recover()
		s.wantUsed(7)
	})
	play(t, "before the client's next question", daily, func(s *scene) {
		s.meet()
		s.set(cut)
		s.acquire(s.here, 100, "")
		s.set(healthy)
		equal(s, "Degraded", s.acquire(s.here, 1, weir.ReasonQuota).Degraded, false)
	})
	play(t, "that a question waited for in vain", daily, func(s *scene) {
		s.meet()
		s.set(cut)
		s.acquire(s.here, 100, "")
		s.set(frozen)
		time.Sleep(150 * time.Millisecond) // a delivery begins
		s.set(healthy)
		equal(s, "Degraded", s.acquire(s.here, 1, weir.ReasonQuota).Degraded, true)
	})
}

func TestWhatWasNotAnsweredCountsOnce(t *testing.T) {
	play(t, "a charge", daily, func(s *scene) {
		s.meet()
		s.set(deaf)
		s.acquire(s.here, 5, "")
		s.recover()
		s.wantUsed(5)
	})
	for name, cost := range map[string]int{"a lower cost": 3, "a higher cost": 7} {
		play(t, name, daily, func(s *scene) {
			d := s.acquire(s.here, 5, "")
			s.set(deaf)
			s.wantKept(s.here.Settle(s.Context(), d, cost))
			s.recover()
			s.wantUsed(cost)
		})
	}
	play(t, "a delivery", daily, func(s *scene) {
		s.meet()
		s.set(cut)
		s.acquire(s.here, 5, "")
		s.set(deaf)
		time.Sleep(time.Second)
		s.recover()
		s.wantUsed(5)
	})
	play(t, "a block", daily, func(s *scene) {
		s.set(deaf)
		s.wantKept(s.here.Block(s.Context(), time.Hour))
		time.Sleep(time.Second)
		s.wantError(s.there.Reset(s.Context()), nil) // as if it had never arrived
		s.recover()
		s.acquire(s.there, 1, weir.ReasonBlocked)
	})
}

func TestWhatIsLiftedAfterAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		lift func(*scene) error
		used int
	}{
		"Reset":   {func(s *scene) error { return s.here.Reset(s.Context()) }, 0},
		"Clear":   {func(s *scene) error { return s.limits.Clear(s.Context()) }, 0},
		"Unblock": {func(s *scene) error { return s.here.Unblock(s.Context()) }, 5},
	} {
		for when, link := range map[string]state{" in the outage": cut, " just after it": healthy} {
			play(t, name+when, daily, func(s *scene) {
				s.meet()
				s.set(cut)
				s.acquire(s.here, 5, "")
				s.wantKept(s.here.Block(s.Context(), time.Hour))
				s.set(link)
				equal(s, "it fails", c.lift(s) != nil, link == cut)
				if s.recover(); link == cut { // one that has failed drops nothing
					s.wantUsed(5)
					s.acquire(s.there, 1, weir.ReasonBlocked)
					return
				}
				s.wantUsed(c.used)
				s.set(cut)
				d, _ := s.here.Peek(s.Context())
				equal(s, "left here", d.Remaining, 100-c.used)
				s.acquire(s.there, 1, "")
			})
		}
	}
}

func TestBacklogIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("fills the whole backlog")
	}
	var log logbook
	play(t, "", hourly, func(s *scene) {
		d, small, large := s.acquire(s.here, 5, ""), s.acquire(s.limits.Key("small"), 1, ""), s.acquire(s.limits.Key("large"), 1, "")
		s.set(cut)
		s.wantKept(s.here.Refund(s.Context(), d))
		s.wantKept(s.limits.Key("small").Settle(s.Context(), small, 2))
		s.wantKept(s.limits.Key("large").Settle(s.Context(), large, 8))
		for i := range backlog.MaxItems - 1 { // these end before the outage, which saves delivering them
			s.wantKept(s.limits.Key("secret"+strconv.Itoa(i)).Block(s.Context(), time.Millisecond))
		}
		equal(s, "kept", s.limits.Status().Backlog, backlog.MaxItems)
		equal(s, "dropped", s.limits.Status().BacklogDropped, 2)
		s.recover()
		s.wantUsed(5)
		equal(s, "left after the small charge", s.acquire(s.limits.Key("small"), 1, "").Remaining, 8)
		equal(s, "left after the large one", s.acquire(s.limits.Key("large"), 1, "").Remaining, 1)
		equal(s, "lines at the first drop", log.count("is full"), 1)
		equal(s, "lines with the count", log.count("dropped=2"), 1)
		equal(s, "keys in the log", log.count("secret"), 0)
	}, log.option())
}

func TestFlush(t *testing.T) {
	play(t, "", daily, func(s *scene) {
		registry := weir.NewRegistry(weir.WithStore(s.store), new(logbook).option())
		l := registry.For("api").Rate(daily).MustRegister()
		s.acquire(l.Key("a"), 101, weir.ReasonCost)
		for i, flush := range []func(context.Context) error{l.Flush, registry.Flush} {
			s.set(cut)
			s.wantError(flush(s.Context()), nil)
			s.acquire(l.Key("a"), 5, "")
			ctx, cancel := context.WithTimeout(s.Context(), time.Second)
			err := flush(ctx)
			cancel()
			s.wantKept(err)
			s.wantError(err, context.DeadlineExceeded)

			time.AfterFunc(time.Second, func() { s.set(healthy) })
			s.wantError(flush(s.Context()), nil)
			s.wantUsed(5 * (i + 1))
		}
	})
}
