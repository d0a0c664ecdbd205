// Package clock gives a limiter a time in nanoseconds that never steps back.
package clock

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/ledger"
	"github.com/weir/weir/core/internal/quota"
)

// A given clock that steps back further than this had run ahead. The time goes on from
// where it was, and wall time follows the step.
const maxStepBack = ledger.MaxStepBack * int64(time.Millisecond)

// A Clock counts from the Unix time at which it was made, so that replicas
// given the same clock agree. It is safe for concurrent use.
type Clock struct {
	given   func() time.Time // nil for the system's monotonic clock
	start   time.Time
	base    int64        // start in Unix nanoseconds, or 0 if it is out of range
	undated bool         // start is far out of range, as the zero Time is
	latest  atomic.Int64 // the highest reading of given, less the skew
	skew    atomic.Int64 // how far the wall clock has moved from the monotonic one
}

// New returns a Clock that follows given, or the system's if that is nil.
func New(given func() time.Time) *Clock {
	c := &Clock{given: given, start: time.Now()}
	if given != nil {
		c.start = given()
	}
	c.base = unixNanos(c.start)
	c.undated = c.base == 0 && c.start.Sub(time.Unix(0, 0)).Abs() > 366*24*time.Hour
	c.latest.Store(c.base)
	return c
}

// unixNanos returns 0 for a time before 1970 or after [quota.MaxTime].
func unixNanos(t time.Time) int64 {
	if since := int64(t.Sub(time.Unix(0, 0))); since > 0 && since < quota.MaxTime {
		return since
	}
	return 0
}

// Given reports whether c follows a given clock.
func (c *Clock) Given() bool { return c.given != nil }

// Now returns the time.
func (c *Clock) Now() quota.Time {
	c.Poll()
	return c.Read()
}

// Poll and Read are the halves of Now. Poll may run the user's code, so it is
// called outside any lock; Read is called inside, so that those who hold the
// lock in turn see times in order.
func (c *Clock) Poll() {
	if c.given != nil {
		c.pollGiven()
	}
}

// Read returns the time; see Poll. Its Wall is as of the last Calibrate.
func (c *Clock) Read() quota.Time {
	now := c.Monotonic()
	return quota.Time{Now: now, Wall: c.Wall(now)}
}

// Monotonic is the Now of Read.
func (c *Clock) Monotonic() int64 {
	if c.given != nil {
		return c.latest.Load()
	}
	return c.base + int64(time.Since(c.start))
}

func (c *Clock) pollGiven() {
	skew := c.skew.Load()
	now := min(c.reading()-skew, quota.MaxTime)
	for {
		switch latest := c.latest.Load(); {
		case now < latest-maxStepBack:
			// Read again, since another goroutine may have read a later time first.
			if wall := c.reading(); wall-skew < latest-maxStepBack {
				c.skew.CompareAndSwap(skew, wall-latest)
			}
			return
		case now <= latest || c.latest.CompareAndSwap(latest, now):
			return
		}
	}
}

func (c *Clock) reading() int64 {
	reading := c.given()
	// A test's clock may start at the zero Time, and be set to a real date later.
	if date := unixNanos(reading); date > 0 && c.undated {
		return date
	}
	return c.base + min(max(int64(reading.Sub(c.start)), -c.base), quota.MaxTime-c.base)
}

// Wall converts a time of c to Unix nanoseconds, as of the last Calibrate.
func (c *Clock) Wall(now int64) int64 { return now + c.skew.Load() }

// Calibrate notes any step of the wall clock, which spares each request a
// second clock read.
func (c *Clock) Calibrate() {
	if c.given != nil {
		return
	}
	now := time.Now()
	skew := now.UnixNano() - c.base - int64(now.Sub(c.start))
	// The two clocks are not read at one instant, and that jitter is no step.
	if time.Duration(skew-c.skew.Load()).Abs() > time.Millisecond {
		c.skew.Store(skew)
	}
}

// Follows reports whether other tells the time of the clock that c was given.
// Functions cannot be compared, so their readings are.
func (c *Clock) Follows(other func() time.Time) bool {
	if c.given == nil {
		return false
	}
	before, reading, after := c.given(), other(), c.given()
	return !reading.Before(before) && !reading.After(after)
}
