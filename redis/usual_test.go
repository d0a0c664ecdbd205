package weirredis_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

// editing returns a client that runs the script with one text in the place of another.
func (s *server) editing(text, replacement string) *redis.Client {
	var hash atomic.Value
	hash.Store(strings.Repeat("0", 40))
	client := s.client(redis.Options{})
	client.AddHook(commandHook(func(cmd redis.Cmder) {
		switch args := cmd.Args(); cmd.Name() {
		case "evalsha":
			args[1] = hash.Load()
		case "eval":
			if strings.Count(args[1].(string), text) != 1 {
				s.t.Errorf("the script does not have %q once", text)
			}
			args[1] = strings.Replace(args[1].(string), text, replacement, 1)
			hash.Store(redis.NewScript(args[1].(string)).Hash())
		}
	}))
	return client
}

// countingGeneral returns a client whose script calls ECHO when it loads its general part.
func (s *server) countingGeneral() *redis.Client {
	return s.editing("function loadGeneral()", "function loadGeneral() redis.call('ECHO', '')")
}

// The general part gives the same answers, so nothing else would show that the small one had broken.
func TestUsualCallsNeedNoGeneralPart(t *testing.T) {
	s := startServer(t)
	store := weirredis.New(s.countingGeneral())
	bucket, window := weir.Bucket(1000, day, 0), weir.Window(1000, time.Minute)
	daily, monthly := weir.Calendar(9999, weir.Daily, time.Time{}), weir.Calendar(99999, weir.Monthly, time.Time{})
	for _, c := range []struct {
		rate    weir.Rate
		general int // of 40 calls: a book is opened by its first
	}{
		{bucket, 0}, {window, 0}, {weir.Window(3, time.Second), 0}, {weir.Bucket(1, time.Second, 1), 0}, {window.And(bucket), 0},
		{monthly, 1}, {weir.Total(9999), 1}, {weir.Calendar(1, weir.Daily, time.Time{}).Soft(), 1},
		{bucket.And(monthly), 1}, {monthly.And(window).And(daily), 1},
		{bucket.And(weir.InFlight(99)), 40},
	} {
		clock, before := weirtest.NewClock(), s.calls("echo")
		a := limiter(store, c.rate, weir.WithClock(clock.Now)).Key(c.rate.String())
		for range 40 {
			_, err := a.Take(t.Context(), 1)
			must(t, err)
			clock.Advance(300 * time.Millisecond)
		}
		if general := s.calls("echo") - before; general != c.general {
			t.Errorf("%v: %d calls needed the general part, want %d", c.rate, general, c.general)
		}
	}
}

func TestUserWithoutTimeNeedsAGivenClock(t *testing.T) {
	s := startServer(t, leastUser+" -time")
	store, rate := weirredis.New(s.client(redis.Options{Username: "weir", Password: "secret"})), weir.Window(9, time.Hour)
	if _, err := store.Apply(t.Context(), keyOf(0), hourly); !errors.Is(err, weir.ErrClientState) || !strings.Contains(err.Error(), "can't run this command") {
		t.Errorf("the error is %v", err)
	}
	wantLeft(t, limiter(store, rate, weir.WithClock(weirtest.NewClock().Now)).Key("a"), 8)
}
