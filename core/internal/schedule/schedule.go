// Package schedule finds the boundaries of calendar periods in a time zone.
package schedule

import (
	"sort"
	"time"
)

// A Period is the length of a calendar's periods. Its number is stored.
type Period uint8

// The periods.
const (
	Daily Period = iota + 1
	Weekly
	Monthly
	Yearly
)

const secondsPerDay = 24 * 60 * 60

// A Schedule is periods that follow each other from a local date and time, in
// both directions. Equal schedules compare equal.
type Schedule struct {
	// Start is the local date and time, as the Unix time that it would be in UTC.
	// The zone may skip it.
	Start  int64
	Zone   Zone
	Period Period
}

// Around returns the period that holds t: begin <= t < end.
func (s Schedule) Around(t time.Time) (begin, end time.Time) {
	now := t.Unix()
	n := s.guess(now)
	first, next := s.boundary(n), s.boundary(n+1)
	for ; first > now; n-- {
		first, next = s.boundary(n-1), first
	}
	for ; next <= now; n++ {
		first, next = next, s.boundary(n+2)
	}
	return time.Unix(first, 0), time.Unix(next, 0)
}

// guess is within two of the number of periods from Start to now.
func (s Schedule) guess(now int64) int {
	start, t := time.Unix(s.Start, 0).UTC(), time.Unix(now, 0).UTC()
	switch s.Period {
	case Daily:
		return int((now - s.Start) / secondsPerDay)
	case Weekly:
		return int((now - s.Start) / (7 * secondsPerDay))
	case Monthly:
		return 12*(t.Year()-start.Year()) + int(t.Month()-start.Month())
	}
	return t.Year() - start.Year()
}

// boundary returns the nth from Start. Each is worked out from Start and not from
// the one before, so that the 31st returns after a month without one.
func (s Schedule) boundary(n int) int64 {
	switch s.Period {
	case Daily:
		return s.instant(s.Start + int64(n)*secondsPerDay)
	case Weekly:
		return s.instant(s.Start + int64(n)*7*secondsPerDay)
	case Yearly:
		n *= 12
	}
	start := time.Unix(s.Start, 0).UTC()
	lastDay := time.Date(start.Year(), start.Month()+time.Month(n)+1, 0, start.Hour(), start.Minute(), start.Second(), 0, time.UTC)
	return s.instant(lastDay.Unix() - int64(max(0, lastDay.Day()-start.Day()))*secondsPerDay)
}

// instant returns when the zone's clocks first show a local time, or if they skip
// it, when they have. time.Date promises neither.
func (s Schedule) instant(local int64) int64 {
	before, after := s.Zone.offset(local-secondsPerDay), s.Zone.offset(local+secondsPerDay)
	switch {
	case s.Zone.offset(local-before) == before:
		return local - before
	case s.Zone.offset(local-after) == after:
		return local - after
	}
	from := local - after
	return from + int64(sort.Search(int(after-before), func(i int) bool { return s.Zone.offset(from+int64(i)) != before }))
}
