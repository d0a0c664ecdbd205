package table

import "github.com/weir/weir/core/internal/quota"

const (
	// An eviction weighs up to maxWeighed clients, which bounds its time. If the
	// nursery's oldest has only one hit, a good victim is at hand, and fewWeighed do.
	maxWeighed, fewWeighed = 128, 8
	// An eviction checks shardsChecked shards for expired clients. Purges that free
	// few are spaced out, so that they look at purgeShare clients for each newcomer.
	shardsChecked, purgeShare = 8, 16
)

// An evictor chooses whom the cap drops.
//
// The newest tenth of a full table, the nursery, are spared, or newcomers would
// evict each other and never be limited. Each newcomer pushes the oldest out of
// the nursery, and that graduate is weighed against a sample of the rest. The
// lightest goes. So however the sample falls, a flood frees nobody who would
// gain more than the flood's own keys.
//
// Clients that have expired go before any other, and blocked ones after all others.
// Those that hold places, and known clients' quotas, never go, and do not count against the cap.
type evictor struct {
	nursery queue // every key that isSpared, and some that have since been removed
	hand    int   // the next shard to check for expired clients
	debt    int   // the evictions that must pass before the next purge
	lowered bool  // the cap was lowered, and the table has yet to meet it
}

func nurserySize(maxKeys int64) int64 { return (maxKeys-1)/10 + 1 }

// A candidate is a client that might be evicted, or none if its key is 0.
type candidate struct {
	key    uint64
	weight quota.Weight
}

func (c *candidate) consider(other candidate) {
	if other.key != 0 && (c.key == 0 || !c.weight.Less(other.weight)) {
		*c = other
	}
}

// enrol puts a newcomer in the nursery, if it joins, and evicts another if it
// took the table over its cap. It reports whether that one had spent anything.
func (t *Table) enrol(newcomer uint64, joins, overCap bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	var graduate candidate
	if joins {
		t.evictor.nursery.push(newcomer)
	}
	if int64(t.evictor.nursery.len()) > nurserySize(t.maxKeys.Load()) {
		graduate = t.graduate()
	}
	return overCap && t.evict(graduate, newcomer)
}

// graduate takes the oldest out of the nursery.
func (t *Table) graduate() (c candidate) {
	t.visit(t.evictor.nursery.pop(), func(s *shard, index int) {
		if s.slots.all[index].flags &^= isSpared; s.slots.all[index].flags&isHolding == 0 {
			c = t.weigh(s, index)
		}
	})
	return c
}

// visit calls use with key's shard locked, if key is still there.
func (t *Table) visit(key uint64, use func(s *shard, index int)) {
	s := t.shards[shardOf(key)].Load()
	s.mu.Lock()
	defer s.unlock()
	if index, found := s.slots.find(key); found {
		use(s, index)
	}
}

func (t *Table) weigh(s *shard, index int) candidate {
	return candidate{s.slots.all[index].key, s.unpack(index, true).Weigh(t.clock.Read())}
}

// evict drops one client if the table is over its cap, and reports whether that
// one had spent anything. It looks from the newcomer's slot on, so that keys are
// removed as evenly as they arrive and no run of slots grows long.
func (t *Table) evict(graduate candidate, newcomer uint64) (hadSpent bool) {
	t.reclaim()
	for gone := false; !gone && t.keys.Load() > t.maxKeys.Load(); graduate = (candidate{}) {
		victim := t.lightest(graduate, newcomer)
		if victim.key == 0 || victim.weight.Class == quota.Blocked {
			victim.consider(t.anyUnblocked(newcomer))
		}
		if victim.key == 0 {
			return false // all others are newcomers, who will evict in their turn
		}
		t.visit(victim.key, func(s *shard, index int) {
			// It may have spent more since it was weighed.
			if weight := t.weigh(s, index).weight; !victim.weight.Less(weight) && s.slots.all[index].flags&isHolding == 0 {
				s.remove(index)
				t.keys.Add(-1)
				gone, hadSpent = true, weight.Class != quota.Idle
			}
		})
	}
	if hadSpent {
		t.evicted.Add(1)
	}
	return hadSpent
}

// reclaim purges the next shard in which something may have expired.
func (t *Table) reclaim() {
	e, now := &t.evictor, t.clock.Read()
	if e.debt > 0 {
		e.debt--
		return
	}
	for turn, checked := 0, 0; turn < shardCount && checked < shardsChecked; turn++ {
		s := t.shards[e.hand].Load()
		if e.hand = (e.hand + 1) % shardCount; s == nil || s.idle() {
			continue
		}
		if checked++; s.due.Load() <= now.Now {
			removed, left := t.purge(s)
			if e.debt = max(0, left/purgeShare-removed); removed > 0 || e.debt > 0 {
				return
			}
		}
	}
}

// lightest weighs the graduate against the clients that follow near. It stops
// at the first with at most one hit.
func (t *Table) lightest(graduate candidate, near uint64) candidate {
	best, toWeigh := graduate, maxWeighed
	if graduate.key != 0 && graduate.weight.Class <= quota.Passing {
		toWeigh = fewWeighed
	}
	for turn := 0; turn < shardCount && toWeigh > 0; turn++ {
		t.scan((shardOf(near)+turn)%shardCount, near, func(s *shard, index int) bool {
			if s.slots.all[index].flags&(isSpared|isHolding) == 0 {
				c := t.weigh(s, index)
				if toWeigh--; c.weight.Class <= quota.Passing {
					toWeigh = 0
				}
				best.consider(c)
			}
			return toWeigh > 0
		})
	}
	return best
}

// anyUnblocked returns a light client that is not blocked, even a spared one,
// unless there is none but the newcomer.
func (t *Table) anyUnblocked(newcomer uint64) (best candidate) {
	toWeigh := maxWeighed
	for turn := 0; turn < shardCount && best.key == 0; turn++ {
		t.scan((shardOf(newcomer)+turn)%shardCount, newcomer, func(s *shard, index int) bool {
			if slot := &s.slots.all[index]; slot.flags&(isBlocked|isHolding) == 0 && slot.key != newcomer {
				best.consider(t.weigh(s, index))
				toWeigh--
			}
			return toWeigh > 0 && s.blocked < s.slots.used
		})
	}
	return best
}

// scan calls use for each client of a shard, from the home of near on, until it
// returns false.
func (t *Table) scan(number int, near uint64, use func(s *shard, index int) bool) {
	s := t.shards[number].Load()
	if s == nil || s.idle() {
		return
	}
	s.mu.Lock()
	defer s.unlock()
	index := s.slots.home(near)
	for range s.slots.all {
		if s.slots.all[index].key != 0 && !use(s, index) {
			return
		}
		index = s.slots.next(index)
	}
}

// purge frees what has expired in s, and returns how many clients it removed and left.
func (t *Table) purge(s *shard) (removed, left int) {
	s.mu.Lock()
	defer s.unlock()
	removed = s.purge(t.clock.Read())
	t.keys.Add(-int64(removed))
	return removed, s.slots.used
}
