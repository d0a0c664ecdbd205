package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/account"
	"github.com/weir/weir/core/internal/backlog"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/refused"
)

const (
	// deliverEvery is the pause between tries to deliver the backlog.
	deliverEvery = 100 * time.Millisecond
	// The backlogs of maxCouriers clients are on their way at once.
	maxCouriers = 64
	// flushEvery is how often Flush looks whether the backlog is empty.
	flushEvery = 10 * time.Millisecond
)

var errStuck = errors.New("the client's backlog has just failed to reach the store")

// An outbox is a link that keeps the changes which it cannot send, and delivers
// them in the background. Its timer does not keep it alive.
type outbox struct {
	link
	refused  refused.Cache
	backlog  backlog.Backlog // for throttles
	accounts account.Accounts

	lost         atomic.Int64  // the times that a change to a quota was logged in place of delivered
	scheduled    atomic.Bool   // a delivery is due or running
	overflowing  atomic.Bool   // drops were logged, and the backlog has not been empty since
	droppedSoFar atomic.Uint64 // as of the last time it was
}

func (o *outbox) keep(client backlog.Client, op driver.Op) {
	if !o.backlog.Add(client, op, o.clock.Now().Now) && !o.overflowing.Swap(true) {
		o.log("weir: the backlog for the store is full, so its least important changes are being dropped", slog.Int("kept", backlog.MaxItems))
	}
	o.schedule()
}

func (o *outbox) schedule() {
	if !o.scheduled.Swap(true) {
		clock.After(deliverEvery, o, (*outbox).deliverAll)
	}
}

func digestOf(client backlog.Client) clientkey.Digest { return client.Digest }

// forEach calls do, side by side, for the clients whose servers are not known to be failing.
func forEach[Client any](l *link, clients []Client, digest func(Client) clientkey.Digest, do func(Client)) {
	var couriers sync.WaitGroup
	busy := make(chan struct{}, maxCouriers)
	for _, client := range clients {
		if l.open(digest(client)) {
			continue
		}
		busy <- struct{}{}
		couriers.Add(1)
		go func() {
			defer func() { <-busy; couriers.Done() }()
			do(client)
		}()
	}
	couriers.Wait()
}

func (o *outbox) deliverAll() {
	forEach(&o.link, o.accounts.InDoubt(), func(a *account.Account) clientkey.Digest { return a.Client }, func(a *account.Account) {
		if a.Repair(&errand{ctx: context.Background(), link: &o.link, client: a.Client}) == nil {
			o.refused.Changed(a.Hash)
		}
	})
	forEach(&o.link, o.backlog.Clients(), digestOf, func(client backlog.Client) {
		for round := o.backlog.Begin(client.Hash); round != nil; round = o.backlog.Begin(client.Hash) {
			if o.deliver(context.Background(), round, nil) != nil {
				return
			}
		}
	})
	if o.scheduled.Store(false); o.kept() > 0 {
		o.schedule()
	} else if o.overflowing.Swap(false) {
		dropped := o.backlog.Dropped()
		o.log("weir: the backlog for the store is delivered, but for what was dropped", slog.Uint64("dropped", dropped-o.droppedSoFar.Swap(dropped)))
	}
}

// catchUp delivers what was kept for a client, so that the store answers call
// knowing of it. It reports false, with call.Failures set, if it cannot.
func (o *outbox) catchUp(ctx context.Context, client backlog.Client, call *Call) bool {
	if o.backlog.Len() == 0 || o.open(client.Digest) {
		return true
	}
	start := time.Now()
	round := o.backlog.Begin(client.Hash)
	if round == nil {
		// It may have waited for another goroutine's round, and that in vain.
		stuck := o.backlog.Stuck(client.Hash)
		if stuck {
			call.StoreTime += time.Since(start)
			o.turnAway(call, errStuck)
		}
		return !stuck
	}
	failure := o.deliver(ctx, round, call.Failures)
	if call.StoreTime += time.Since(start); failure != nil {
		call.Failures = failure
		o.turnAway(call, failure.Err)
	}
	return failure == nil
}

// drain is catchUp for all that the client has.
func (o *outbox) drain(ctx context.Context, client backlog.Client, call *Call) bool {
	for o.backlog.Has(client.Hash) && !o.open(client.Digest) {
		if !o.catchUp(ctx, client, call) && !errors.Is(call.Failures.Err, driver.ErrClientState) {
			return false
		}
	}
	return true
}

// deliver sends the items of a round side by side, and returns a failure if any met one.
func (o *outbox) deliver(ctx context.Context, round *backlog.Round, earlier *Failure) *Failure {
	keep := make([]bool, len(round.Items))
	defer o.backlog.Finish(round, keep)
	defer o.refused.Changed(round.Client.Hash)
	var failure atomic.Pointer[Failure]
	var sent sync.WaitGroup
	now := o.clock.Now().Now
	for i, item := range round.Items {
		op, matters := item.OpAt(now)
		if !matters {
			continue
		}
		sent.Add(1)
		go func() {
			defer sent.Done()
			// A block or a release does no harm if it arrives twice.
			if call := (Call{Op: op, Failures: earlier}); !o.send(ctx, round.Client.Digest, &call) {
				keep[i] = (!call.sent || op.Cost == op.Actual) && !errors.Is(call.Failures.Err, driver.ErrClientState)
				failure.Store(call.Failures)
			}
		}()
	}
	sent.Wait()
	return failure.Load()
}

func (o *outbox) kept() int { return o.backlog.Len() + o.accounts.Doubts() }

// lose logs a change to a quota that the store may never have right.
func (o *outbox) lose(client string, amount int64) {
	o.lost.Add(1)
	o.log("weir: a change to a quota may be missing from the store", slog.String("client", client), slog.Int64("amount", amount))
}

func (o *outbox) flush(ctx context.Context) error {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for o.kept() > 0 {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			for _, a := range o.accounts.InDoubt() {
				if amount := a.Outstanding(); amount != 0 {
					o.log("weir: a change to a quota has not reached the store", slog.String("client", a.Name), slog.Int64("amount", amount))
				}
			}
			return fmt.Errorf("%d changes have not reached the store: %w", o.kept(), ctx.Err())
		}
	}
	if lost := o.lost.Load(); lost > 0 {
		return fmt.Errorf("%d changes to quotas may be missing from the store; the log has their clients and amounts", lost)
	}
	return nil
}
