package weir

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/doctor"
)

// Settle replaces what d charged this client by its true cost, which is 0 or more. It
// ignores a Decision that charged nothing, and releases no place. If the limiter has a quota,
// a meter, places or [WithOnCharge], only the first Settle or Refund of d or its copies counts.
//
// A lower cost returns the difference as Refund would. A higher one is never refused and
// starts no block: the extra is charged even past the limit, to a throttle now and to a
// quota in the period that admitted d. After an error the change is kept for the store.
func (a Actor) Settle(ctx context.Context, d Decision, cost int) error {
	if cost < 0 {
		return named(a.base.engine.name, fmt.Errorf("Settle: cost %d is below 0", cost))
	}
	if d.charged == 0 || d.receipt != nil && d.receipt.settled.Swap(true) {
		return nil
	}
	p, after, actual := a.payer(new(payer)), changes{ctx: ctx}, min(int64(cost), driver.MaxCharge)
	p.engine.metered.Add(uint64(actual))
	ledger, err := after.settle(p, &d, settlement{from: d.charged, to: actual, quota: actual - d.charged})
	after.tell(p, &d, ChargeSpent, actual-d.charged, ledger)
	return err
}

// Refund is Settle at a cost of 0. It never lifts quota above the limit, and returns nothing
// for a hit that has left its window, been refilled, or was made before a Reset.
func (a Actor) Refund(ctx context.Context, d Decision) error { return a.Settle(ctx, d, 0) }

// Spend charges for work that is already done, so it is never refused. While the store is
// failing it is kept for it. An error means that nothing was charged.
func (a Actor) Spend(ctx context.Context, cost int) error {
	p, after, amount := a.asker(ctx, new(payer)), changes{ctx: ctx}, min(int64(cost), driver.MaxCharge)
	switch {
	case cost < 0:
		return named(p.engine.name, fmt.Errorf("Spend: cost %d is below 0", cost))
	case cost == 0 || p.skipped:
		return nil
	case p.lookupErr != nil && !p.guessRate():
		return unavailable(p.lookupErr)
	}
	r, err := after.spend(p, p.rate.Plan, amount)
	if err == nil {
		p.engine.metered.Add(uint64(amount))
		after.tell(p, &Decision{rate: p.rate, receipt: r, at: p.engine.clock.Now().Now}, ChargeSpent, amount, r.ledger)
	}
	return err
}

// Grant raises the limit of the client's longest quota by n: a [Calendar]'s until its period
// ends, and a [Total]'s for good. A negative n takes a grant back. The grants must add up
// to between 0 and 1e15.
//
// A repeat of one of the client's last 32 ids does nothing, and an empty id is always new.
// nil means that the grant is stored. After [ErrUnavailable] it may be, so repeat it.
func (a Actor) Grant(ctx context.Context, n int, id string) error {
	if err := a.checkTarget("Grant"); err != nil {
		return err
	}
	p := a.asker(ctx, new(payer))
	switch {
	case p.lookupErr != nil:
		return unavailable(p.lookupErr)
	case p.rate.Plan.Quotas == nil:
		return named(p.engine.name, fmt.Errorf("Grant: the client's rate, %v, has no quota", p.rate))
	case n == 0 || int64(n) < -driver.MaxQuota || int64(n) > driver.MaxQuota:
		return a.badGrant(n)
	}
	after, call := changes{ctx: ctx}, backend.Call{Op: driver.Op{Verb: driver.Grant, Plan: p.rate.Plan.Quotas, Amount: int64(n), Known: true, Report: true}}
	if digest := sha256.Sum256([]byte(id)); id != "" {
		call.Op.ID = binary.BigEndian.Uint64(digest[:]) | 1 // since 0 is no id
	}
	if err := after.do(p, &call); err != nil || call.Result.Status == driver.Repeated {
		return err
	}
	if call.Result.Status == driver.OutOfRange {
		return a.badGrant(n)
	}
	after.tell(p, &Decision{rate: p.rate, receipt: &receipt{stamp: call.Result.Stamp}}, ChargeGranted, int64(n), call.Result.Ledger)
	return nil
}

func (a Actor) badGrant(n int) error {
	return named(a.base.engine.name, fmt.Errorf("Grant(%d): a grant is not 0, and the client's must add up to between 0 and 1e15", n))
}

// Reset clears the client's hits, quotas, places and any block. It keeps only what is unspent
// of grants to a [Total]. Under [WithPerRoute] the Actor must come from a request, and only
// that request's route is cleared.
//
// It is an error, as Block and Grant are, if the Actor came from a request whose client is
// in doubt: a [By] function found its body already read, or [ByField] found it ambiguous.
func (a Actor) Reset(ctx context.Context) error {
	if err := a.checkTarget("Reset"); err != nil {
		return err
	}
	p, after, call := a.asker(ctx, new(payer)), changes{ctx: ctx}, backend.Call{Op: driver.Op{Verb: driver.Reset}}
	if p.lookupErr == nil && p.rate.Plan.Quotas != nil {
		call.Op.Plan, call.Op.Known, call.Op.Report = p.rate.Plan.Quotas, p.isKnown(), true
	}
	err := after.reset(p, &call)
	if result := &call.Result; err == nil && call.Op.Report {
		after.tell(p, &Decision{rate: p.rate, receipt: &receipt{stamp: result.Stamp}}, ChargeReset, -result.Left, result.Ledger)
	}
	return err
}

// Unthrottle is Reset, but the client's quotas stay as they are.
func (a Actor) Unthrottle(ctx context.Context) error {
	if err := a.checkTarget("Unthrottle"); err != nil {
		return err
	}
	return (&changes{ctx: ctx}).reset(a.payer(new(payer)), &backend.Call{Op: driver.Op{Verb: driver.Unthrottle}})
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

// checkTarget keeps a change such as Reset, Block or Grant from missing its client in silence.
func (a Actor) checkTarget(verb string) error {
	base, e := a.base, a.base.engine
	var problem string
	switch s := e.settings.Load(); {
	case (s.perRoute || s.further != nil) && (base.key == nil || !base.key.HasRoute()):
		problem = "by id cannot reach the budget of each route under WithPerRoute, or combination under AndBy; use Actor with a request for the route, or Clear"
	case base.doubt != "":
		problem = "cannot tell the client, since " + base.doubt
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
	e := a.base.engine
	if wrongKind, reason := s.source.Examine(a.base.kind, a.text, s.knownKey, e.outbound.Load()); wrongKind {
		e.doctor.Note(doctor.WrongKindOfActor, a.base.kind.Finder())
	} else if reason != "" {
		e.doctor.Note(doctor.UnreachableID, reason)
	}
}
