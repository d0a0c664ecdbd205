// Package backend is the one seam between a limiter and where its quota is kept.
// A limiter hands a [Call] to [Backend.Do], and need not know whether memory
// answered, or a shared store, or the failure policy in that store's place.
//
// The files, in the order in which they call each other:
//
//	backend.go  the seam
//	claim.go    who tells of a share that was crossed
//	place.go    a place under a limit on requests in flight
//	shared.go   what each verb does with a shared store
//	degrade.go  a decision without it
//	leases.go   the renewal of the places that this process holds there
//	quotas.go   what goes through a client's account
//	deliver.go  changes that could not be sent, and their delivery
//	link.go     one call to the store, under its timeout and breaker
package backend

import (
	"context"
	"log/slog"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/table"
)

// A Policy says what decides while the store is failing.
type Policy int

// The policies, which package weir documents.
const (
	FailLocal Policy = iota
	FailOpen
	FailClosed
)

// Settings are those of a limiter that may change while it runs.
type Settings struct {
	MaxKeys    int
	Policy     Policy
	Timeout    time.Duration
	Logger     func() *slog.Logger // asked for only when there is something to log
	Attributes []slog.Attr
}

// An Outage says how a decision was made without the store. It is a set, and empty
// if the store made it.
type Outage uint8

const (
	// Degraded is in every Outage but the empty one.
	Degraded Outage = 1 << iota
	// Uncounted means that memory did not decide either, and the Result has only its At.
	Uncounted
)

// A Call is one operation on one client, and how it went.
type Call struct {
	Op     driver.Op
	Result driver.Result

	// Quiet marks a mere look, perhaps at a rate that is not the client's. It is
	// neither answered from what the store said lately nor remembered.
	Quiet bool
	// Outage is set by a Take or a Peek that the store did not answer. Set it
	// beforehand to settle a charge that was made so. A Settle of new work sets it if that is kept.
	Outage Outage
	// Place is the one to take or to release, or nil. It is nil afterwards if
	// there was none to be had.
	Place *Place

	// Failures are those that the request has met, this Call's first if it failed.
	// Set them beforehand, and a server that has just failed is not waited for again.
	Failures *Failure
	// StoreTime is the time spent waiting for the store.
	StoreTime time.Duration

	sent bool // Op itself may have reached the store, though no answer came
}

// A Backend keeps the quota of one limiter. It is safe for concurrent use.
type Backend struct {
	table  *table.Table // with a shared store, only what outages leave there
	shared *shared      // nil without one
}

// New returns the Backend of a limiter: in memory, or if store is not nil, on that store,
// whose Panel is given. onEvict is called when the key cap drops a client that had spent.
func New(limiter string, c *clock.Clock, settings Settings, store driver.Store, panel *breaker.Panel, onEvict func()) *Backend {
	b := &Backend{table: table.New(c, settings.MaxKeys, onEvict)}
	if store != nil {
		b.shared = &shared{table: b.table}
		b.shared.clock, b.shared.remote, b.shared.panel = c, remote{store, limiter}, panel
		b.shared.settings.Store(&settings)
		b.shared.accounts.OnDoubt, b.shared.accounts.OnLoss = b.shared.schedule, b.shared.lose
	}
	return b
}

// Configure puts new settings in force.
func (b *Backend) Configure(settings Settings) {
	b.table.SetMaxKeys(settings.MaxKeys)
	if b.shared != nil {
		b.shared.settings.Store(&settings)
	}
}

// Do performs call.Op on the client with the given key. Its error is the store's
// failure. For a Take or a Peek there is one only if the failure policy turns it away.
func (b *Backend) Do(ctx context.Context, key *clientkey.Key, call *Call) error {
	if call.Place != nil && !call.use() {
		return nil
	}
	if op := &call.Op; op.Verb == driver.Settle && op.Amount == 0 {
		op.Plan = op.Plan.Throttles
	}
	if b.shared != nil {
		return b.shared.do(ctx, &subject{Key: *key}, call)
	}
	if handle := b.table.Apply(key.Hash(), &call.Op, &call.Result); call.Op.Verb == driver.Take {
		call.hold(handle)
	}
	return nil
}

// Memory returns the table if that is where decisions are made, and else nil. A
// caller may try [table.Table.TakeAlone] on it before Do, which would do the same
// but must pass it through a Call.
func (b *Backend) Memory() *table.Table {
	if b.shared != nil {
		return nil
	}
	return b.table
}

// LikelyRefuses reports whether a Take would be refused, if that is known at no
// cost and would otherwise take a call to the store.
func (b *Backend) LikelyRefuses(key *clientkey.Key, plan *driver.Plan, cost, span int64) bool {
	return b.shared != nil && b.shared.refused.Recall(key.Hash(), &driver.Op{Plan: plan, Cost: cost, Span: span}, b.shared.clock.Now().Now, new(driver.Result))
}

// HoldsAllPlaces reports, of a client that has just found no place free, whether this
// process is known to hold them all. No other can then give one back.
func (b *Backend) HoldsAllPlaces(key *clientkey.Key, plan *driver.Plan) bool {
	op, result := driver.Op{Verb: driver.Peek, Plan: plan.Throttles, Cost: 1}, driver.Result{}
	b.table.Apply(key.Hash(), &op, &result)
	return b.shared == nil || result.LacksPlace(&op)
}

// Clear forgets every client, of whom some may have quotas. Only ctx bounds it.
func (b *Backend) Clear(ctx context.Context, quotas bool) error {
	if b.shared != nil {
		if err := b.shared.clear(ctx, quotas); err != nil {
			return err
		}
	}
	b.table.Clear()
	return nil
}

// Flush returns when all that was kept for the store has arrived, or ctx is done.
func (b *Backend) Flush(ctx context.Context) error {
	if b.shared == nil {
		return nil
	}
	return b.shared.flush(ctx)
}

// Figures describe a Backend at one moment.
type Figures struct {
	Keys, Backlog, Places           int
	Evictions, StoreErrors, Dropped uint64
	BreakerOpen                     bool
}

// Figures returns b's present Figures.
func (b *Backend) Figures() Figures {
	f := Figures{Evictions: b.table.Evictions()}
	f.Keys, f.Places = b.table.Size()
	if s := b.shared; s != nil {
		f.Backlog, f.Dropped = s.backlog.Len()+s.accounts.Doubts(), s.backlog.Dropped()
		f.StoreErrors, f.BreakerOpen = s.errors.Load(), s.panel.AnyOpen(s.settings.Load().Timeout)
	}
	return f
}
