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
	"github.com/weir/weir/core/internal/backlog"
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
	refused refused.Cache
	backlog backlog.Backlog

	scheduled    atomic.Bool   // a delivery is due or running
	overflowing  atomic.Bool   // drops were logged, and the backlog has not been empty since
	droppedSoFar atomic.Uint64 // as of the last time it was
}

// repeatable reports whether op does no harm if it arrives twice.
func repeatable(op *driver.Op) bool { return op.Verb == driver.Block || op.Cost == op.Actual }

// change sends call.Op, after the client's backlog. If it does not arrive, as much
// of it is kept as can safely be sent later.
func (o *outbox) change(ctx context.Context, client backlog.Client, call *Call) error {
	if o.catchUp(ctx, client, call) && o.send(ctx, client.Digest, call) {
		return nil
	}
	op := call.Op
	if op.Place != 0 && !repeatable(&op) {
		o.keep(client, driver.Op{Verb: driver.Settle, Plan: op.Plan, Place: op.Place})
		op.Place = 0
	}
	if !call.sent || repeatable(&op) {
		o.keep(client, op)
	}
	return call.Failures.Err
}

func (o *outbox) keep(client backlog.Client, op driver.Op) {
	if !o.backlog.Add(client, op, o.clock.Now()) && !o.overflowing.Swap(true) {
		o.log("weir: the backlog for the store is full, so its least important changes are being dropped", slog.Int("kept", backlog.MaxItems))
	}
	o.schedule()
}

func (o *outbox) schedule() {
	if !o.scheduled.Swap(true) {
		clock.After(deliverEvery, o, (*outbox).deliverAll)
	}
}

// forEach calls do, side by side, for the clients whose servers are not known to be failing.
func (o *outbox) forEach(clients []backlog.Client, do func(backlog.Client)) {
	var couriers sync.WaitGroup
	busy := make(chan struct{}, maxCouriers)
	for _, client := range clients {
		if o.open(client.Digest) {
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
	o.forEach(o.backlog.Clients(), func(client backlog.Client) {
		for round := o.backlog.Begin(client.Hash); round != nil; round = o.backlog.Begin(client.Hash) {
			if o.deliver(context.Background(), round, nil) != nil {
				return
			}
		}
	})
	if o.scheduled.Store(false); o.backlog.Len() > 0 {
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
			if call := (Call{Op: op, Failures: earlier}); !o.send(ctx, round.Client.Digest, &call) {
				keep[i] = (!call.sent || repeatable(&op)) && !errors.Is(call.Failures.Err, driver.ErrClientState)
				failure.Store(call.Failures)
			}
		}()
	}
	sent.Wait()
	return failure.Load()
}

func (o *outbox) flush(ctx context.Context) error {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for o.backlog.Len() > 0 {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return fmt.Errorf("%d changes have not reached the store: %w", o.backlog.Len(), ctx.Err())
		}
	}
	return nil
}
