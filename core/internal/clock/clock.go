// Package clock gives a limiter a time in nanoseconds that never steps back.
package clock

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// A Clock counts from the Unix time at which it was made, so that replicas
// given the same clock agree.
type Clock struct {
	given  func() time.Time // nil for the system's monotonic clock
	start  time.Time
	base   int64        // start in Unix nanoseconds
	latest atomic.Int64 // the highest reading of given
	skew   atomic.Int64 // how far the wall clock has moved from this one
}

// New returns a Clock that follows given, or the system's if that is nil.
func New(given func() time.Time) *Clock {
	c := &Clock{given: given, start: time.Now()}
	if given != nil {
		c.start = given()
	}
	// A test's clock may start at the zero Time, which has no Unix nanoseconds.
	if since := int64(c.start.Sub(time.Unix(0, 0))); since > 0 && since < quota.MaxTime {
		c.base = since
	}
	c.latest.Store(c.base)
	return c
}

// Given reports whether c follows a given clock.
func (c *Clock) Given() bool { return c.given != nil }

// Now returns the time.
func (c *Clock) Now() int64 {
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

// Read returns the time; see Poll.
func (c *Clock) Read() int64 {
	if c.given != nil {
		return c.latest.Load()
	}
	return c.base + int64(time.Since(c.start))
}

func (c *Clock) pollGiven() {
	now := c.base + min(max(int64(c.given().Sub(c.start)), 0), quota.MaxTime-c.base)
	for {
		latest := c.latest.Load()
		if now <= latest || c.latest.CompareAndSwap(latest, now) {
			return
		}
	}
}

// Wall converts a time of c to Unix nanoseconds, as of the last Calibrate.
func (c *Clock) Wall(t int64) int64 { return t + c.skew.Load() }

// Calibrate notes any step of the wall clock, which spares each request a
// second clock read.
func (c *Clock) Calibrate() {
	if c.given == nil {
		now := time.Now()
		c.skew.Store(now.UnixNano() - c.base - int64(now.Sub(c.start)))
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
