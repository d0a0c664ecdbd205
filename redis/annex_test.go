package weirredis_test

import (
	"encoding/binary"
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

func TestCalendarsAskForThePeriodsThatTheyLack(t *testing.T) {
	store, rate := weirredis.New(startServer(t).admin), weir.Calendar(5, weir.Daily, time.Time{})
	// A replica whose clock is ahead leaves the client's time in the next period.
	ahead, behind := weirtest.NewClock(), weirtest.NewClock()
	ahead.Advance(time.Minute)
	behind.Advance(-time.Minute)
	wantLeft(t, limiter(store, rate, weir.WithClock(ahead.Now)).Key("a"), 4)
	wantLeft(t, limiter(store, rate, weir.WithClock(behind.Now)).Key("a"), 3)
	// Redis's own is years behind that, so the count is moved back.
	d, err := limiter(store, rate).Key("a").Take(t.Context(), 3)
	if err != nil || !d.Allowed || d.Remaining != 0 || d.ResetAfter > day {
		t.Errorf("by Redis's own clock: %+v, %v; want none left for under a day", d, err)
	}
}

// These are what releases have written. Later ones must read them, so they are never edited.
const (
	annexSample  = "0101b8dac5b400000000000000000000000034630b8a000801b8e5804900000000000000000000002d0000000100000005ffffffffffffffff01ba1f3658010000000000000200000001000000060000000002000034630b8a000800000000000000050000000000000000000000000000000000000000000004fe000000000003000000000000000032000001b97a6ad800000001b8dac5b400000000000000"
	leasesSample = "02" + "0000000000000007" + "01b8dac615a8000000"
)

func TestFormatOfTheAnnexAndLeases(t *testing.T) {
	s, key := startServer(t), readFixture(t).Keys["custom"]
	rate := weir.Bucket(1, time.Hour, 5).And(weir.Calendar(100, weir.Monthly, time.Time{}))
	a := limiter(weirredis.New(s.admin), rate, weir.WithClock(weirtest.NewClock().Now)).Key("42")
	for key, sample := range map[string]string{key: annexSample, fmt.Sprintf("weir:v2:{%s}", key): leasesSample} {
		value, err := hex.DecodeString(sample)
		must(t, err)
		s.do("set", key, value)
	}
	wantUsed(t, a, 50, 50)
	wantUsed(t, a.At(weir.InFlight(3)), 1)
	must(t, a.Spend(t.Context(), 1))
	wantUsed(t, a, 51, 51)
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

// A replica that knows no ledger changes only the calendar's entry, which is the value's last.
func TestCountsAreSharedThroughTheAnnex(t *testing.T) {
	s, clock, key := startServer(t), weirtest.NewClock(), readFixture(t).Keys["custom"]
	a := limiter(weirredis.New(s.admin), weir.Calendar(100, weir.Daily, time.Time{}), weir.WithClock(clock.Now)).Key("42")
	write := func(count uint64, began time.Time) {
		value := []byte(s.do("get", key).(string))
		now, entry := binary.BigEndian.AppendUint64(nil, uint64(clock.Now().UnixMilli())), value[len(value)-30:]
		copy(value[1:], now[2:])
		for i, field := range []uint64{count, uint64(began.Truncate(day).Add(day).UnixMilli()), uint64(began.UnixMilli())} {
			binary.BigEndian.PutUint64(entry[8*i:], field)
		}
		s.do("set", key, value)
	}
	wantLeft(t, a, 99)
	write(31, clock.Now())
	wantLeft(t, a, 68)
	clock.Advance(day + time.Hour)
	write(7, clock.Now())
	wantLeft(t, a, 92)
	if usage, err := a.Usage(t.Context()); err != nil || usage.Rates[0].Previous != 32 {
		t.Errorf("the usage is %+v, %v; want 32 the day before", usage, err)
	}
}
