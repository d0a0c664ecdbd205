package clock

import (
	"testing"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

func TestAGivenClock(t *testing.T) {
	date := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		readings []time.Time // the first is at New
		want     int64
	}{
		"is Unix time":                {[]time.Time{date, date.Add(5)}, date.UnixNano() + 5},
		"stands still for a step":     {[]time.Time{date, date.Add(9), date.Add(4)}, date.UnixNano() + 9},
		"even to before its start":    {[]time.Time{date, date.Add(-time.Hour)}, date.UnixNano()},
		"stops at the last time":      {[]time.Time{date, date.AddDate(500, 0, 0)}, quota.MaxTime},
		"may start at the zero Time":  {[]time.Time{{}, time.Time{}.Add(7)}, 7},
		"and then be set to a date":   {[]time.Time{{}, time.Time{}.Add(7), date, date.Add(3)}, date.UnixNano() + 3},
		"or from the far future":      {[]time.Time{date.AddDate(7000, 0, 0), date}, date.UnixNano()},
		"keeps its pace through 1970": {[]time.Time{time.Unix(-5, 0), time.Unix(5, 0)}, 10e9},
	} {
		reading := c.readings[0]
		clock := New(func() time.Time { return reading })
		var got quota.Time
		for _, reading = range c.readings {
			clock.Calibrate()
			got = clock.Now()
		}
		if got != (quota.Time{Now: c.want, Wall: c.want}) || !clock.Given() {
			t.Errorf("it %s: got %+v, want %d", name, got, c.want)
		}
	}
}

func TestAGivenClockThatRanAheadGoesOn(t *testing.T) {
	date := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	ahead, reading := date.AddDate(1, 0, 0), date
	clock := New(func() time.Time { return reading })
	for _, reading = range []time.Time{ahead, date, date.Add(time.Minute)} {
		clock.Poll()
	}
	if got, want := clock.Read(), (quota.Time{Now: ahead.Add(time.Minute).UnixNano(), Wall: reading.UnixNano()}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWallTimeFollowsAStepOfTheSystemClock(t *testing.T) {
	c := New(nil)
	// To the Clock, this is the system's clock having been set an hour ahead.
	c.base -= int64(time.Hour)
	c.Calibrate()
	before, at, after := time.Now().UnixNano(), c.Now(), time.Now().UnixNano()
	if slack := int64(time.Second); at.Wall < before-slack || at.Wall > after+slack || time.Duration(at.Wall-at.Now).Round(time.Minute) != time.Hour {
		t.Errorf("between %d and %d the time is %+v", before, after, at)
	}
	for c.Now().Now == at.Now { // it runs by itself
		time.Sleep(time.Microsecond)
	}
}

func TestFollows(t *testing.T) {
	at := func(seconds int64) func() time.Time { return func() time.Time { return time.Unix(seconds, 0) } }
	if c := New(at(5)); !c.Follows(at(5)) || c.Follows(at(4)) || c.Follows(at(6)) || New(nil).Follows(time.Now) {
		t.Error("only the same readings are the same clock")
	}
}
