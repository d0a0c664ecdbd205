package weir

import (
	"math"
	"strconv"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weir/weir/core/internal/quota"
)

// A preparedRate is a valid Rate made ready for use. It never changes.
type preparedRate struct {
	rate    Rate
	plan    *quota.Plan // its rules are in the order of the rate's; Unlimited and Deny have none
	charges bool        // a cost is counted by some rule
	// Each rule's capacity, and the same as text for headers.
	capacities [maxRules]int
	limits     []string
}

// preparedRates saves WithRateFor from preparing a rate on every request. It is
// only a cache, by hash, and starts again when it has maxPreparedRates.
var preparedRates = xsync.NewMapOf[uint64, *preparedRate]()

// maxPreparedRates take about 10 MB.
const maxPreparedRates = 16_384

func prepare(rate *Rate) (*preparedRate, error) {
	hash := rate.hash()
	if prepared, ok := preparedRates.Load(hash); ok && prepared.rate == *rate {
		return prepared, nil
	}
	if err := rate.check(); err != nil {
		return nil, err
	}
	prepared := newPreparedRate(rate)
	if preparedRates.Size() >= maxPreparedRates {
		preparedRates.Clear()
	}
	preparedRates.Store(hash, prepared)
	return prepared, nil
}

func newPreparedRate(rate *Rate) *preparedRate {
	p := &preparedRate{rate: *rate}
	var rules []quota.Rule
	if rate.is(unlimited) {
		p.capacities[0] = math.MaxInt
	} else if !rate.is(deny) {
		for i, r := range rate.list() {
			rule := r.forQuota()
			rules, p.capacities[i] = append(rules, rule), int(rule.Capacity())
			p.limits = append(p.limits, strconv.Itoa(p.capacities[i]))
		}
	}
	if p.plan = quota.NewPlan(rules); rate.is(deny) {
		p.plan.MaxCost = 0
	}
	p.charges = len(p.plan.Costs.Rules) > 0
	return p
}

// maxCost is the most that the rate can admit at once.
func (p *preparedRate) maxCost() int { return int(p.plan.MaxCost) }
