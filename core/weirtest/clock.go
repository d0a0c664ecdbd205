package weirtest

import (
	"sync"
	"time"
)

// A Clock stands still until it is advanced. Give its Now to weir.WithClock.
// It is safe for concurrent use.
type Clock struct {
	mu      sync.Mutex
	elapsed time.Duration
}

// NewClock returns a Clock at 2030-01-01 00:00:00 UTC, as is the zero Clock.
func NewClock() *Clock { return new(Clock) }

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC).Add(c.elapsed)
}

// Advance moves the clock by d, which may be negative.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.elapsed += d
}
