//go:build go1.25

package backend_test

import (
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestFailLocalGoesOnFromWhatItKnows(t *testing.T) {
	for name, learn := range map[string]func(*scene){
		"a block that it met":    func(s *scene) { s.acquire(s.here, 1, weir.ReasonBlocked) },
		"a block that it saw":    func(s *scene) { _, _ = s.here.Peek(s.Context()) },
		"a block that it placed": func(s *scene) { s.wantError(s.here.Block(s.Context(), time.Hour), nil) },
	} {
		play(t, name, hourly, func(s *scene) {
			s.wantError(s.there.Block(s.Context(), time.Hour), nil)
			learn(s)
			s.set(cut)
			time.Sleep(time.Minute)
			equal(s, "the wait", s.acquire(s.here, 2, weir.ReasonBlocked).RetryAfter, 59*time.Minute)
			s.acquire(s.here.At(daily), 50, weir.ReasonBlocked)
		})
	}
	play(t, "a calendar's count", daily, func(s *scene) {
		s.acquire(s.there, 60, "")
		d := s.acquire(s.here, 10, "")
		s.set(cut)
		s.wantKept(s.here.Settle(s.Context(), d, 20))
		s.acquire(s.here, 21, weir.ReasonQuota)
		s.wantKept(s.here.Refund(s.Context(), s.acquire(s.here, 20, "")))
		s.acquire(s.here, 20, "")
		s.acquire(s.here, 1, weir.ReasonQuota)
	})
	play(t, "a true cost that it settled", hourly.And(daily), func(s *scene) {
		s.wantError(s.here.Settle(s.Context(), s.acquire(s.here, 1, ""), 98), nil)
		s.set(cut)
		s.acquire(s.here, 3, weir.ReasonQuota)
		s.acquire(s.here, 2, "")
	})
	play(t, "its places", weir.InFlight(2), func(s *scene) {
		before := s.acquire(s.here, 1, "")
		s.set(cut)
		s.acquire(s.here, 1, "")
		s.acquire(s.here, 1, weir.ReasonInFlight)
		s.wantKept(s.here.Release(s.Context(), before))
		s.acquire(s.here, 1, "")
		s.recover()
		s.wantUsed(2)
		s.acquire(s.there, 1, weir.ReasonInFlight)
	}, weir.WithBlockFor(time.Hour))
}

func TestBlockEarnedInAnOutage(t *testing.T) {
	play(t, "", weir.Window(1, time.Second), func(s *scene) {
		s.set(cut)
		s.acquire(s.here, 1, "")
		s.acquire(s.here, 1, weir.ReasonBlocked)
		time.Sleep(time.Minute)
		equal(s, "the wait here", s.acquire(s.here, 1, weir.ReasonBlocked).RetryAfter, 59*time.Minute)
		s.recover()
		equal(s, "the wait there", s.acquire(s.there, 1, weir.ReasonBlocked).RetryAfter, 59*time.Minute-time.Second)

		s.wantError(s.there.Unblock(s.Context()), nil)
		s.acquire(s.here, 1, "")
		time.Sleep(time.Second)
		s.set(cut)
		s.acquire(s.here, 1, "")
	}, weir.WithBlockFor(time.Hour))
}

func TestSettlingWaitsOnceForAFrozenStore(t *testing.T) {
	play(t, "", everyKind, func(s *scene) {
		s.set(cut)
		pending := s.enter()
		s.recover()
		s.set(frozen)
		start := time.Now()
		pending.Settle(http.StatusOK)
		equal(s, "the wait", time.Since(start), 100*time.Millisecond)
	}, failuresOnly)
}
