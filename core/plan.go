package weir

import (
	"math"
	"strconv"
	"sync/atomic"

	"github.com/weir/weir/core/internal/quota"
)

// A plan is a valid Rate made ready for use. It never changes.
type plan struct {
	rate    Rate
	rules   []quota.Rule
	stored  []StoreRule
	limits  []string // each rule's capacity, for headers
	maxCost int      // the most that every rule can admit at once
}

// recentPlans saves WithRateFor from preparing a plan on every request. It is
// only a cache: sets of four, where a fifth rate replaces one of them.
var recentPlans [64][4]atomic.Pointer[plan]

func planFor(rate *Rate) (*plan, error) {
	var hash uint64
	for _, r := range rate.list() {
		const spread = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
		hash = (hash*spread + uint64(r.limit)<<32 + uint64(r.burst) + uint64(r.per)) * spread
	}
	set := &recentPlans[hash>>58]
	for i := range set {
		if p := set[i].Load(); p != nil && p.rate == *rate {
			return p, nil
		}
	}
	if err := rate.check(); err != nil {
		return nil, err
	}
	p := newPlan(*rate)
	for i, newer := 0, p; i < len(set) && newer != nil; i++ {
		newer = set[i].Swap(newer)
	}
	return p, nil
}

func newPlan(rate Rate) *plan {
	p := &plan{rate: rate, maxCost: math.MaxInt}
	for _, r := range rate.list() {
		p.rules = append(p.rules, quota.Rule{Limit: int64(r.limit), Per: int64(r.per), Burst: int64(r.burst)})
		p.stored = append(p.stored, StoreRule{Limit: r.limit, Per: r.per, Burst: r.burst})
	}
	quota.Prepare(p.rules)
	for i := range p.rules {
		capacity := int(p.rules[i].Capacity)
		p.limits, p.maxCost = append(p.limits, strconv.Itoa(capacity)), min(p.maxCost, capacity)
	}
	return p
}
