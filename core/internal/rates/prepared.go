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
	p := &Prepared{Rate: *r, Plan: driver.NewPlan()}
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
		mix(rule.Per)
		if mix(rule.Burst + rule.Start); rule.Zone != nil {
			for _, letter := range []byte(rule.Zone.String()) {
				mix(int64(letter))
			}
		}
	}
	return hash
}
