package backlog

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/quota"
)

// An Item is one change to one client: a block, a release, a refund of a charge that
// the store made, or an adjustment, which is any other Settle. It does not
// change while it is in a Round.
type Item struct {
	op   driver.Op
	made quota.Time // by the limiter's clock

	hash     uint64
	index    int // in Backlog.waiting
	outdated bool
}

func newItem(hash uint64, op driver.Op, now quota.Time) *Item {
	item := &Item{op: op, made: quota.Time{Now: now.Now - op.Age, Wall: now.Wall - op.Age}, hash: hash}
	if item.isAdjustment() {
		item.adjust(op.Actual - op.Cost)
	}
	return item
}

func (item *Item) isRelease() bool { return item.op.Place != 0 }

func (item *Item) isAdjustment() bool {
	return item.op.Actual > item.op.Cost || item.op.Verb == driver.Settle && item.op.At == driver.Untimed
}

func (item *Item) isEmpty() bool { return item.isAdjustment() && item.op.Actual == item.op.Cost }

func (item *Item) adjust(by int64) {
	by = min(max(by, -driver.MaxCharge), driver.MaxCharge)
	item.op.Actual, item.op.Cost, item.op.At = max(by, 0), max(-by, 0), driver.Untimed
}

// OpAt returns the change as it must be sent at now, and whether it still matters.
func (item *Item) OpAt(now int64) (op driver.Op, matters bool) {
	op, age := item.op, now-item.made.Now
	switch {
	case op.Verb == driver.Block:
		op.Span -= age
		return op, op.Span > 0
	case item.isRelease():
		return op, age < 2*driver.LeaseSpan
	case item.isAdjustment():
		op.Age = age
	}
	return op, true
}

// absorb makes item do the work of other as well, if it can.
func (item *Item) absorb(other *Item) bool {
	a, b := &item.op, &other.op
	if a.Verb == driver.Block && b.Verb == driver.Block {
		if other.made.Now+b.Span > item.made.Now+a.Span {
			item.op, item.made = other.op, other.made
		}
		return true
	}
	if !item.isAdjustment() || !other.isAdjustment() || !a.Plan.Equal(b.Plan) || !samePeriods(a.Plan, item.made.Wall, other.made.Wall) {
		return false
	}
	// To a window or a bucket it matters when a charge was made.
	if a.Plan != a.Plan.Calendars && item.made.Now/int64(time.Second) != other.made.Now/int64(time.Second) {
		return false
	}
	if item.adjust(a.Actual - a.Cost + b.Actual - b.Cost); other.made.Now > item.made.Now {
		item.made = other.made
	}
	return true
}

// samePeriods reports whether no calendar of plan has a boundary between two wall times.
func samePeriods(plan *driver.Plan, a, b int64) bool {
	return !slices.ContainsFunc(plan.Rules, func(r driver.Rule) bool { return r.Kind == driver.Calendar && r.PeriodAround(a) != r.PeriodAround(b) })
}

// outdatedBy leaves releases, for the case that a Reset fails.
func (item *Item) outdatedBy(op *driver.Op) bool {
	return item.op.Verb == driver.Block || op.Verb == driver.Reset && !item.isRelease()
}

// importance orders items by the harm that their loss would do.
func (item *Item) importance() (class int, size int64) {
	const refund, release, charge, block = 0, 1, 2, 3
	switch op := &item.op; {
	case op.Verb == driver.Block:
		return block, item.made.Now + op.Span
	case op.Actual > op.Cost:
		return charge, op.Actual - op.Cost
	case item.isRelease(): // its lease ends by itself
		return release, item.made.Now
	default:
		return refund, op.Cost - op.Actual
	}
}

func compare(a, b *Item) int {
	classA, sizeA := a.importance()
	classB, sizeB := b.importance()
	return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(sizeA, sizeB))
}

// byImportance is a heap with the least important item first.
type byImportance []*Item

func (h byImportance) Len() int           { return len(h) }
func (h byImportance) Less(i, j int) bool { return compare(h[i], h[j]) < 0 }

func (h byImportance) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byImportance) Push(x any) {
	item := x.(*Item)
	item.index, *h = len(*h), append(*h, item)
}

func (h *byImportance) Pop() any {
	last := len(*h) - 1
	item := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return item
}
