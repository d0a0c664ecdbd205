package table

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clock"
)

const (
	minPause, maxPause = time.Second, time.Minute
	// pausePerKey, for each client looked at, holds sweeping to about 1% of a core.
	pausePerKey = 5 * time.Microsecond
)

// keepSweeping starts the sweeps, which go on until the table is empty.
func (t *Table) keepSweeping() {
	if !t.sweeping.Load() && t.sweeping.CompareAndSwap(false, true) {
		t.clock.Calibrate()
		clock.After(minPause, t, (*Table).sweep)
	}
}

// sweep purges the shards in which something may have expired.
func (t *Table) sweep() {
	t.clock.Poll()
	t.clock.Calibrate()
	pause, due := minPause, int64(never)
	for i := range t.shards {
		s := t.shards[i].Load()
		if s == nil {
			continue
		}
		if s.due.Load() <= t.clock.Read().Now {
			_, left := t.purge(s)
			pause += time.Duration(left) * pausePerKey
			runtime.Gosched()
		}
		due = min(due, s.due.Load())
	}
	t.shrinkToCap()

	if t.keys.Load() == 0 && due > t.clock.Read().Now+driver.MaxSpan/2 { // or holders, who start it again
		if t.sweeping.Store(false); t.keys.Load() > 0 { // one came meanwhile
			t.keepSweeping()
		}
		return
	}
	// A given clock may jump, so only the system's says how long nothing can expire.
	if !t.clock.Given() {
		pause = max(pause, min(time.Duration(due-t.clock.Read().Now), maxPause))
	}
	clock.After(pause, t, (*Table).sweep)
}

// shrinkToCap lets go of the nursery that a table below its cap does not need,
// and evicts what a lowered cap has no room for.
func (t *Table) shrinkToCap() {
	for {
		more, hadSpent := t.shrinkByOne()
		if hadSpent {
			t.onEvict()
		}
		if !more {
			return
		}
	}
}

func (t *Table) shrinkByOne() (more, hadSpent bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keys, maxKeys := t.keys.Load(), t.maxKeys.Load()
	if spared := max(0, nurserySize(maxKeys)-max(0, maxKeys-keys)); int64(t.evictor.nursery.len()) > spared {
		t.graduate()
		return true, false
	}
	// Any other excess is newcomers on their way to evict, each with a graduate.
	t.evictor.lowered = t.evictor.lowered && keys > maxKeys
	return t.evictor.lowered, t.evictor.lowered && t.evict(candidate{}, rand.Uint64())
}
