package weir

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/ledger"
	"github.com/weir/weir/core/internal/rates"
)

// Usage is where a client stands under each of its rates.
type Usage struct {
	Rates        []RateUsage // one for each joined rate, in order
	BlockedUntil time.Time   // zero if it is not blocked
	// At is when this was so, by the limiter's clock or its store's. Subtract it from
	// the other times to get waits, since the process's own clock may differ.
	At time.Time
}

// RateUsage is where a client stands under one rate.
type RateUsage struct {
	Rate Rate
	// Used may be above Limit: if the quota is soft, after a settlement, or after a move
	// to a lower rate. Under [InFlight] it is the places held.
	Limit, Used, Remaining int
	Granted                int       // the part of Limit that came from grants
	PeriodStart            time.Time // of a calendar, in its zone
	Previous               int       // a calendar's final count in the period just before; 0 if it had none
	// ResetAt is when more is available, and FullAt when all is. Either is the present
	// if it is so already, except that a [Calendar]'s ResetAt is always its boundary.
	// A [Total] has neither.
	ResetAt, FullAt time.Time
}

// Rate returns the client's rate, and asks no store. For a key that [WithKnownKeys] rejects, known
// is false and the rate is that of its requests' addresses. A failed lookup is [ErrUnavailable].
func (a Actor) Rate(ctx context.Context) (rate Rate, known bool, err error) {
	p, isKey := a.asker(ctx, new(payer)), a.base.kind == clientkey.Header
	if s, key := p.settings, p.settings.source.KeyOfID(a.text); isKey && !s.source.Knows(s.knownKey, key, a.text) {
		return Rate{cmp.Or(s.anonymous, s.rate).Rate}, false, nil
	} else if isKey && s.keyRate != nil {
		giveRate(p, s.keyRate, key)
	}
	return Rate{p.rate.Rate}, true, unavailable(p.lookupErr)
}

// Usage returns where the client stands, and records nothing. It never guesses:
// while the store or the lookup is failing, its error matches [ErrUnavailable].
// With an error, Rates still has each Rate and Limit that a request would be held
// to, and all else is zero.
func (a Actor) Usage(ctx context.Context) (usage Usage, err error) {
	p := a.asker(ctx, new(payer))
	for i := range p.rate.Rules() {
		usage.Rates = append(usage.Rates, RateUsage{Rate: Rate{p.rate.Part(i)}, Limit: p.rate.Capacities[i]})
	}
	if p.lookupErr != nil {
		return usage, unavailable(p.lookupErr)
	}
	call := backend.Call{Op: driver.Op{Verb: driver.Peek, Plan: p.rate.Plan, Cost: 1, Report: true}, Quiet: true}
	if _ = p.engine.backend.Do(ctx, &p.key, &call); call.Outage != 0 {
		return usage, unavailable(call.Failures.Err)
	}

	if call.Result.Forgetful {
		p.engine.doctor.Note(doctor.NotDurable, "")
	}
	now := call.Result.At
	if p.settings.store == nil {
		now = p.engine.clock.Wall(now)
	}
	usage.At = time.Unix(0, now).UTC()
	after := func(span int64) time.Time { return usage.At.Add(time.Duration(span)) }
	if call.Result.Blocked > 0 {
		usage.BlockedUntil = after(call.Result.Blocked)
	}
	var l ledger.Ledger
	_ = l.Decode(call.Result.Ledger) // the back end has checked it
	l.Tick(call.Result.Stamp)
	for i, rule := range p.rate.Rules() {
		var counted driver.Usage
		if rule.IsQuota() {
			usage.Rates[i] = quotaUsage(p.rate, i, &l)
			continue
		} else if i < len(call.Result.Usage) {
			counted = call.Result.Usage[i]
		}
		u := &usage.Rates[i]
		u.Used, u.ResetAt, u.FullAt = int(min(counted.Used, math.MaxInt)), after(counted.Reset), after(counted.Full)
		u.Remaining = max(0, u.Limit-u.Used)
	}
	return usage, nil
}

// quotaUsage reads one of a rate's rules, which is a quota, from a ledger.
func quotaUsage(rate *rates.Prepared, index int, l *ledger.Ledger) RateUsage {
	rule := &rate.Plan.Rules[index]
	c := l.Count(rule)
	u := RateUsage{Rate: Rate{rate.Part(index)}, Limit: int(rule.Limit + c.Extra()), Used: int(c.Spent()), Granted: int(c.Extra())}
	if u.Remaining = max(0, u.Limit-u.Used); rule.Kind == driver.Calendar {
		u.PeriodStart, u.ResetAt, u.Previous = time.UnixMilli(c.Begin).In(cmp.Or(rule.Zone, time.UTC)), time.UnixMilli(l.Renews(rule)).UTC(), int(c.Previous(rule, l.Now))
		if u.FullAt = u.ResetAt; u.Used == 0 {
			u.FullAt = time.UnixMilli(l.Now).UTC()
		}
	}
	return u
}
