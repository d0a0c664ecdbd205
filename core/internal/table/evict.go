package table

// maxProbes bounds the entries that one eviction looks at, and so its time.
const maxProbes = 128

// enrol puts a new entry in the eviction order and makes room for it.
func (t *Table) enrol(key uint64) {
	// Two, so that a table over a lowered cap shrinks.
	var room [2]removal
	removals := room[:0]

	t.mu.Lock()
	o, before := &t.order, t.evicted
	o.nursery.push(key)
	o.len++
	// One leaves for each that joins, unless the cap has been lowered.
	for i := 0; i < maxProbes && o.nursery.len > o.spared(); i++ {
		t.refile(o.nursery.popOldest())
	}
	for len(removals) < len(room) && o.len > o.maxKeys {
		removals = append(removals, t.evict())
	}
	evictedLive := t.evicted > before
	if !t.sweeping {
		t.sweeping = true
		t.scheduleSweep(minPause)
	}
	t.mu.Unlock()

	for _, r := range removals {
		t.unlink(r)
	}
	if evictedLive {
		t.onEvict()
	}
}

// evict retires the entry that has spent least, as far as maxProbes can tell.
func (t *Table) evict() removal {
	o := &t.order
	if o.lowest() < 0 {
		t.refile(o.nursery.popOldest())
	}
	// Shares also fall with time. Without this look, entries that expired in a
	// high rank would crowd out live ones until the next sweep.
	if rank := o.largestAbove(o.lowest()); rank >= 0 {
		t.refile(o.ranks[rank].popOldest())
	}
	for probe := 1; ; probe++ {
		filed := o.lowest()
		var key uint64
		if probe < maxProbes {
			key = o.ranks[filed].popOldest()
		} else {
			key, filed = o.ranks[filed].popNewest(), rankBlocked // the rank least likely to be stale
		}
		if r, _ := t.retireOrFile(key, filed); r.entry != nil {
			return r
		}
	}
}

// refile files key, which was just taken from a queue, under its present rank.
func (t *Table) refile(key uint64) { t.retireOrFile(key, -1) }

// retireOrFile retires key's entry if its rank is at most ceiling. Otherwise
// it files key under that rank, and returns when the entry expires.
func (t *Table) retireOrFile(key uint64, ceiling int) (r removal, expiry int64) {
	e, _ := t.shard(key).Load(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	share, expiry := e.state.Weigh(t.clock.Read())
	rank := rankOf(share)
	if rank > ceiling {
		t.order.ranks[rank].push(key)
		return removal{}, expiry
	}
	e.state.Retire()
	t.order.len--
	if rank != rankEmpty {
		t.evicted++
	}
	return removal{key, e}, 0
}
