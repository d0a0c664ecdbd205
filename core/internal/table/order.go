package table

import (
	"math"

	"github.com/weir/weir/core/internal/quota"
)

// Ranks sort clients by the share of their limit that they have spent. Four
// to each doubling tell one hit from two at any limit up to 2^30.
const (
	rankEmpty     = 0
	rankThrottled = 1 + 30*4
	rankBlocked   = rankThrottled + 1
)

func rankOf(share float64) int {
	switch share {
	case 0:
		return rankEmpty
	case quota.Blocked:
		return rankBlocked
	}
	fraction, exponent := math.Frexp(share) // fraction is in [0.5, 1)
	return rankThrottled + (exponent-1)*4 + int(fraction*8) - 4
}

// An order says whom to evict next. Each entry's key is in exactly one of its
// queues, and only whoever takes it out may retire the entry. A rank is as of
// the time the key was filed, so it is checked again before an eviction.
type order struct {
	nursery queue // the newest, who are spared
	ranks   [rankBlocked + 1]queue
	len     int
	maxKeys int
}

// spared is the size of the nursery in a full table.
func (o *order) spared() int { return (o.maxKeys-1)/10 + 1 }

// lowest returns the lowest rank that holds a key, or -1.
func (o *order) lowest() int {
	for rank := range o.ranks {
		if o.ranks[rank].len > 0 {
			return rank
		}
	}
	return -1
}

// largestAbove returns the rank above floor that holds the most keys, or -1.
func (o *order) largestAbove(floor int) int {
	largest, most := -1, 0
	for rank := floor + 1; rank < len(o.ranks); rank++ {
		if n := o.ranks[rank].len; n > most {
			largest, most = rank, n
		}
	}
	return largest
}
