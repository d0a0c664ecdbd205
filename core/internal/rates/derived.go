package rates

import "github.com/weir/weir/core/driver"

// Throttles returns p without its quotas, which is Unlimited if it has nothing else.
func (p *Prepared) Throttles() *Prepared {
	rest := Counted(Unlimited, 0, 0, 0)
	for i, rule := range p.Rules() {
		if part := p.Part(i); rule.Kind != driver.Calendar {
			rest.Join(&part)
		}
	}
	throttles, _ := rest.Prepare() // the parts of a valid rate are valid
	return throttles
}

// Times returns p with each limit multiplied by n, as far as its kind allows.
func (p *Prepared) Times(n int64) *Prepared {
	wider := p.Rate
	for i := range wider.Rules() {
		rule, most := &wider.rules[i], int64(driver.MaxQuota)
		switch rule.Kind {
		case driver.Window, driver.Bucket:
			most = driver.MaxCount
		case driver.InFlight:
			most = driver.MaxPlaces
		}
		rule.Limit, rule.Burst = min(rule.Limit*n, most), min(rule.Burst*n, most)
	}
	prepared, _ := wider.Prepare() // a bucket fills as fast as before, or within one period
	return prepared
}
