// Package line keeps those who wait for a limiter in order of arrival, whether they are
// requests or the program's own calls, and tells early of those who cannot make their deadlines.
package line

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

const (
	// sweepEvery, times the length of a line, is the least time between two looks at all
	// of its deadlines. A look then takes about a hundredth of that.
	sweepEvery = 5 * time.Microsecond
	// A line that has waited maxLag for its store since the last refusal is held up by
	// the store and not by the rate. Up to maxAbreast of those that fit then ask together.
	maxLag, maxAbreast = 250 * time.Millisecond, 64
)

// Lines has a line for each of a limiter's clients that has waiters. It is safe for
// concurrent use, and the zero Lines has none.
type Lines struct {
	shards atomic.Pointer[[shardCount]shard] // nil until somebody has had to wait
}

const shardCount = 64

type shard struct {
	count atomic.Int32 // of byKey, so that a change to a client with no waiters seldom locks
	mu    sync.Mutex   // guards the lines and their seats too
	byKey map[uint64]*line
}

// A line is waiters in the order of their turns, and is never empty. Only the first asks the
// limiter and sleeps on a timer. The others sleep until they are called.
type line struct {
	shard *shard
	key   uint64
	seats list.List // of *seat

	own      party             // the program's waiters
	parties  map[uint64]*party // of requests, by client; none is empty
	requests int
	walks    uint64

	heldUp bool          // someone has been refused
	holdup *holdup       // the latest, or nil
	lag    time.Duration // spent on the store since then

	cohort    *cohort // that of the latest to arrive
	deadlines int     // the seats that have one
	swept     time.Time
}

// A cohort is those in a line who arrived one after another under the same rates.
type cohort struct {
	demands []Demand     // the first one's
	loads   []quota.Load // of those who are still there
}

// with calls do, under its lock, with the line for key if there is one.
func (ls *Lines) with(key uint64, do func(*line)) {
	shards := ls.shards.Load()
	if shards == nil {
		return
	}
	if shard := &shards[key%shardCount]; shard.count.Load() > 0 {
		shard.mu.Lock()
		defer shard.mu.Unlock()
		if l := shard.byKey[key]; l != nil {
			do(l)
		}
	}
}

// IsHeldUp reports whether a newcomer would pass someone who has to wait.
func (ls *Lines) IsHeldUp(key uint64) (heldUp bool) {
	ls.with(key, func(l *line) { heldUp = l.heldUp })
	return heldUp
}

// Wake has the first waiter of a client that has changed ask again.
func (ls *Lines) Wake(key uint64) { ls.with(key, (*line).callFirst) }

// WakeAll is Wake for every client.
func (ls *Lines) WakeAll() {
	shards := ls.shards.Load()
	for i := 0; shards != nil && i < shardCount; i++ {
		shard := &shards[i]
		shard.mu.Lock()
		for _, l := range shard.byKey {
			l.callFirst()
		}
		shard.mu.Unlock()
	}
}

func (l *line) callFirst() {
	if l.holdup != nil {
		l.holdup.outdated.Store(true)
	}
	l.seats.Front().Value.(*seat).call()
}

// join puts s in the line for key, if there is room, and returns it. Until a line is held up,
// all who join it are called at once, so that they do not wait for each other's round trips.
func (ls *Lines) join(key uint64, s *seat, heldUp bool) *seat {
	if ls.shards.Load() == nil {
		ls.shards.CompareAndSwap(nil, new([shardCount]shard))
	}
	shard := &ls.shards.Load()[key%shardCount]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	l := shard.byKey[key]
	if l == nil {
		l = &line{shard: shard, key: key}
	}
	if s.line, s.called = l, make(chan struct{}, 1); s.queue != nil && !l.makeRoom(s) {
		s.late = l.refusalOf(s)
		s.call()
		return s
	}
	if l.seats.Len() == 0 {
		if shard.count.Add(1) == 1 {
			shard.byKey = map[uint64]*line{}
		}
		shard.byKey[key] = l
	}
	if l.cohort == nil || !sameRates(l.cohort.demands, s.demands) {
		l.cohort = &cohort{s.demands, make([]quota.Load, len(s.demands))}
	}
	l.insert(s)
	s.cohort = l.cohort
	s.addTo(l.cohort.loads)
	if l.heldUp = l.heldUp || heldUp; !l.heldUp || s.isFirst() {
		s.call()
	}
	if !s.deadline.IsZero() {
		l.deadlines++
		if h := l.holdup; h != nil && !h.outdated.Load() {
			var loads []quota.Load
			if s.element.Next() == nil && sameRates(h.demands, s.demands) { // the whole cohort is ahead
				loads = l.cohort.loads
			}
			s.expelIfLate(loads)
		}
	}
	return s
}

// sweep puts out of the line all who cannot make their deadlines.
func (l *line) sweep() {
	ahead, with := make([]quota.Load, len(l.holdup.demands)), make([]quota.Load, len(l.holdup.demands))
	for e := l.seats.Front(); e != nil; {
		s := e.Value.(*seat)
		if e = e.Next(); !sameRates(l.holdup.demands, s.demands) {
			s.expelIfLate(nil)
			continue
		}
		copy(with, ahead)
		if s.addTo(with); !s.expelIfLate(with) {
			ahead, with = with, ahead
		}
	}
}

// callAbreast calls those at the front who fit in what an admission has left. Nobody
// is called so twice, which keeps the calls to the store for each waiter constant.
func (l *line) callAbreast(left []int64) {
	for e, n := l.seats.Front(), 0; e != nil && n < maxAbreast; e, n = e.Next(), n+1 {
		s := e.Value.(*seat)
		for i, d := range s.demands {
			if left[i] -= d.Cost; left[i] < 0 {
				return
			}
		}
		if !s.early && !s.isFirst() {
			s.early = true
			s.call()
		}
	}
}
