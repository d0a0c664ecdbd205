// Package table keeps each client's quota in memory, under a cap on their number.
//
// A known client costs one lock-free lookup and its own lock. Only a client's
// first request joins the shared eviction order.
package table

import (
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/quota"
)

// A map that grows is copied whole while its writers wait. With 32 maps, a
// table of a million clients copies some 30,000 at a time.
const shardBits = 5

type shard = xsync.MapOf[uint64, *entry]

// A Table maps seeded digests to quota. It is safe for concurrent use.
type Table struct {
	clock   *clock.Clock
	shards  [1 << shardBits]atomic.Pointer[shard] // made on first use
	onEvict func()                                // called when a live entry is evicted

	mu       sync.Mutex // guards the rest; taken before any entry's lock
	order    order
	sweeping bool // a sweep is scheduled or running
	evicted  uint64
}

type entry struct {
	mu    sync.Mutex
	state quota.State
}

// New returns an empty table.
func New(c *clock.Clock, maxKeys int, onEvict func()) *Table {
	return &Table{clock: c, onEvict: onEvict, order: order{maxKeys: maxKeys}}
}

// Take answers q for the client key.
func (t *Table) Take(key uint64, q *quota.Query, res *quota.Result) {
	t.clock.Poll()
	e, created := t.lock(key, !q.Peek)
	if e == nil {
		new(quota.State).Take(q, t.clock.Read(), res)
		return
	}
	e.state.Take(q, t.clock.Read(), res)
	e.mu.Unlock()
	if created {
		t.enrol(key)
	}
}

// TakeKnown is a shorter Take for most requests: one rule, no block to start,
// and a client already counted under that rule alone. Otherwise it does nothing.
func (t *Table) TakeKnown(key uint64, r *quota.Rule, cost int64) (v quota.Verdict, now int64, done bool) {
	t.clock.Poll()
	s := t.shards[key>>(64-shardBits)].Load()
	if s == nil {
		return v, 0, false
	}
	e, found := s.Load(key)
	if !found {
		return v, 0, false
	}
	e.mu.Lock()
	if done = e.state.HasOnly(r); done {
		now = t.clock.Read()
		v = e.state.TakeOnly(r, now, cost)
	}
	e.mu.Unlock()
	return v, now, done
}

// Refund gives back h.
func (t *Table) Refund(key uint64, h quota.Hit) {
	t.clock.Poll()
	if e, _ := t.lock(key, false); e != nil {
		e.state.Refund(h, t.clock.Read())
		e.mu.Unlock()
	}
}

// Block refuses the client for span.
func (t *Table) Block(key uint64, span int64) {
	t.clock.Poll()
	e, created := t.lock(key, true)
	e.state.Block(t.clock.Read(), span)
	e.mu.Unlock()
	if created {
		t.enrol(key)
	}
}

// Reset forgets what the client has spent.
func (t *Table) Reset(key uint64) {
	if e, _ := t.lock(key, false); e != nil {
		e.state = quota.State{}
		e.mu.Unlock()
	}
}

// Clear resets every client.
func (t *Table) Clear() {
	for i := range t.shards {
		if s := t.shards[i].Load(); s != nil {
			s.Range(func(key uint64, _ *entry) bool {
				t.Reset(key)
				return true
			})
		}
	}
	t.sweep()
}

// SetMaxKeys changes the cap. Newcomers and sweeps work off any excess.
func (t *Table) SetMaxKeys(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.order.maxKeys = n
}

// Size returns the number of clients held, and of live ones ever evicted.
func (t *Table) Size() (keys int, evicted uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.order.len, t.evicted
}

// lock returns key's entry, locked, or nil if there is none and create is
// false. Whoever creates an entry must enrol it.
func (t *Table) lock(key uint64, create bool) (e *entry, created bool) {
	s := t.shard(key)
	for {
		e, found := s.Load(key)
		if !found {
			if !create {
				return nil, false
			}
			e, found = s.LoadOrStore(key, new(entry))
		}
		e.mu.Lock()
		if !e.state.Retired() {
			return e, !found
		}
		e.mu.Unlock()
		t.unlink(removal{key, e})
	}
}

// A removal is a retired entry that may still be in its map.
type removal struct {
	key   uint64
	entry *entry
}

// unlink deletes a retired entry, but not one that has replaced it.
func (t *Table) unlink(r removal) {
	t.shard(r.key).Compute(r.key, func(e *entry, found bool) (*entry, bool) {
		return e, !found || e == r.entry
	})
}

func (t *Table) shard(key uint64) *shard {
	slot := &t.shards[key>>(64-shardBits)]
	if s := slot.Load(); s != nil {
		return s
	}
	// Keys are seeded digests already.
	slot.CompareAndSwap(nil, xsync.NewMapOfWithHasher[uint64, *entry](func(key, _ uint64) uint64 { return key }))
	return slot.Load()
}
