package weir

import (
	"context"
	"crypto/rand"
	"math"
	"time"

	"github.com/weir/weir/core/internal/ledger"
)

// WithOnCharge calls fn with each [Charge], from which a program writes its invoices: a
// client's ChargeSpent costs add up to what its quota has counted, in an outage too.
//
// Middleware gives one for each admitted request that was not free, after the handler, and
// another for a late [Meter]. An [Actor] gives one for each call that changes a count. A
// shadow gives none, nor does a CORS preflight. fn runs on the caller's goroutine, with a
// context that has the request's values and no cancellation. Repeats add up.
func WithOnCharge(fn func(context.Context, Charge)) Option {
	return func(s *settings) error {
		s.onCharge = append(s.onCharge, fn)
		return nilFunc("WithOnCharge", fn == nil)
	}
}

// A ChargeKind is what a [Charge] did.
type ChargeKind string

// The kinds of Charge.
const (
	ChargeSpent   ChargeKind = "spent"
	ChargeGranted ChargeKind = "granted"
	ChargeReset   ChargeKind = "reset" // its Cost takes back what the longest quota had counted
)

// A Charge is one change to what a client has spent or was granted.
type Charge struct {
	ID      string    // unique among all replicas
	At      time.Time // when the request was admitted, which tells its period
	Kind    ChargeKind
	Limiter string
	Client  string // the user id, custom key, customer or address; for a header key, "sha256:HEX"
	Unit    string // the meter's, or ""
	Cost    int    // negative for a refund
	// Quotas is where the client stands afterwards. It is empty if the store has not answered yet.
	Quotas []RateUsage

	from, told int // it carries the crossings of the percents above from, up to told
}

// Crossed reports whether c is the one Charge of its period, among all replicas, that has
// found the longest quota at the given percent of its limit or more. Estimates that are still
// open count. A refund does not rearm it; a grant or a higher limit does, if the share falls
// below. A [Total]'s share is of the balance after its last grant. None is true if the store's
// answer is lost, and another replica passes a further percent before this one charges again.
func (c Charge) Crossed(percent int) bool { return c.from < percent && percent <= c.told }

// tell gives a Charge for a change to what d decided. encoded is the ledger afterwards, or empty.
func (c *changes) tell(p *payer, d *Decision, kind ChargeKind, cost int64, encoded []byte) {
	s := p.settings
	if s.onCharge == nil || s.shadow || p.key.IsPreflight() || cost == 0 && kind == ChargeSpent {
		return
	}
	charge := Charge{ID: rand.Text(), Kind: kind, Limiter: s.name, Client: p.key.Name(), Unit: s.meter, Cost: int(min(cost, math.MaxInt))}
	if charge.At = time.Unix(0, p.engine.clock.Wall(d.at)).UTC(); d.receipt != nil && d.receipt.stamp != 0 {
		charge.At = time.UnixMilli(d.receipt.stamp).UTC()
	}
	var l ledger.Ledger
	if plan := d.rate.Plan; len(encoded) > 0 && plan.Quotas != nil && l.Decode(encoded) == nil {
		for i := range plan.Rules {
			if plan.Rules[i].IsQuota() {
				charge.Quotas = append(charge.Quotas, quotaUsage(d.rate, i, &l))
			}
		}
		if longest := l.Count(&plan.Rules[plan.Longest]); kind == ChargeSpent && charge.At.UnixMilli() >= longest.Begin {
			charge.from, charge.told = p.engine.backend.Claim(c.ctx, &p.key, plan, &l, c.failures)
		}
	}
	for _, onCharge := range s.onCharge {
		onCharge(context.WithoutCancel(c.ctx), charge)
	}
}
