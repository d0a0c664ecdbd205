package table

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/internal/quota"
)

const never = math.MaxInt64

// maxKnown clients of a shard are outside the cap for the sake of their quotas, which
// makes a million in all. Any more are weighed as others are.
const maxKnown = 4096

// A shard is the clients whose keys begin with one byte.
type shard struct {
	mu    sync.Mutex // guards all but due, which is written under it
	slots slots
	terms *quota.Dictionary // the table's

	// state is the client in hand. Its first counter and short logs have room here,
	// so that a decision allocates nothing.
	state     quota.State
	first     [1]quota.Counter
	shortLogs [224]byte
	longLogs  *[]byte // borrowed until unlock, since they are too large for each shard to keep

	arena arena
	// blocked and holding count the slots with those flags.
	blocked, holding int
	places           int // of all its clients
	// due is a time before which nothing here expires, unless it was refunded.
	due atomic.Int64
}

var logBuffers = sync.Pool{New: func() any { return new([]byte) }}

func newShard(terms *quota.Dictionary) *shard {
	s := &shard{terms: terms}
	s.state.Counters = s.first[:0]
	s.due.Store(never)
	return s
}

// roomForLogs returns a buffer for the logs of the client in hand.
func (s *shard) roomForLogs(size int) []byte {
	if size <= len(s.shortLogs) {
		return s.shortLogs[:]
	}
	if s.longLogs == nil {
		s.longLogs = logBuffers.Get().(*[]byte)
	}
	*s.longLogs = slices.Grow((*s.longLogs)[:0], size)[:size]
	return *s.longLogs
}

func (s *shard) unlock() {
	if s.longLogs != nil {
		s.giveBack()
	}
	s.mu.Unlock()
}

func (s *shard) giveBack() {
	clear(s.state.Counters)
	logBuffers.Put(s.longLogs)
	s.longLogs = nil
}

// unpack makes the client at index, or a new one, the client in hand.
func (s *shard) unpack(index int, known bool) *quota.State {
	if !known {
		s.state.Counters = s.state.Counters[:0]
	} else if slot := &s.slots.all[index]; slot.terms != 0 {
		s.state.Expand(slot.compact(), &s.terms.All()[slot.terms-1], s.shortLogs[:])
	} else {
		encoded := s.arena.state(slot)
		_ = s.state.Decode(encoded, s.terms, s.roomForLogs(len(encoded))) // it is as Encode wrote it
	}
	return &s.state
}

// pack saves the client in hand at index. If it holds nothing, pack removes it
// and reports false.
func (s *shard) pack(index int, at quota.Time) bool {
	due, kept := s.review(index, at)
	if !kept {
		return false
	}
	if due < s.due.Load() {
		s.due.Store(due)
	}

	s.save(&s.slots.all[index])
	return true
}

// save puts the client in hand in its slot if it fits, and else in the arena.
func (s *shard) save(slot *slot) {
	if compact, fits := s.state.Counters[0].Compact(); fits && len(s.state.Counters) == 1 {
		if slot.terms = s.terms.Number(&s.state.Counters[0].Terms); slot.terms != 0 {
			s.arena.release(slot)
			slot.setCompact(compact)
			return
		}
	}
	slot.terms = 0
	s.state.Encode(s.arena.resize(slot, s.state.Size(s.terms), s.slots.all))
}

// review removes the client in hand, which is at index, if it holds nothing.
// Otherwise it returns when to look again: at the end of its block or of all it holds.
func (s *shard) review(index int, at quota.Time) (due int64, kept bool) {
	sum, slot := s.state.Prune(at), &s.slots.all[index]
	if sum.Keep == 0 {
		s.remove(index)
		return 0, false
	}
	s.setFlags(slot, sum.Blocked > 0, sum.Holds || sum.Known && (s.holding < maxKnown || slot.flags&isHolding != 0))
	return at.Now + cmp.Or(sum.Blocked, sum.Keep), true
}

func (s *shard) setFlags(slot *slot, blocked, holding bool) {
	s.blocked += slot.flags.set(isBlocked, blocked)
	s.holding += slot.flags.set(isHolding, holding)
}

func (s *shard) remove(index int) {
	slot := &s.slots.all[index]
	s.setFlags(slot, false, false)
	s.arena.release(slot)
	if s.slots.remove(index); s.slots.used == 0 && len(s.slots.all) <= 2*minSlots {
		s.due.Store(never) // a larger array waits for a purge to free it
	}
}

// idle reports, without the lock, that s is empty and needs no purge.
func (s *shard) idle() bool { return s.due.Load() == never }

func (s *shard) clear() {
	s.slots, s.arena, s.blocked, s.holding, s.places = slots{}, arena{}, 0, 0, 0
	s.due.Store(never)
}

// purge removes the clients that hold nothing, gives back the memory that is
// no longer needed, and returns how many fewer are under the cap.
func (s *shard) purge(at quota.Time) (removed int) {
	due, before := int64(never), s.slots.used-s.holding
	for index := 0; index < len(s.slots.all); index++ {
		slot := &s.slots.all[index]
		for slot.key != 0 { // another may move into the slot of one that is removed
			s.unpack(index, true)
			if next, kept := s.review(index, at); kept {
				due = min(due, next)
				break
			}
		}
	}
	s.due.Store(due)
	s.slots.trim()
	s.arena.trim(s.slots.all)
	return before - (s.slots.used - s.holding)
}
