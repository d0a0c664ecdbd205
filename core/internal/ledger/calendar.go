package ledger

import "github.com/weir/weir/core/driver"

// A calendar's count is cleared by the first boundary of the present schedule that follows
// its last charge. A count that such a boundary began early must run to its End, so that no
// change of schedule renews a quota again and again.
type calendar struct{}

var longestPeriod = [...]int64{driver.Daily: 2 * day, 8 * day, 32 * day, 367 * day}

func periodAround(rule *driver.Rule, stamp int64) (begin, end int64) {
	period := rule.PeriodAround(stamp * millisecond)
	return max(period.Begin/millisecond, 0), period.End / millisecond
}

func (calendar) renew(c Count, rule *driver.Rule, now int64) Count {
	begin, end := periodAround(rule, now)
	switch early := begin < c.End && c.Last != 0; {
	case c.Begin > now: // a clock that ran ahead began it
		if c.Earlier.Last >= begin {
			c.Begin, c.Used, c.Earlier = c.Earlier.Begin, saturate(c.Used+c.Earlier.Used), Span{}
		}
		c.Begin, c.Last, c.End = min(c.Begin, begin), now, end
	case c.Last == 0:
		c.Begin, c.End = begin, end
	case begin > c.Last && (!early || !c.Hastened):
		next := Count{Span: Span{Begin: begin}, Earlier: c.Span, End: end, Hastened: early, Limit: c.Limit}
		if early {
			next.Carried = c.unspent()
		}
		c = next
	case c.Earlier.Last < begin:
		c.Begin = min(c.Begin, begin)
	}
	c.Last = min(c.Last, now)
	return c
}

func (calendar) renews(c Count, rule *driver.Rule, now int64) int64 {
	_, end := periodAround(rule, now)
	if c.Hastened && end < c.End {
		_, end = periodAround(rule, c.End-1)
	}
	return end
}

func (calendar) begins(rule *driver.Rule, stamp int64) int64 {
	begin, _ := periodAround(rule, stamp)
	return begin
}

// lapses keeps a count through the next period, to be its Previous.
func (calendar) lapses(c Count, per int) int64 {
	if c.Last >= c.End { // a later schedule has drawn it out
		return c.Last + 2*longestPeriod[per]
	}
	return c.End + longestPeriod[per]
}
