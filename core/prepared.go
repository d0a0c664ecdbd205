package weir

import (
	"strconv"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weir/weir/core/internal/quota"
)

// A preparedRate is a valid Rate made ready for use. It never changes.
type preparedRate struct {
	rate Rate
	plan *quota.Plan // its rules are in the order of the rate's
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
	prepared := &preparedRate{rate: *rate}
	var rules []quota.Rule
	for i, r := range rate.list() {
		rule := r.forQuota()
		prepared.capacities[i] = int(rule.Capacity())
		rules, prepared.limits = append(rules, rule), append(prepared.limits, strconv.FormatInt(rule.Capacity(), 10))
	}
	prepared.plan = quota.NewPlan(rules)
	if preparedRates.Size() >= maxPreparedRates {
		preparedRates.Clear()
	}
	preparedRates.Store(hash, prepared)
	return prepared, nil
}

// maxCost is the most that the rate can admit at once.
func (p *preparedRate) maxCost() int { return int(p.plan.MaxCost) }
