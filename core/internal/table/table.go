// Package table keeps each client's quota in memory, under a cap on their number.
//
// # Layout
//
// A client is known by a 64-bit hash under a secret seed, so keys spread evenly
// whatever clients send. The top byte picks one of 256 shards, each with a lock
// of its own. A shard is an array of 24-byte slots, searched by linear probing.
//
// The usual client has one counter with no log, and that fits its slot. Any
// other state is encoded into the shard's arena, and the slot says where.
// Neither holds a pointer, so the collector never looks inside them.
//
// An operation unpacks the client's state, applies itself by the rules of
// package quota, and packs the state again if it changed.
//
// # Files
//
// table.go is the way in. It calls sweep.go, which frees what has expired, and
// evict.go, which holds the table to its cap. Those use shard.go, which packs
// states, and that uses slots.go and arena.go.
package table

import (
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/quota"
)

// A shard that grows is copied whole while its clients wait. With 256, a table
// of a million copies 4,000 at a time, in some tens of microseconds.
const (
	shardBits  = 8
	shardCount = 1 << shardBits
)

// A Table maps hashes to quota. It is safe for concurrent use, and needs no
// Close: its timer does not keep it alive.
type Table struct {
	clock   *clock.Clock
	onEvict func()                            // called, with no lock held, when a client that had spent is evicted
	terms   quota.Dictionary                  // those of its clients; a state on further rates carries its own
	shards  [shardCount]atomic.Pointer[shard] // made on first use, and then kept

	maxKeys  atomic.Int64
	keys     atomic.Int64 // those under the cap; above maxKeys only until newcomers, or SetMaxKeys, have evicted
	evicted  atomic.Uint64
	sweeping atomic.Bool // a sweep is scheduled or running

	mu      sync.Mutex // guards evictor; taken before any shard's lock
	evictor evictor
}

// New returns an empty table.
func New(c *clock.Clock, maxKeys int, onEvict func()) *Table {
	t := &Table{clock: c, onEvict: onEvict}
	t.maxKeys.Store(int64(maxKeys))
	return t
}

// TakeAlone is Apply for the usual decision, in half the time: a Take under one window
// or bucket, by a known client that has that counter and no other. It starts no
// block. In any other case it reports false, and has done nothing.
func (t *Table) TakeAlone(hash uint64, terms *driver.Terms, cost int64) (v driver.Verdict, full, now int64, done bool) {
	t.clock.Poll()
	key := hash | 1
	s := t.shards[shardOf(key)].Load()
	if s == nil {
		return v, 0, 0, false
	}
	s.mu.Lock()
	index, known := s.slots.find(key)
	if !known {
		s.mu.Unlock()
		return v, 0, 0, false
	}
	slot, now := &s.slots.all[index], t.clock.Monotonic()
	if slot.terms != 0 && t.terms.All()[slot.terms-1].Equal(terms) {
		if v, after, stays := slot.compact().Take(terms, cost, now, s.shortLogs[:]); stays {
			slot.setCompact(after)
			s.mu.Unlock()
			return v, after.UntilFull(terms, now), now, true
		}
	}
	// Its counter only lasts longer for this, so there is nothing to review.
	if v, full, done = s.unpack(index, true).TakeAlone(terms, cost, now); done && v.Wait == 0 {
		s.save(slot)
	}
	s.unlock()
	return v, full, now, done
}

// Apply performs op on the client with the given hash, and fills result, which
// must be zero. If op took a place, it returns what to release that by.
func (t *Table) Apply(hash uint64, op *driver.Op, result *driver.Result) (handle uint64) {
	t.clock.Poll()
	key := hash | 1 // 0 marks a free slot
	s := t.shards[shardOf(key)].Load()
	if s == nil {
		s = t.newShard(shardOf(key))
	}
	s.mu.Lock()
	index, known := s.slots.find(key)
	at := t.clock.Read()
	if op.Touches() {
		t.clock.Calibrate()
		at.Wall = t.clock.Wall(at.Now)
	}
	state := s.unpack(index, known)
	before, _ := state.Places()
	if !state.Apply(op, at, result) || !known && len(state.Counters) == 0 {
		s.unlock()
		return 0
	}
	if !known {
		index = s.slots.add(key, index)
	}
	after, handle := state.Places()
	if s.places += after - before; after <= before {
		handle = 0
	}
	counted := known && s.slots.all[index].flags&isHolding == 0
	switch counts := s.pack(index, at) && s.slots.all[index].flags&isHolding == 0; {
	case counts && !counted:
		t.admit(s, index) // and unlock
		return handle
	case counted && !counts:
		t.keys.Add(-1)
	}
	if s.unlock(); op.Known {
		t.keepSweeping()
	}
	return handle
}

// admit counts a client of s, which it unlocks, against the cap, and makes room for it.
func (t *Table) admit(s *shard, index int) {
	keys, maxKeys := t.keys.Add(1), t.maxKeys.Load()
	// A newcomer needs no sparing if a tenth more must come before any eviction.
	nearCap := keys > maxKeys-nurserySize(maxKeys)
	newcomer := &s.slots.all[index]
	key, joins := newcomer.key, nearCap && newcomer.flags.set(isSpared, true) > 0
	s.unlock()

	if nearCap && t.enrol(key, joins, keys > maxKeys) {
		t.onEvict()
	}
	t.keepSweeping()
}

func shardOf(key uint64) int { return int(key >> (64 - shardBits)) }

func (t *Table) newShard(number int) *shard {
	t.shards[number].CompareAndSwap(nil, newShard(&t.terms))
	return t.shards[number].Load()
}

// Clear forgets every client.
func (t *Table) Clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.evictor = evictor{}
	for i := range t.shards {
		if s := t.shards[i].Load(); s != nil {
			s.mu.Lock()
			t.keys.Add(int64(s.holding - s.slots.used))
			s.clear()
			s.unlock()
		}
	}
}

// SetMaxKeys changes the cap. Any excess is evicted in the background.
func (t *Table) SetMaxKeys(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.maxKeys.Swap(int64(n)) > int64(n) && t.keys.Load() > int64(n) {
		t.evictor.lowered = true
		clock.After(0, t, (*Table).shrinkToCap)
	}
}

// Size returns the number of clients held, and of their places.
func (t *Table) Size() (keys, places int) {
	for i := range t.shards {
		if s := t.shards[i].Load(); s != nil {
			s.mu.Lock()
			keys, places = keys+s.holding, places+s.places
			s.mu.Unlock()
		}
	}
	return keys + int(t.keys.Load()), places
}

// Evictions returns the number of clients that the cap has dropped with quota spent.
func (t *Table) Evictions() uint64 { return t.evicted.Load() }
