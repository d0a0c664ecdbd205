package proxy

import (
	"log/slog"
	"strings"
	"sync"
	"time"
)

const complainEvery = 10 * time.Second

// A complaint is a warning that every request might give, so it is logged only now
// and then, with the number of times that it arose since the last line.
type complaint struct {
	logger  *slog.Logger
	message string

	mu    sync.Mutex
	last  time.Time
	times int
}

func (c *complaint) note(cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.times++; time.Since(c.last) >= complainEvery {
		c.logger.Warn(c.message, "cause", cause, "times", c.times)
		c.last, c.times = time.Now(), 0
	}
}

// Write notes a line from a [log.Logger].
func (c *complaint) Write(line []byte) (int, error) {
	c.note(strings.TrimSpace(string(line)))
	return len(line), nil
}
