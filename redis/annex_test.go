package weirredis_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

func wantUsed(t *testing.T, a weir.Actor, want ...int) {
	t.Helper()
	usage, err := a.Usage(t.Context())
	must(t, err)
	var used []int
	for _, rate := range usage.Rates {
		used = append(used, rate.Used)
	}
	if !slices.Equal(used, want) {
		t.Fatalf("%v are used, want %v", used, want)
	}
}

func overspend(t *testing.T, a weir.Actor, cost int) weir.Decision {
	t.Helper()
	d, err := a.TryAcquire(t.Context(), 1)
	if must(t, err); !d.Allowed {
		t.Fatalf("refused: %+v", d)
	}
	must(t, a.Settle(t.Context(), d, cost))
	return d
}

func TestCalendarsAskForThePeriodsThatTheyLack(t *testing.T) {
	s := startServer(t)
	store, rate := weirredis.New(s.admin), weir.Calendar(5, weir.Daily, time.Time{})
	// A replica whose clock is far ahead leaves the client's time there.
	ahead := weirtest.NewClock()
	ahead.Advance(400*day + time.Hour)
	wantLeft(t, limiter(store, rate, weir.WithClock(ahead.Now)).Key("a"), 4)
	wantLeft(t, limiter(store, rate, weir.WithClock(weirtest.NewClock().Now)).Key("a"), 3)
	d, err := limiter(store, rate).Key("a").Take(t.Context(), 3)
	if want := time.Until(ahead.Now().Add(23 * time.Hour)); err != nil || d.Remaining != 0 || (d.ResetAfter-want).Abs() > time.Minute {
		t.Errorf("by Redis's own clock: %+v, %v; want none left for %v", d, err, want)
	}
}

// These are what this release writes. Later ones must read them, so they are never edited.
const (
	annexSample  = "0101b8dac5b400000000000000000000000034630b8a000801b8e5804900000000000000000000002d0000000100000005ffffffffffffffff01ba1f3658010000000000000200000001000000060000000002000034630b8a000800000000000000050000000000000000000000000000000000000000000004fe000000000003000000000000000032000001b97a6ad800000001b8dac5b400000000000000"
	leasesSample = "02" + "0000000000000007" + "01b8dac615a8000000"
)

func TestFormatOfTheAnnexAndLeases(t *testing.T) {
	s, key := startServer(t), readFixture(t).Keys["custom"]
	rate := weir.Bucket(1, time.Hour, 5).And(weir.Calendar(100, weir.Monthly, time.Time{}))
	a := limiter(weirredis.New(s.admin), rate, weir.WithClock(weirtest.NewClock().Now)).Key("42")
	overspend(t, a, 50)
	if got := hex.EncodeToString([]byte(s.do("get", key).(string))); got != annexSample {
		t.Errorf("the value is %s, want %s", got, annexSample)
	}

	s.do("flushall")
	for key, sample := range map[string]string{key: annexSample, fmt.Sprintf("weir:v2:{%s}", key): leasesSample} {
		value, err := hex.DecodeString(sample)
		must(t, err)
		s.do("set", key, value)
	}
	wantUsed(t, a, 50, 50)
	wantUsed(t, a.At(weir.InFlight(3)), 1)
	must(t, limiter(weirredis.New(s.admin), weir.InFlight(3)).Clear(t.Context()))
	if keys := s.keys(); len(keys) > 0 {
		t.Errorf("Clear left %q", keys)
	}
}

func TestFormatOfTheSharedKeys(t *testing.T) {
	s := startServer(t)
	wantLeft(t, limiter(weirredis.New(s.admin), weir.Window(9, time.Hour), weir.Global()).Key("any"), 8)
	if got, want := s.keys(), []string{"weir:v1:api:860fbd6aae9e0b6c0d37b588b589f4e5"}; !slices.Equal(got, want) {
		t.Errorf("the keys are %q, want %q", got, want)
	}
}
