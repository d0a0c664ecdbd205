package quota

import "github.com/weir/weir/core/driver"

// A Load is costs that wait to be charged, one after another. The zero Load has none.
type Load struct {
	count, total int64
	least        int64 // no more than any of the costs
}

// maxLoaded is the most that one cost adds to a Load, so that millions do not wrap it.
const maxLoaded = 1_000_000_000_000

// shortestPeriod allows each kind of period three hours for a change of the clocks.
var shortestPeriod = [...]int64{1: day - day/8, 7*day - day/8, 28*day - day/8, 365*day - day/8}

// Add adds a cost of 1 or more.
func (l *Load) Add(cost int64) {
	if cost = min(cost, maxLoaded); l.count == 0 || cost < l.least {
		l.least = cost
	}
	l.count, l.total = l.count+1, l.total+cost
}

// Remove takes out a cost that was added.
func (l *Load) Remove(cost int64) { l.count, l.total = l.count-1, l.total-min(cost, maxLoaded) }

// Drain returns the least time under r from the charge of the first of a load to that of the
// last, if nothing is given back. It is at most MaxSpan.
//
// A first above 0 is a cost that r has refused, and that is charged as soon as it fits.
// With 0 nothing is known of the client, who may have all of r left.
func (l Load) Drain(r *driver.Rule, first int64) int64 {
	switch r.Kind {
	case driver.Bucket:
		if first == 0 {
			first = r.Burst
		}
		return spanOf(l.total-first, r.Per, r.Limit)
	case driver.Window:
		return spanOf(l.periods(r.Limit)-1, r.Per, 1)
	case driver.Calendar:
		if r.Soft {
			break
		}
		if first == 0 { // a boundary may be a moment away
			return spanOf(l.periods(r.Limit)-2, shortestPeriod[r.Per], 1)
		}
		return spanOf(l.periods(r.Limit)-1, shortestPeriod[r.Per], 1)
	}
	return 0 // nobody knows when a place comes free
}

// periods is the fewest that hold l. A cost cannot be split between two.
func (l Load) periods(limit int64) int64 {
	if l.count == 0 {
		return 0
	}
	each := max(1, limit/l.least)
	return max((l.total+limit-1)/limit, (l.count+each-1)/each)
}

// spanOf is how long n take, at count in each per.
func spanOf(n, per, count int64) int64 {
	if n <= 0 {
		return 0
	}
	if !FillsWithin(count, per, n, driver.MaxSpan) {
		return driver.MaxSpan
	}
	span, _ := mulDiv(n, per, 0, count)
	return span
}
