package ledger

import "github.com/weir/weir/core/driver"

// A total's count never starts afresh. Its End is a century after it was last used.
type total struct{}

func (total) renew(c Count, _ *driver.Rule, now int64) Count {
	c.Last, c.End = min(c.Last, now), now+driver.MaxSpan/millisecond
	return c
}

func (total) renews(Count, *driver.Rule, int64) int64 { return 0 }
func (total) begins(*driver.Rule, int64) int64        { return 0 }
func (total) lapses(c Count, _ int) int64             { return c.End }
