package weir

import (
	"net/http"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/response"
)

func (c *charge) hasQuota() bool {
	return c.decision.counted && c.decision.rate.Limits != nil && !c.settings.shadow
}

// describe fills quotas, which are zero, with what the headers may tell of each charge.
func (cs charges) describe(quotas []response.Quota) {
	for i := range cs {
		c, q := &cs[i], &quotas[i]
		if !c.hasQuota() {
			continue
		}
		d, clock := &c.decision, c.engine.clock
		q.Limiter, q.Styles, q.Rate, q.Rule = c.engine.name, uint8(c.settings.styles), d.rate, int(d.rule)
		switch q.Remaining, q.Granted, q.ResetAfter = d.Remaining, d.Limit-d.rate.Capacities[d.rule], int64(d.ResetAfter); {
		case c.settings.store == nil || d.outage != 0:
			q.At = clock.Wall(d.at)
		case clock.Given():
			q.At = d.at
		case d.kind() == driver.Calendar && d.cause == byRule:
			q.At = d.at - int64(time.Second/2) // a boundary is a whole second, so this rounds to it
		default:
			q.At = time.Now().UnixNano() // d.at is by the store's clock
		}
	}
}

// callHeaderFuncs tells each limiter's own function of its decision. After a refusal
// that has again what was refunded.
func (cs charges) callHeaderFuncs(h http.Header, admitted bool) {
	for i := range cs {
		c := &cs[i]
		if c.settings.headerFunc == nil || !c.hasQuota() {
			continue
		}
		d := c.decision
		if !admitted && d.kind() != driver.InFlight {
			if d.Remaining += int(d.charged); d.Remaining == d.Limit {
				d.full = 0
			}
		} else if !admitted && d.place() != nil {
			d.Remaining++
		}
		d.charged, d.receipt = 0, nil // they are the middleware's to settle
		c.settings.headerFunc(h, d)
	}
}
