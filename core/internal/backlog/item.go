package backlog

import (
	"cmp"
	"time"

	"github.com/weir/weir/core/driver"
)

// An Item is one change to one client's throttles: a block, a release, a refund of a charge
// that the store made, or an extra. It does not change while it is in a Round.
type Item struct {
	op   driver.Op
	made int64 // by the limiter's clock

	hash  uint64
	index int // in Backlog.waiting
}

func (item *Item) isRelease() bool { return item.op.Place != 0 }
func (item *Item) isExtra() bool   { return item.op.Actual > item.op.Cost }

// OpAt returns the change as it must be sent at now, and whether it still matters.
func (item *Item) OpAt(now int64) (op driver.Op, matters bool) {
	op, age := item.op, now-item.made
	switch {
	case op.Verb == driver.Block:
		op.Span -= age
		return op, op.Span > 0
	case item.isRelease():
		return op, age < 2*driver.LeaseSpan
	case item.isExtra():
		op.Age = age
	}
	return op, true
}

// absorb makes item do the work of other as well, if it can.
func (item *Item) absorb(other *Item) bool {
	a, b := &item.op, &other.op
	if a.Verb == driver.Block && b.Verb == driver.Block {
		if other.made+b.Span > item.made+a.Span {
			item.op, item.made = other.op, other.made
		}
		return true
	}
	// To a window or a bucket it matters when a charge was made.
	if !item.isExtra() || !other.isExtra() || !a.Plan.Equal(b.Plan) || item.made/int64(time.Second) != other.made/int64(time.Second) {
		return false
	}
	a.Cost, a.Actual, item.made = 0, min(a.Actual-a.Cost+b.Actual-b.Cost, driver.MaxCharge), max(item.made, other.made)
	return true
}

// importance orders items by the harm that their loss would do.
func (item *Item) importance() (class int, size int64) {
	const refund, release, charge, block = 0, 1, 2, 3
	switch op := &item.op; {
	case op.Verb == driver.Block:
		return block, item.made + op.Span
	case op.Actual > op.Cost:
		return charge, op.Actual - op.Cost
	case item.isRelease(): // its lease ends by itself
		return release, item.made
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
