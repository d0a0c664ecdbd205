package quota

import (
	"encoding/binary"
	"time"
)

// Places and Leases both admit Limit requests at once, whatever their cost. A
// Plan has at most one such rule.
const (
	// Places is for memory, where a holder cannot vanish, so it only counts. The
	// caller must release each place at most once.
	Places Kind = 5
	// Leases is for shared stores. Its Log has each place's id and the end of its
	// lease, 8 bytes each, little-endian, the soonest first. Ends is the latest.
	Leases Kind = 6
)

// The Values of Places.
const (
	placesHeld = 0
	// generation is the id of the first place that the counter gave out. Releases
	// name it, so that one from before a Reset frees nobody else's place.
	generation = 2
)

const (
	// MaxPlaces is the largest limit of places.
	MaxPlaces = 10_000
	// LeaseSpan is how long a place in a store lasts unless it is renewed.
	LeaseSpan = int64(25 * time.Second)
	// placeWait is the wait that is told when there is no place. Nobody knows the true one.
	placeWait = int64(time.Second)
	leaseSize = 16
)

// A holder is a kind that gives out places.
type holder interface {
	// hold takes a place, free or not, and returns what to release it by.
	hold(c *Counter, id uint64, at Time) (handle uint64)
	release(c *Counter, handle uint64)
}

// HoldsPlaces reports whether k is Places or Leases.
func (k Kind) HoldsPlaces() bool { return k == Places || k == Leases }

func init() { kinds[Places], kinds[Leases] = places{}, leases{} }

func placeVerdict(free int64) Verdict {
	if free < 1 {
		return Verdict{Left: free, Wait: placeWait}
	}
	return Verdict{Left: free}
}

type places struct{ timeless }

func (places) try(c *Counter, _ *Rule, _ Time, _ demand) Verdict {
	return placeVerdict(c.Limit - c.Values[placesHeld])
}

func (places) hold(c *Counter, id uint64, _ Time) uint64 {
	if c.Values[placesHeld]++; c.Values[placesHeld] == 1 {
		c.Values[generation] = int64(id)
	}
	return uint64(c.Values[generation])
}

func (places) release(c *Counter, handle uint64) {
	if uint64(c.Values[generation]) == handle && c.Values[placesHeld] > 0 {
		c.Values[placesHeld]--
	}
}

func (places) lasts(c *Counter, _ Time) int64 { return min(c.Values[placesHeld], 1) * MaxSpan }

// Places returns how many the client holds in memory.
func (s *State) Places() int {
	for i := range s.Counters {
		if c := &s.Counters[i]; c.Kind == Places {
			return int(c.Values[placesHeld])
		}
	}
	return 0
}

type leases struct{ timeless }

func (leases) expire(c *Counter, at Time) {
	for len(c.Log) > 0 && int64(binary.LittleEndian.Uint64(c.Log[8:])) <= at.Now {
		c.Log = c.Log[leaseSize:]
	}
}

func (l leases) try(c *Counter, _ *Rule, at Time, _ demand) Verdict {
	l.expire(c, at)
	return placeVerdict(c.Limit - int64(len(c.Log)/leaseSize))
}

func (leases) hold(c *Counter, id uint64, at Time) uint64 {
	c.Ends = at.Now + LeaseSpan
	c.Log = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.Log, id), uint64(c.Ends))
	return id
}

func (l leases) release(c *Counter, id uint64) {
	l.remove(c, func(other uint64) bool { return other == id })
}

func (leases) remove(c *Counter, drop func(id uint64) bool) {
	kept := c.Log[:0]
	for rest := c.Log; len(rest) > 0; rest = rest[leaseSize:] {
		if !drop(binary.LittleEndian.Uint64(rest)) {
			kept = append(kept, rest[:leaseSize]...)
		}
	}
	c.Log = kept
}

// renew starts the leases of ids again: with restore all, and without it those
// that are still there.
func (l leases) renew(c *Counter, at Time, ids []uint64, restore bool) {
	l.expire(c, at)
	due := make(map[uint64]bool, len(ids))
	for _, id := range ids {
		due[id] = restore
	}
	l.remove(c, func(id uint64) bool {
		_, asked := due[id]
		if asked {
			due[id] = true
		}
		return asked
	})
	for _, id := range ids {
		if due[id] {
			l.hold(c, id, at)
		}
	}
}

func (leases) lasts(c *Counter, at Time) int64 {
	if len(c.Log) == 0 {
		return 0
	}
	return c.Ends - at.Now
}
