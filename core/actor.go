package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/rates"
)

// An Actor is one client of one limiter. It is a small value, cheap to make
// and safe to keep and to share. Get one from a [Limiter]; the zero Actor is
// not usable.
type Actor struct {
	// Four words, the most that the compiler keeps in registers.
	base *actorBase
	rate *rates.Prepared // nil for the limiter's own
	text string
}

// An actorBase is all of an Actor but its rate and the id that it was found by, so
// that those found by id can share one. It never changes.
type actorBase struct {
	engine *engine
	// If key is nil, the client is the Actor's text as a key of this kind.
	// Otherwise kind is zero.
	key     *clientkey.Key
	kind    clientkey.Kind
	skipped bool
	doubt   string // why key may not be the client that was meant, or ""
	rateErr error  // what is wrong with the rate that it was given
}

// payer fills p, which must be zero, under the settings that are now in force.
func (a Actor) payer(p *payer) *payer {
	base := a.base
	p.engine, p.skipped, p.settings, p.rate = base.engine, base.skipped, base.engine.settings.Load(), a.rate
	if p.rateGiven = a.rate != nil; a.rate == nil {
		p.rate = p.settings.rate
	}
	if p.settings.plainIDs.Has(base.kind) {
		p.key.SetText(base.kind, a.text)
	} else {
		a.setKey(p)
	}
	return p
}

// asker is payer for a question, which needs the client's rate.
func (a Actor) asker(ctx context.Context, p *payer) *payer {
	if a.payer(p).settings.lookup != nil {
		p.lookUp(ctx, p.key.Text(), new(time.Time))
	}
	return p
}

// setKey serves every Actor but one whose id is its key as it stands.
func (a Actor) setKey(p *payer) {
	switch base, s := a.base, p.settings; {
	case s.source.Kind == clientkey.Everyone && (base.key == nil || base.key.Kind() != clientkey.Everyone):
		p.key.SetShared(clientkey.Everyone)
	case base.key != nil:
		if p.key = *base.key; a.rate == nil && base.rateErr != nil {
			p.lookupErr, p.rateGiven = base.rateErr, true
		} else if a.rate == nil && s.anonymous != nil && p.key.Kind() == clientkey.Address {
			p.rate, p.rateGiven = s.anonymous, true
		}
	case base.kind == s.source.Kind:
		s.source.SetKey(&p.key, s.source.KeyOfActor(a.text, p.engine.outbound.Load()))
	default:
		p.key.SetText(base.kind, a.text)
		p.engine.doctor.Note(doctor.WrongKindOfActor, base.kind.Finder())
	}
}

// At returns the same client held to rate, for where there is no request to
// give to [WithRateFor]. The zero Rate means the one from [WithRateLookup], else
// the limiter's own. An invalid one counts as a lookup that has failed.
func (a Actor) At(rate Rate) Actor {
	var err error
	if a.rate, err = a.base.engine.prepare(&rate); err != nil {
		base := *a.base
		base.key, base.kind, base.rateErr = &a.payer(new(payer)).key, 0, err
		a.base = &base
	}
	return a
}

// String names the client as [Event.Client] does, with secrets masked.
func (a Actor) String() string {
	var label clientkey.Label
	label.Set(&a.payer(new(payer)).key)
	return label.String()
}

// Take charges cost if it fits. A refusal is a Decision, not an error, and
// costs nothing. The errors are a cost below 1, [ErrCostTooHigh] and, if the
// [FailurePolicy] says so, [ErrUnavailable]; with any of them the Decision is a refusal.
// Under [InFlight] it needs a free place, but holds none.
func (a Actor) Take(ctx context.Context, cost int) (d Decision, err error) {
	err = a.take(ctx, cost, &d) // inlined, so d is filled where the caller has it
	return
}

func (a Actor) take(ctx context.Context, cost int, d *Decision) error {
	if cost < 1 {
		return a.badCost(cost)
	}
	var q question
	if a.payer(&q.payer).settings.lookup != nil {
		q.lookUp(ctx, q.key.Text(), new(time.Time))
	}
	if q.cost, q.block = int64(cost), q.settings.blockOnRefusal(); q.key.Kind() == clientkey.Ambiguous && !q.skipped {
		return q.takeUnderCeiling(ctx, d)
	}
	err := q.decide(ctx, d)
	if q.needsConclusion() {
		err = q.conclude(ctx, d, err)
	}
	return err
}

// Peek reports whether a cost of 1 would pass. It records nothing, starts no
// block and reaches no observer.
func (a Actor) Peek(ctx context.Context) (d Decision, err error) {
	q := question{verb: driver.Peek, cost: 1, quiet: true}
	a.asker(ctx, &q.payer)
	if err = q.conclude(ctx, &d, q.decide(ctx, &d)); d.Reason() == ReasonDenied {
		err = nil
	}
	return d, err
}

// TryAcquire is [Actor.Take], and also holds a place under [InFlight] until
// [Actor.Release] is called with the Decision.
func (a Actor) TryAcquire(ctx context.Context, cost int) (d Decision, err error) {
	if cost < 1 {
		return d, a.badCost(cost)
	}
	cs, returned := make(charges, 1), false
	c := &cs[0]
	c.cost, c.holds, c.block = int64(cost), true, a.asker(ctx, &c.payer).settings.blockOnRefusal()
	defer cs.releaseUnless(ctx, &returned)
	cs.conclude(ctx, cs.attempt(ctx))
	returned = true
	return c.decision, c.err
}

// Release gives back the place that d holds. It is harmless a second time, and for
// a Decision that holds none.
func (a Actor) Release(ctx context.Context, d Decision) error {
	return (&changes{ctx: ctx}).release(a.payer(new(payer)), &d)
}

// ForgetRate drops what this process remembers of the client from [WithRateLookup],
// so that its next request asks again. Call it when a customer's plan changes.
func (a Actor) ForgetRate() {
	if p := a.payer(new(payer)); p.settings.lookup != nil {
		p.settings.lookedUp.Forget(p.key.Text())
		p.engine.lines.Wake(p.key.Hash())
	}
}

func (a Actor) badCost(cost int) error {
	return named(a.base.engine.name, fmt.Errorf("cost %d is below 1", cost))
}
