package quota

import (
	"sync/atomic"
	"time"
)

// Calendar admits Limit in each period of its rule's Schedule. Per numbers the
// kind of period, from 1 to 4: a day, a week, a month or a year.
//
// Ends, which is wall time, is the end of the period in which the count began.
// Only a boundary at or after it clears the count, so no change of schedule hands
// out a period twice.
const Calendar Kind = 4

// The Values of a calendar.
const (
	periodCount = 0
	countBegan  = 2 // the Now of its first charge
)

// MaxQuota is the largest limit of a calendar.
const MaxQuota = 1_000_000_000_000_000

// MaxCharge is where a calendar's count, and any one charge, saturates. The sum
// of two is still exact in a float64, which is all that Lua has.
const MaxCharge = 4 * MaxQuota

const day = int64(24 * time.Hour)

// The usual and the longest length of each kind of period.
var (
	usualPeriod   = [...]int64{1: day, 7 * day, 30 * day, 365 * day}
	longestPeriod = [...]int64{1: 2 * day, 8 * day, 32 * day, 367 * day}
)

// A Schedule divides time into periods. Its dynamic type must be comparable.
type Schedule interface {
	// Around returns the period that holds t: begin <= t < end.
	Around(t time.Time) (begin, end time.Time)
}

// A period is from begin until, not including, end.
type period struct{ begin, end int64 }

// recentPeriod saves a rule from working out its period for each request.
type recentPeriod = atomic.Pointer[period]

func (r *Rule) periodAround(wall int64) period {
	if p := r.recent.Load(); p != nil && p.begin <= wall && wall < p.end {
		return *p
	}
	begin, end := r.Schedule.Around(time.Unix(0, wall))
	p := period{begin.UnixNano(), end.UnixNano()}
	r.recent.Store(&p)
	return p
}

// SamePeriods reports whether no calendar of p has a boundary between two wall times.
func (p *Plan) SamePeriods(a, b int64) bool {
	for i := range p.Rules {
		if rule := &p.Rules[i]; rule.Kind == Calendar && rule.periodAround(a) != rule.periodAround(b) {
			return false
		}
	}
	return true
}

func init() { kinds[Calendar] = calendar{} }

type calendar struct{}

func (calendar) adopt(c *Counter, terms *Terms, _ Time) { c.Terms = *terms }

// count returns what counts under rule, and the boundary that clears it.
func (calendar) count(c *Counter, rule *Rule, at Time) (count, clears int64) {
	now := rule.periodAround(at.Wall)
	switch {
	case now.begin >= c.Ends || c.Values[periodCount] == 0:
		return 0, now.end
	case now.end < c.Ends:
		_, end := rule.Schedule.Around(time.Unix(0, c.Ends-1))
		return c.Values[periodCount], end.UnixNano()
	}
	return c.Values[periodCount], now.end
}

func (k calendar) try(c *Counter, rule *Rule, at Time, d demand) Verdict {
	count, clears := k.count(c, rule, at)
	v := Verdict{Left: c.Limit - count, Reset: clears - at.Wall}
	if d.cost > v.Left {
		v.Wait = v.Reset
	} else if d.record {
		k.force(c, rule, at, d.cost, 0)
		v.Left -= d.cost
	}
	return v
}

func (k calendar) force(c *Counter, rule *Rule, at Time, cost, age int64) {
	if age > at.Wall-rule.periodAround(at.Wall).begin {
		return
	}
	count, clears := k.count(c, rule, at)
	if count == 0 {
		c.Ends, c.Values[countBegan] = clears, at.Now
	}
	c.Values[periodCount] = min(count+cost, MaxCharge)
}

func (k calendar) refund(c *Counter, rule *Rule, at Time, h hit) {
	counts := h.at >= c.Values[countBegan]
	if h.at == Untimed {
		counts = h.age <= at.Wall-rule.periodAround(at.Wall).begin
	}
	if count, _ := k.count(c, rule, at); count > 0 && counts {
		c.Values[periodCount] = max(0, count-(h.cost-h.keep))
	}
}

// mirror makes c say what a store has said. The store's boundary is the nearest
// one by this clock.
func (calendar) mirror(c *Counter, rule *Rule, at Time, seen Usage) {
	told := at.Wall + seen.Reset
	near := rule.periodAround(at.Wall)
	if (time.Duration(told - near.end)).Abs() > time.Hour {
		begin, end := rule.Schedule.Around(time.Unix(0, told))
		near = period{begin.UnixNano(), end.UnixNano()}
	}
	if c.Ends = near.end; told-near.begin < near.end-told {
		c.Ends = near.begin
	}
	c.Values[periodCount] = min(max(seen.Used, 0), MaxCharge)
}

func (k calendar) untilFull(c *Counter, rule *Rule, at Time) int64 {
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

func (calendar) span(terms *Terms) int64 { return usualPeriod[terms.Per] }
