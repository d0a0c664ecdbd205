// Package backlog keeps the changes to throttles that could not be sent to a shared store.
//
// backlog.go is the bounded list. item.go says which changes merge, and which
// are dropped first.
package backlog

import (
	"container/heap"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
)

const (
	// MaxItems bounds a Backlog, at about 20 MB.
	MaxItems = 65_536
	// maxRound bounds the items of one client that are on their way at once.
	maxRound = 64
)

// A Client is one key, as memory and the store know it.
type Client struct {
	Hash   uint64
	Digest clientkey.Digest
}

// A Backlog is safe for concurrent use. The zero Backlog is empty.
//
// Each item is either waiting, and then in its client's list and in waiting, or
// on its way in its client's one Round.
type Backlog struct {
	size    atomic.Int64 // both kinds
	dropped atomic.Uint64

	mu      sync.Mutex
	clients map[uint64]*entry
	waiting byImportance
}

type entry struct {
	client Client
	items  []*Item
	round  *Round
	stuck  bool // its last Round did not all arrive
}

// A Round is some items of one client that are on their way.
type Round struct {
	Client Client
	Items  []*Item
	done   chan struct{}
}

// Len returns the number of items that have yet to arrive.
func (b *Backlog) Len() int { return int(b.size.Load()) }

// Dropped returns the number of items for which there was no room.
func (b *Backlog) Dropped() uint64 { return b.dropped.Load() }

// Add keeps op, which was made at now. It reports false if that took the place
// of an item, or of op itself.
func (b *Backlog) Add(client Client, op driver.Op, now int64) (hadRoom bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(client, &Item{op: op, made: now, hash: client.Hash})
	if len(b.waiting) == 0 || b.Len() <= MaxItems {
		return true
	}
	b.remove(b.waiting[0])
	b.dropped.Add(1)
	return false
}

func (b *Backlog) add(client Client, item *Item) {
	e := b.clients[client.Hash]
	if e == nil {
		if e = (&entry{client: client}); b.clients == nil {
			b.clients = map[uint64]*entry{}
		}
		b.clients[client.Hash] = e
	}
	// Only the newest are looked at, so that adding takes a bounded time.
	for _, earlier := range e.items[max(0, len(e.items)-maxRound):] {
		if earlier.absorb(item) {
			heap.Fix(&b.waiting, earlier.index)
			return
		}
	}
	e.items = append(e.items, item)
	heap.Push(&b.waiting, item)
	b.size.Add(1)
}

func (b *Backlog) remove(item *Item) {
	e := b.clients[item.hash]
	i := slices.Index(e.items, item)
	e.items = slices.Delete(e.items, i, i+1)
	heap.Remove(&b.waiting, item.index)
	b.size.Add(-1)
	b.tidy(e)
}

func (b *Backlog) tidy(e *entry) {
	if len(e.items) == 0 && e.round == nil {
		if delete(b.clients, e.client.Hash); len(b.clients) == 0 {
			b.clients, b.waiting = nil, nil
		}
	}
}

// Clients returns those that have items.
func (b *Backlog) Clients() []Client {
	b.mu.Lock()
	defer b.mu.Unlock()
	clients := make([]Client, 0, len(b.clients))
	for _, e := range b.clients {
		clients = append(clients, e.client)
	}
	return clients
}

// Begin returns the client's next Round, which the caller must Finish, or nil
// if it has nothing. If a Round is on its way, Begin waits for that instead and
// returns nil.
func (b *Backlog) Begin(hash uint64) *Round {
	if b.Len() == 0 {
		return nil
	}
	round, mine := b.begin(hash)
	if round != nil && !mine {
		<-round.done
		return nil
	}
	return round
}

func (b *Backlog) begin(hash uint64) (round *Round, mine bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.clients[hash]
	if e == nil {
		return nil, false
	}
	if e.round != nil {
		return e.round, false
	}
	if len(e.items) > maxRound {
		slices.SortStableFunc(e.items, func(a, b *Item) int { return compare(b, a) })
	}
	count := min(len(e.items), maxRound)
	e.round = &Round{Client: e.client, Items: slices.Clone(e.items[:count]), done: make(chan struct{})}
	e.items = slices.Delete(e.items, 0, count)
	for _, item := range e.round.Items {
		heap.Remove(&b.waiting, item.index)
	}
	return e.round, true
}

// Finish ends a Round. The items for which keep is true wait again.
func (b *Backlog) Finish(round *Round, keep []bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, item := range round.Items {
		if keep[i] {
			b.add(round.Client, item)
		}
	}
	b.size.Add(-int64(len(round.Items)))
	e := b.clients[round.Client.Hash]
	e.round, e.stuck = nil, slices.Contains(keep, true)
	b.tidy(e)
	close(round.done)
}

// Has reports whether the client has items.
func (b *Backlog) Has(hash uint64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.clients[hash] != nil
}

// Stuck reports whether the client has items that its last Round failed to deliver.
func (b *Backlog) Stuck(hash uint64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.clients[hash]
	return e != nil && e.stuck
}
