package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/quota"
)

// An Actor is one client of one limiter. It is a small value, cheap to make
// and safe to keep and to share. Get one from a [Limiter]; the zero Actor is
// not usable.
type Actor struct {
	// Four words, the most that the compiler keeps in registers.
	base *actorBase
	rate *preparedRate // nil for the limiter's own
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
	if p.settings.plainIDs.has(base.kind) {
		p.key.SetText(base.kind, a.text)
	} else {
		a.setKey(p)
	}
	return p
}

// asker is payer for a question, which needs the client's rate.
func (a Actor) asker(ctx context.Context, p *payer) *payer {
	if a.payer(p).settings.lookup != nil {
		p.lookUp(ctx, new(time.Time))
	}
	return p
}

// setKey serves every Actor but one whose id is its key as it stands.
func (a Actor) setKey(p *payer) {
	switch base, s := a.base, p.settings; {
	case s.kind == clientkey.Everyone && (base.key == nil || base.key.Kind() != clientkey.Everyone):
		p.key.SetShared(clientkey.Everyone)
	case base.key != nil:
		p.key = *base.key
	case base.kind == s.kind:
		p.key.SetText(base.kind, s.keyOfID(a.text))
	default:
		p.key.SetText(base.kind, a.text)
		p.engine.doctor.wrongKindOfActor(base.kind)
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
	// This is decide's first step, without the payer and the Call that the others need.
	// Building those would take a fifth of the time.
	base := a.base
	if s := base.engine.settings.Load(); cost > 0 && a.rate == nil && s.plainIDs.has(base.kind) && s.lookup == nil && !s.shadow {
		hash := clientkey.HashText(base.kind, a.text)
		if base.engine.takeAlone(s.rate, hash, int64(cost), int64(s.blockFor), &d) {
			if s.observers != nil {
				var e Event
				e.client.SetText(base.kind, a.text, hash)
				s.report(ctx, &e, cost, &d)
			}
			return d, nil
		}
	}
	err = a.take(ctx, cost, &d)
	return d, err
}

func (a Actor) take(ctx context.Context, cost int, d *Decision) error {
	if cost < 1 {
		return a.badCost(cost)
	}
	p := a.asker(ctx, new(payer))
	var call backend.Call
	call.Op.Cost, call.Op.Span = int64(cost), p.settings.blockOnRefusal()
	return p.decide(ctx, &call, d)
}

// Peek reports whether a cost of 1 would pass. It records nothing, starts no
// block and reaches no observer.
func (a Actor) Peek(ctx context.Context) (d Decision, err error) {
	call := backend.Call{Op: quota.Op{Verb: quota.Peek, Cost: 1}, Quiet: true}
	if err = a.asker(ctx, new(payer)).decide(ctx, &call, &d); d.Reason() == ReasonDenied {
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
	p := a.asker(ctx, new(payer))
	err = p.acquire(ctx, &backend.Call{Op: quota.Op{Cost: int64(cost), Span: p.settings.blockOnRefusal()}}, &d)
	return d, err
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
	err := needsMetering(p.settings.store, "Settle")
	if cost < 0 {
		err = fmt.Errorf("Settle: cost %d is below 0", cost)
	}
	if err != nil {
		return named(p.engine.name, err)
	}
	if d.charged == 0 {
		return nil
	}
	actual := min(int64(cost), quota.MaxCharge)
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
// in doubt: a [By] function found its body already read, or [ByField] gave it
// the shared budget.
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
	p := a.payer(new(payer))
	if err := needs[UnblockingStore](p.settings.store, "Unblock", "UnblockingStore"); err != nil {
		return named(p.engine.name, err)
	}
	if err := a.checkTarget("Unblock"); err != nil {
		return err
	}
	return (&changes{ctx: ctx}).do(p, &backend.Call{Op: quota.Op{Verb: quota.Unban}})
}

// ForgetRate drops what this process remembers of the client from [WithRateLookup],
// so that its next request asks again. Call it when a customer's plan changes.
func (a Actor) ForgetRate() {
	if p := a.payer(new(payer)); p.settings.lookup != nil {
		p.settings.lookedUp.Forget(p.key.Text())
		p.engine.lines.Load().wake(p.key.Hash())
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
			"or the body is over 64 KiB, compressed, malformed or was consumed before the limiter saw it; use Key", s.field)
	}
	if problem == "" {
		return nil
	}
	return named(e.name, fmt.Errorf("%s %s", verb, problem))
}

// examineID looks for the mistakes that only a Reset or Block makes likely: a
// job may well charge such an id, and then has a budget of its own.
func (a Actor) examineID(s *settings) {
	switch kind, doctor := a.base.kind, &a.base.engine.doctor; {
	case s.kind == clientkey.Everyone || kind == clientkey.Custom && (s.kind == clientkey.Address || s.kind != kind && a.base.engine.outbound.Load()):
	case kind != s.kind:
		doctor.wrongKindOfActor(kind)
	case s.keyOfID(a.text) == "":
		doctor.unreachableID("an empty id")
	case kind == clientkey.Header && s.knownKey != nil && !s.knows(s.keyOfID(a.text), a.text):
		doctor.unreachableID("a value that WithKnownKeys rejects")
	}
}

func (a Actor) badCost(cost int) error {
	return named(a.base.engine.name, fmt.Errorf("cost %d is below 1", cost))
}
