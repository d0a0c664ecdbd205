package table

import (
	"math"
	"runtime"
	"time"
	"weak"
)

const (
	minPause = time.Second
	maxPause = time.Minute
	// pausePerKey holds sweeping to a few percent of one core.
	pausePerKey = 5 * time.Microsecond
	// sweepBatch entries are swept for each hold of the table's lock, which newcomers wait for.
	sweepBatch = 16
)

// scheduleSweep sets a timer that does not keep t alive. Sweeps go on until
// the table is empty.
func (t *Table) scheduleSweep(pause time.Duration) {
	t.clock.Calibrate()
	table := weak.Make(t)
	time.AfterFunc(pause, func() {
		if t := table.Value(); t != nil {
			t.sweepAndReschedule()
		}
	})
}

func (t *Table) sweepAndReschedule() {
	nextExpiry := t.sweep()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sweeping = t.order.len > 0; !t.sweeping {
		return
	}
	pause := minPause + time.Duration(t.order.len)*pausePerKey
	// A given clock may jump, so only the system's says how long nothing can expire.
	if !t.clock.Given() && t.order.nursery.len == 0 {
		pause = max(pause, min(time.Duration(nextExpiry-t.clock.Read()), maxPause))
	}
	t.scheduleSweep(pause)
}

// sweep frees the entries that hold nothing, files the rest under their
// present ranks, and returns when the first of those expires.
func (t *Table) sweep() (nextExpiry int64) {
	t.clock.Poll()
	nextExpiry = math.MaxInt64
	o := &t.order
	visit := func(q *queue) removal {
		r, expiry := t.retireOrFile(q.popOldest(), rankEmpty)
		if r.entry == nil {
			nextExpiry = min(nextExpiry, expiry)
		}
		return r
	}
	for rank := range o.ranks {
		q := &o.ranks[rank]
		t.inBatches(func() int { return q.len }, func() removal { return visit(q) })
	}
	// A newcomer needs no sparing if a tenth more must arrive before any eviction.
	t.inBatches(
		func() int { return o.nursery.len - max(0, o.spared()-max(0, o.maxKeys-o.len)) },
		func() removal { return visit(&o.nursery) },
	)
	t.inBatches(func() int { return o.len - o.maxKeys }, t.evict)
	return nextExpiry
}

// inBatches calls step, under the table's lock, as many times as pending
// reports at the start, or until pending reports none.
func (t *Table) inBatches(pending func() int, step func() removal) {
	var room [sweepBatch]removal
	for left := math.MaxInt; ; runtime.Gosched() {
		removals := room[:0]
		t.mu.Lock()
		for range sweepBatch {
			if left = min(left, pending()); left <= 0 {
				break
			}
			left--
			if r := step(); r.entry != nil {
				removals = append(removals, r)
			}
		}
		t.mu.Unlock()
		for _, r := range removals {
			t.unlink(r)
		}
		if left <= 0 {
			return
		}
	}
}
