//go:build go1.25

package backend_test

import (
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestLeases(t *testing.T) {
	places := weir.InFlight(4)
	play(t, "a live holder's stay and a dead one's return", places, func(s *scene) {
		live := s.acquire(s.there, 1, "")
		for range 3 {
			s.acquire(s.here, 1, "")
		}
		time.Sleep(time.Minute)
		s.set(cut)
		s.wantUsed(4)
		time.Sleep(30 * time.Second)
		for range 120 {
			usage, err := newLink(s.server).limiter(places).Key("a").Usage(s.Context())
			s.wantError(err, nil)
			equal(s, "held", usage.Rates[0].Used, 1)
			time.Sleep(time.Second)
		}
		s.wantError(s.there.Release(s.Context(), live), nil)
		s.wantUsed(0)

		s.recover()
		s.wantUsed(3) // it was only cut off
	})
	play(t, "a Reset elsewhere frees them for good", places, func(s *scene) {
		d := s.acquire(s.here, 1, "")
		s.wantError(s.there.Reset(s.Context()), nil)
		s.acquire(s.there, 1, "")
		time.Sleep(2 * time.Minute)
		s.wantUsed(1)
		s.wantError(s.here.Release(s.Context(), d), nil)
		s.wantUsed(1)
	})
	for name, free := range map[string]func(*scene, weir.Decision) error{
		"Release": func(s *scene, d weir.Decision) error { return s.here.Release(s.Context(), d) },
		"Reset":   func(s *scene, _ weir.Decision) error { return s.here.Reset(s.Context()) },
		"Clear":   func(s *scene, _ weir.Decision) error { return s.limits.Clear(s.Context()) },
	} {
		play(t, name+" ends the renewals", places, func(s *scene) {
			s.wantError(free(s, s.acquire(s.here, 1, "")), nil)
			time.Sleep(time.Minute)
			equal(s, "places here", s.limits.Status().InFlight, 0)
			equal(s, "at most two calls", s.calls.Load() <= 2, true)
		})
	}
	play(t, "a release is sent again without its refund", hourly.And(places), func(s *scene) {
		pending := s.enter()
		s.set(lost)
		pending.Settle(http.StatusOK)
		s.recover()
		s.wantUsed(1, 0)
	}, failuresOnly)
	play(t, "a release overtakes the call that puts its place back", places, func(s *scene) {
		s.set(cut)
		d := s.acquire(s.here, 1, "")
		s.set(healthy)
		s.delay(80 * time.Millisecond)
		time.Sleep(260 * time.Millisecond) // the renewal is on its way
		s.delay(0)
		s.wantError(s.here.Release(s.Context(), d), nil)
		s.recover()
		s.wantUsed(0)
	})
	play(t, "one whose answer was lost is given back", places, func(s *scene) {
		s.set(deaf)
		s.acquire(s.here, 1, weir.ReasonUnavailable)
		s.wantUsed(1)
		s.recover()
		s.wantUsed(0)
	}, weir.WithFailure(weir.FailClosed))
}
