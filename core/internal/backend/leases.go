package backend

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backlog"
	"github.com/weir/weir/core/internal/clock"
)

const (
	// A lease is renewed after a third of its span, so two renewals may be lost.
	renewAfter = driver.LeaseSpan / 3
	// After restoreAfter a lease may have lapsed, so that it must be put back. Until
	// then one that is missing was freed by a Reset, and stays so.
	restoreAfter = driver.LeaseSpan - int64(time.Second)
	// renewEvery is how often to look for leases that are due. A given clock may
	// jump, so it is well under renewAfter.
	renewEvery = 250 * time.Millisecond
)

// leases is an outbox that also renews the places which this process holds in the store.
type leases struct {
	outbox

	holding  atomic.Int64 // the length of holders
	renewing atomic.Bool  // a look is due or running

	mu      sync.Mutex
	holders map[uint64]*holder
}

// A holder is one client's places; it has at least one.
type holder struct {
	client backlog.Client
	plan   *driver.Plan // one that has places
	places map[*Place]struct{}
	due    int64 // no lease needs renewing before this
}

func (l *leases) add(client backlog.Client, plan *driver.Plan, place *Place, confirmed int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.holders[client.Hash]
	if h == nil {
		if l.holders == nil {
			l.holders = map[uint64]*holder{}
		}
		h = &holder{client: client, plan: plan, places: map[*Place]struct{}{}, due: confirmed + renewAfter}
		l.holders[client.Hash] = h
		l.holding.Add(1)
	}
	place.confirmed, h.places[place], h.due = confirmed, struct{}{}, min(h.due, confirmed+renewAfter)
	if !l.renewing.Swap(true) {
		clock.After(renewEvery, l, (*leases).renewAll)
	}
}

// drop stops renewing one place of a client or, if that is nil, all of them.
func (l *leases) drop(hash uint64, place *Place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h := l.holders[hash]; h != nil {
		if delete(h.places, place); place == nil || len(h.places) == 0 {
			delete(l.holders, hash)
			l.holding.Add(-1)
		}
	}
}

func (l *leases) dropAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holders = nil
	l.holding.Store(0)
}

func (l *leases) renewAll() {
	now := l.clock.Now().Now
	var due []backlog.Client
	l.mu.Lock()
	for _, h := range l.holders {
		if h.due <= now {
			due = append(due, h.client)
		}
	}
	l.mu.Unlock()
	forEach(&l.link, due, digestOf, func(client backlog.Client) { l.renew(context.Background(), client, new(Call)) })

	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.holders) > 0 {
		clock.After(renewEvery, l, (*leases).renewAll)
	} else {
		l.holders = nil
		l.renewing.Store(false)
	}
}

// renew renews a client's leases if any is due, on behalf of call. It reports
// false, with call.Failures set, if it cannot.
func (l *leases) renew(ctx context.Context, client backlog.Client, call *Call) bool {
	if l.holding.Load() == 0 {
		return true
	}
	now := l.clock.Now().Now
	h, live, lapsed := l.due(client.Hash, now)
	for i, places := range [...][]*Place{live, lapsed} {
		if len(places) == 0 {
			continue
		}
		renewal := Call{Op: driver.Op{Verb: driver.Renew, Plan: h.plan, Restore: i == 1}, Failures: call.Failures}
		for _, place := range places {
			renewal.Op.Places = append(renewal.Op.Places, place.id)
		}
		sent := l.send(ctx, client.Digest, &renewal)
		for _, place := range places {
			if renewal.Op.Restore && place.released.Load() { // perhaps before it was put back
				l.keep(client, driver.Op{Verb: driver.Settle, Plan: h.plan, Place: place.id})
			}
		}
		if call.StoreTime += renewal.StoreTime; !sent {
			call.Failures = renewal.Failures
			return false
		}
	}
	if h != nil {
		l.confirm(h, append(live, lapsed...), now)
	}
	return true
}

// due returns all the places of a client if any needs renewing, and else nothing.
func (l *leases) due(hash uint64, now int64) (h *holder, live, lapsed []*Place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h = l.holders[hash]; h == nil || h.due > now {
		return nil, nil, nil
	}
	for place := range h.places {
		if now-place.confirmed < restoreAfter {
			live = append(live, place)
		} else {
			lapsed = append(lapsed, place)
		}
	}
	return h, live, lapsed
}

func (l *leases) confirm(h *holder, renewed []*Place, now int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, place := range renewed {
		place.confirmed = now
	}
	h.due = now + renewAfter
	for place := range h.places {
		h.due = min(h.due, place.confirmed+renewAfter)
	}
}
