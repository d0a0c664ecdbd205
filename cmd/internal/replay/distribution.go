package replay

import (
	"math"
	"sort"
)

// A distribution is one peak of each client, in rising order. It is not empty.
type distribution []int64

// percentile is the nearest rank.
func (d distribution) percentile(percent int) int64 { return d[(len(d)*percent+99)/100-1] }

// above counts the clients that a window with this limit would refuse. Up to its first
// refusal a client spends what it did in the log, so they are those with a higher peak.
func (d distribution) above(limit int64) int {
	return len(d) - sort.Search(len(d), func(i int) bool { return d[i] > limit })
}

const (
	// minSuggested leaves room for a page and its images, however quiet a log is.
	minSuggested = 10
	// maxSuggested is the highest limit of a window.
	maxSuggested = 1e9
)

// suggest returns a round limit that lets 99 clients in 100 go twice as fast as they did.
func (d distribution) suggest() int64 {
	limit := int64(minSuggested)
	for limit/2 < d.percentile(99) && limit < maxSuggested {
		limit = nextRound(limit)
	}
	return limit
}

// histogram counts the clients between round numbers, from the first range that has any.
func (d distribution) histogram() (bins []bin) {
	for from, to := int64(1), int64(1); d.above(from-1) > 0; from, to = to+1, nextRound(to) {
		if to >= d[0] {
			bins = append(bins, bin{From: from, To: to, Clients: d.above(from-1) - d.above(to)})
		}
	}
	return bins
}

// nextRound returns what follows n in 1, 2, 5, 10, 20, 50 and so on.
func nextRound(n int64) int64 {
	digit := n
	for digit >= 10 {
		digit /= 10
	}
	switch {
	case n > math.MaxInt64/3:
		return math.MaxInt64
	case digit == 2:
		return n / 2 * 5
	}
	return n * 2
}
