package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backend"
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
	// bodyGone means that key came from a body which had already been read.
	bodyGone bool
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
		p.key = *base.key
	case base.kind == s.source.Kind:
		p.key.SetText(base.kind, s.source.KeyOfID(a.text))
	default:
		p.key.SetText(base.kind, a.text)
		p.engine.doctor.Note(doctor.WrongKindOfActor, base.kind.Finder())
	}
}

// At returns the same client held to rate, for where there is no request to
// give to [WithRateFor]. The zero Rate means the one from [WithRateLookup], else
// the limiter's own; so does an invalid one, with a finding.
func (a Actor) At(rate Rate) Actor {
	a.rate = a.base.engine.prepareOrOwn(&rate)
	return a
}

// String names the client as [Event.Client] does, with secrets masked.
func (a Actor) String() string {
	var label clientkey.Label
	label.Set(&a.payer(new(payer)).key)
	return label.String()
}

// Take charges cost if it fits. A refusal is a Decision, not an error, and
// costs nothing. The errors are a cost below 1, [ErrCostTooHigh] and, under
// [FailClosed], [ErrUnavailable]; with any of them the Decision is a refusal.
// Under [InFlight] it needs a free place, but holds none.
func (a Actor) Take(ctx context.Context, cost int) (d Decision, err error) {
	if cost < 1 {
		return d, a.badCost(cost)
	}
	var q question
	if a.payer(&q.payer).settings.lookup != nil {
		q.lookUp(ctx, q.key.Text(), new(time.Time))
	}
	if q.cost, q.block = int64(cost), q.settings.blockOnRefusal(); q.key.Kind() == clientkey.Ambiguous && !q.skipped {
		return q.takeUnderCeiling(ctx)
	}
	if err = q.decide(ctx, &d); q.needsConclusion() {
		err = q.conclude(ctx, &d, err)
	}
	return d, err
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

// Settle replaces what d charged this client by its true cost, which is 0 or more.
// Call it at most once for each Decision, in place of Refund. It ignores one that
// charged nothing, and releases no place.
//
// A lower cost returns the difference as Refund would. A higher one is never
// refused and starts no block: the extra is charged now to every joined rate, even
// past its limit, and the client waits until that has been made up.
func (a Actor) Settle(ctx context.Context, d Decision, cost int) error {
	p := a.payer(new(payer))
	if cost < 0 {
		return named(p.engine.name, fmt.Errorf("Settle: cost %d is below 0", cost))
	}
	if d.charged == 0 {
		return nil
	}
	actual := min(int64(cost), driver.MaxCharge)
	p.engine.metered.Add(uint64(actual))
	return (&changes{ctx: ctx}).settle(p, &d, d.charged, actual, false)
}

// Refund gives back what d charged this client; call it at most once for each
// Decision. It never lifts quota above the limit, and returns nothing for a
// refusal or for a hit that has left its window, been refilled or ended with
// its period. It releases no place.
func (a Actor) Refund(ctx context.Context, d Decision) error {
	return (&changes{ctx: ctx}).refund(a.payer(new(payer)), &d)
}

// Reset clears the client's hits, places and any block. Under [WithPerRoute] the Actor
// must come from a request, and only that request's route is cleared.
//
// It is an error, as Block is, if the Actor came from a request whose client is
// in doubt: a [By] function found its body already read, or [ByField] found
// it ambiguous.
func (a Actor) Reset(ctx context.Context) error {
	if err := a.checkTarget("Reset"); err != nil {
		return err
	}
	return (&changes{ctx: ctx}).reset(a.payer(new(payer)))
}

// Block refuses the client for d, which may be up to 100 years. It does not
// shorten a longer block; [Actor.Unblock] lifts one. Under [WithPerRoute] the
// Actor must come from a request, and only that request's route is blocked.
func (a Actor) Block(ctx context.Context, d time.Duration) error {
	if err := checkBlock(d); err != nil {
		return named(a.base.engine.name, fmt.Errorf("Block(%v): %w", d, err))
	}
	if err := a.checkTarget("Block"); err != nil {
		return err
	}
	return (&changes{ctx: ctx}).block(a.payer(new(payer)), d)
}

// Unblock lifts the client's block, and keeps its counts.
func (a Actor) Unblock(ctx context.Context) error {
	if err := a.checkTarget("Unblock"); err != nil {
		return err
	}
	return (&changes{ctx: ctx}).do(a.payer(new(payer)), &backend.Call{Op: driver.Op{Verb: driver.Unblock}})
}

// ForgetRate drops what this process remembers of the client from [WithRateLookup],
// so that its next request asks again. Call it when a customer's plan changes.
func (a Actor) ForgetRate() {
	if p := a.payer(new(payer)); p.settings.lookup != nil {
		p.settings.lookedUp.Forget(p.key.Text())
		p.engine.lines.Wake(p.key.Hash())
	}
}

// checkTarget keeps a Reset or Block from missing its client in silence.
func (a Actor) checkTarget(verb string) error {
	base, e := a.base, a.base.engine
	var problem string
	switch s := e.settings.Load(); {
	case s.perRoute && (base.key == nil || !base.key.HasRoute()):
		problem = "by id cannot reach the budget of each route under WithPerRoute; use Actor with a request for the route, or Clear"
	case base.bodyGone:
		problem = "cannot tell the client, since the key function reads a request body that was already consumed; " +
			"use ByField, take the Actor before reading the body, or use Key"
	case base.key == nil:
		a.examineID(s)
	case base.key.Kind() == clientkey.Ambiguous:
		problem = fmt.Sprintf("cannot tell the client, since the field %q is ambiguous: it is given twice or in the query, "+
			"or the body is over 64 KiB, compressed, malformed or was consumed before the limiter saw it; use Key", s.source.Field)
	}
	if problem == "" {
		return nil
	}
	return named(e.name, fmt.Errorf("%s %s", verb, problem))
}

// examineID looks for the mistakes that only a Reset or Block makes likely: a
// job may well charge such an id, and then has a budget of its own.
func (a Actor) examineID(s *settings) {
	switch kind, note := a.base.kind, a.base.engine.doctor.Note; {
	case s.source.Kind == clientkey.Everyone || kind == clientkey.Custom && (s.source.Kind == clientkey.Address || s.source.Kind != kind && a.base.engine.outbound.Load()):
	case kind != s.source.Kind:
		note(doctor.WrongKindOfActor, kind.Finder())
	case s.source.KeyOfID(a.text) == "":
		note(doctor.UnreachableID, "an empty id")
	case kind == clientkey.Header && !s.source.Knows(s.knownKey, s.source.KeyOfID(a.text), a.text):
		note(doctor.UnreachableID, "a value that WithKnownKeys rejects")
	}
}

func (a Actor) badCost(cost int) error {
	return named(a.base.engine.name, fmt.Errorf("cost %d is below 1", cost))
}
