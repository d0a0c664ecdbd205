package rates

import (
	"math"
	"slices"
	"strconv"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weir/weir/core/driver"
)

// A Prepared is a valid Rate made ready for use. It never changes.
type Prepared struct {
	Rate
	Plan *driver.Plan // its rules are in the order of the rate's; Unlimited and Deny have none
	// Each rule's capacity, and for those in Plan the same as text for headers.
	Capacities [maxRules]int
	Limits     []string
	// MaxRenewed is the most that its hard calendars admit at once without a grant.
	MaxRenewed int64
	// Lasting says that it has a quota which a restart would hand out again for long.
	Lasting bool
}

// cache saves WithRateFor from preparing a rate on every request. It starts again
// when it has maxCached rates, which take about 15 MB.
var cache = xsync.NewMapOf[uint64, *Prepared]()

const maxCached = 16_384

// Prepare returns r made ready, or what is wrong with it.
func (r *Rate) Prepare() (*Prepared, error) {
	hash := r.hash()
	if p, ok := cache.Load(hash); ok && p.count == r.count && slices.Equal(p.Rules(), r.Rules()) {
		return p, nil
	}
	if err := r.Check(); err != nil {
		return nil, err
	}
	p := &Prepared{Rate: *r, Plan: driver.NewPlan(), MaxRenewed: math.MaxInt64}
	switch {
	case r.Is(Unlimited):
		p.Capacities[0] = math.MaxInt
	case r.Is(Deny):
		p.Plan.MaxCost = 0
	default:
		p.Plan = driver.NewPlan(p.Rules()...)
	}
	for i, rule := range p.Plan.Rules {
		p.Capacities[i] = int(rule.Capacity())
		p.Limits = append(p.Limits, strconv.Itoa(p.Capacities[i]))
		if rule.Kind == driver.Calendar && !rule.Soft {
			p.MaxRenewed = min(p.MaxRenewed, rule.Limit)
		}
		p.Lasting = p.Lasting || rule.Kind == driver.Total || rule.Kind == driver.Calendar && rule.Per >= driver.Monthly
	}
	if cache.Size() >= maxCached {
		cache.Clear()
	}
	cache.Store(hash, p)
	return p, nil
}

// hash is quick, and not secret: rates come from the program, not from clients.
func (r *Rate) hash() (hash uint64) {
	const spread = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	mix := func(n int64) { hash = (hash ^ hash>>32 ^ uint64(n)) * spread }
	for i := range r.Rules() {
		rule := &r.rules[i]
		mix(rule.Limit<<3 ^ int64(rule.Kind))
		if mix(rule.Per); rule.Soft {
			mix(1)
		}
		if mix(rule.Burst + rule.Start); rule.Zone != nil {
			for _, letter := range []byte(rule.Zone.String()) {
				mix(int64(letter))
			}
		}
	}
	return hash
}

// Smallest returns the index of the rule that admits the least at once, places aside.
func (p *Prepared) Smallest() (smallest int) {
	for i := range p.Plan.Rules {
		if i != p.Plan.Holder && (smallest == p.Plan.Holder || p.Capacities[i] < p.Capacities[smallest]) {
			smallest = i
		}
	}
	return smallest
}
