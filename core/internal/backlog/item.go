package backlog

import (
	"cmp"

	"github.com/weir/weir/core/internal/quota"
)

// An Item is one change to one client. Op and Made do not change while it is in a Round.
type Item struct {
	Op   quota.Op
	Made int64 // by the limiter's clock

	hash     uint64
	index    int // in Backlog.waiting
	outdated bool
}

// OpAt returns the change as it must be sent at now, and whether it still matters.
func (item *Item) OpAt(now int64) (op quota.Op, matters bool) {
	op = item.Op
	if op.Verb == quota.Ban {
		op.Span -= now - item.Made
		return op, op.Span > 0
	}
	return op, true
}

// absorb makes item do the work of other as well, if it can.
func (item *Item) absorb(other *Item) bool {
	if item.Op.Verb != quota.Ban || other.Op.Verb != quota.Ban {
		return false
	}
	if other.Made+other.Op.Span > item.Made+item.Op.Span {
		item.Op, item.Made = other.Op, other.Made
	}
	return true
}

func (item *Item) outdatedBy(op *quota.Op) bool { return op.Verb == quota.Reset }

// importance orders items by the harm that their loss would do.
func (item *Item) importance() (class int, size int64) {
	if item.Op.Verb == quota.Ban {
		return 1, item.Made + item.Op.Span
	}
	return 0, item.Op.Cost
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
