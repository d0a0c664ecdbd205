package quota

import (
	"time"

	"github.com/weir/weir/core/driver"
)

// A calendar's Ends, which is wall time, is the end of the period in which the count began.
// Only a boundary at or after it clears the count, so no change of schedule hands
// out a period twice.
type calendar struct{}

// The Values of a calendar.
const (
	periodCount = 0
	countBegan  = 2 // the Now of its first charge
)

const day = int64(24 * time.Hour)

// The usual and the longest length of each kind of period.
var (
	usualPeriod   = [...]int64{1: day, 7 * day, 30 * day, 365 * day}
	longestPeriod = [...]int64{1: 2 * day, 8 * day, 32 * day, 367 * day}
)

func init() { kinds[driver.Calendar] = calendar{} }

func (calendar) adopt(c *Counter, terms *driver.Terms, _ Time) { c.Terms = *terms }

// count returns what counts under rule, and the boundary that clears it.
func (calendar) count(c *Counter, rule *driver.Rule, at Time) (count, clears int64) {
	now := rule.PeriodAround(at.Wall)
	switch {
	case now.Begin >= c.Ends || c.Values[periodCount] == 0:
		return 0, now.End
	case now.End < c.Ends:
		return c.Values[periodCount], rule.PeriodAround(c.Ends - 1).End
	}
	return c.Values[periodCount], now.End
}

func (k calendar) try(c *Counter, rule *driver.Rule, at Time, d demand) driver.Verdict {
	count, clears := k.count(c, rule, at)
	v := driver.Verdict{Left: c.Limit - count, Reset: clears - at.Wall}
	if d.cost > v.Left {
		v.Wait = v.Reset
	} else if d.record {
		k.force(c, rule, at, d.cost, 0)
		v.Left -= d.cost
	}
	return v
}

func (k calendar) force(c *Counter, rule *driver.Rule, at Time, cost, age int64) {
	if age > at.Wall-rule.PeriodAround(at.Wall).Begin {
		return
	}
	count, clears := k.count(c, rule, at)
	if count == 0 {
		c.Ends, c.Values[countBegan] = clears, at.Now
	}
	c.Values[periodCount] = min(count+cost, driver.MaxCharge)
}

func (k calendar) refund(c *Counter, rule *driver.Rule, at Time, h hit) {
	counts := h.at >= c.Values[countBegan]
	if h.at == driver.Untimed {
		counts = h.age <= at.Wall-rule.PeriodAround(at.Wall).Begin
	}
	if count, _ := k.count(c, rule, at); count > 0 && counts {
		c.Values[periodCount] = max(0, count-(h.cost-h.keep))
	}
}

// mirror makes c say what a store has said. The store's boundary is the nearest
// one by this clock.
func (calendar) mirror(c *Counter, rule *driver.Rule, at Time, seen driver.Usage) {
	told := at.Wall + seen.Reset
	near := rule.PeriodAround(told - int64(time.Hour))
	if c.Ends = near.End; told-near.Begin < near.End-told {
		c.Ends = near.Begin
	}
	c.Values[periodCount] = min(max(seen.Used, 0), driver.MaxCharge)
}

func (k calendar) untilFull(c *Counter, rule *driver.Rule, at Time) int64 {
	if count, clears := k.count(c, rule, at); count > 0 {
		return clears - at.Wall
	}
	return 0
}

// lasts allows for a move to a schedule whose next boundary comes a period after Ends.
func (calendar) lasts(c *Counter, at Time) int64 {
	if c.Values[periodCount] == 0 {
		return 0
	}
	return c.Ends + longestPeriod[c.Per] - at.Wall
}

func (calendar) spent(c *Counter, at Time) int64 {
	if at.Wall >= c.Ends {
		return 0
	}
	return c.Values[periodCount]
}

func (calendar) span(terms *driver.Terms) int64 { return usualPeriod[terms.Per] }
