package driver

import (
	"sort"
	"time"
)

// The kinds of period, which are a calendar's Per. Their numbers are stored.
const (
	Daily = iota + 1
	Weekly
	Monthly
	Yearly
)

const secondsPerDay = 24 * 60 * 60

// A Schedule places a calendar's periods, which follow each other from Start in both
// directions.
type Schedule struct {
	// Start is a local date and time, as the Unix time that it would be in UTC.
	// The zone may skip it.
	Start int64
	Zone  *time.Location // nil for UTC
}

// A Period is from Begin until, not including, End. Both are whole seconds.
type Period struct{ Begin, End int64 }

// PeriodAround returns the period of a calendar that holds the time t.
func (r *Rule) PeriodAround(t int64) Period {
	if r.recent != nil {
		if p := r.recent.Load(); p != nil && p.Begin <= t && t < p.End {
			return *p
		}
	}
	now := time.Unix(0, t).Unix()
	n := r.guess(now)
	first, next := r.boundary(n), r.boundary(n+1)
	for ; first > now; n-- {
		first, next = r.boundary(n-1), first
	}
	for ; next <= now; n++ {
		first, next = next, r.boundary(n+2)
	}
	p := Period{first * int64(time.Second), next * int64(time.Second)}
	if r.recent != nil {
		r.recent.Store(&p)
	}
	return p
}

// guess is within two of the number of periods from Start to now.
func (r *Rule) guess(now int64) int {
	start, t := time.Unix(r.Start, 0).UTC(), time.Unix(now, 0).UTC()
	switch r.Per {
	case Daily:
		return int((now - r.Start) / secondsPerDay)
	case Weekly:
		return int((now - r.Start) / (7 * secondsPerDay))
	case Monthly:
		return 12*(t.Year()-start.Year()) + int(t.Month()-start.Month())
	}
	return t.Year() - start.Year()
}

// boundary returns the nth from Start. Each is worked out from Start and not from
// the one before, so that the 31st returns after a month without one.
func (r *Rule) boundary(n int) int64 {
	switch r.Per {
	case Daily:
		return r.instant(r.Start + int64(n)*secondsPerDay)
	case Weekly:
		return r.instant(r.Start + int64(n)*7*secondsPerDay)
	case Yearly:
		n *= 12
	}
	start := time.Unix(r.Start, 0).UTC()
	lastDay := time.Date(start.Year(), start.Month()+time.Month(n)+1, 0, start.Hour(), start.Minute(), start.Second(), 0, time.UTC)
	return r.instant(lastDay.Unix() - int64(max(0, lastDay.Day()-start.Day()))*secondsPerDay)
}

// instant returns when the zone's clocks first show a local time, or if they skip
// it, when they have. time.Date promises neither.
func (s Schedule) instant(local int64) int64 {
	if s.Zone == nil {
		return local
	}
	offset := func(unix int64) int64 {
		_, seconds := time.Unix(unix, 0).In(s.Zone).Zone()
		return int64(seconds)
	}
	before, after := offset(local-secondsPerDay), offset(local+secondsPerDay)
	switch {
	case offset(local-before) == before:
		return local - before
	case offset(local-after) == after:
		return local - after
	}
	from := local - after
	return from + int64(sort.Search(int(after-before), func(i int) bool { return offset(from+int64(i)) != before }))
}
