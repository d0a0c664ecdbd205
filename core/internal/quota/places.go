package quota

import (
	"encoding/binary"
	"time"

	"github.com/weir/weir/core/driver"
)

// A counter of places holds them in one of two ways.
//
// In memory a holder cannot vanish, so they are only counted, and each must be released
// at most once. In a store each is a lease: the Log has its id and its end, 8 bytes
// each, little-endian, the soonest first, and Ends is the latest.
type places struct{ timeless }

// The Values of places that are counted.
const (
	placesHeld = 0
	// generation is the id of the first place that the counter gave out. Releases
	// name it, so that one from before a Reset frees nobody else's place.
	generation = 2
)

const (
	// placeWait is the wait that is told when there is no place. Nobody knows the true one.
	placeWait = int64(time.Second)
	leaseSize = 16
)

func init() { kinds[driver.InFlight] = places{} }

// Places returns how many the client holds in memory, and what to release one by.
func (s *State) Places() (held int, handle uint64) {
	for i := range s.Counters {
		if c := &s.Counters[i]; c.Kind == driver.InFlight {
			return int(c.Values[placesHeld]), uint64(c.Values[generation])
		}
	}
	return 0, 0
}

func (places) expire(c *Counter, at Time) {
	for len(c.Log) > 0 && int64(binary.LittleEndian.Uint64(c.Log[8:])) <= at.Now {
		c.Log = c.Log[leaseSize:]
	}
}

func (p places) try(c *Counter, _ *driver.Rule, at Time, _ demand) (v driver.Verdict) {
	p.expire(c, at)
	if v.Left = c.Limit - c.Values[placesHeld] - int64(len(c.Log)/leaseSize); v.Left < 1 {
		v.Wait = placeWait
	}
	return v
}

// hold takes a place, free or not.
func (places) hold(c *Counter, id uint64, at Time, leased bool) {
	if leased {
		c.Ends = at.Now + driver.LeaseSpan
		c.Log = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.Log, id), uint64(c.Ends))
	} else if c.Values[placesHeld]++; c.Values[placesHeld] == 1 {
		c.Values[generation] = int64(id)
	}
}

func (p places) release(c *Counter, handle uint64) {
	if uint64(c.Values[generation]) == handle && c.Values[placesHeld] > 0 {
		c.Values[placesHeld]--
	}
	p.remove(c, func(id uint64) bool { return id == handle })
}

func (places) remove(c *Counter, drop func(id uint64) bool) {
	kept := c.Log[:0]
	for rest := c.Log; len(rest) > 0; rest = rest[leaseSize:] {
		if !drop(binary.LittleEndian.Uint64(rest)) {
			kept = append(kept, rest[:leaseSize]...)
		}
	}
	c.Log = kept
}

// renew holds the places of op anew: with Restore all, and else those that are still there.
func (p places) renew(c *Counter, op *driver.Op, at Time, leased bool) {
	p.expire(c, at)
	due := make(map[uint64]bool, len(op.Places))
	for _, id := range op.Places {
		due[id] = op.Restore
	}
	p.remove(c, func(id uint64) bool {
		_, asked := due[id]
		if asked {
			due[id] = true
		}
		return asked
	})
	for _, id := range op.Places {
		if due[id] {
			p.hold(c, id, at, leased)
		}
	}
}

func (places) lasts(c *Counter, at Time) int64 {
	if len(c.Log) == 0 {
		return min(c.Values[placesHeld], 1) * driver.MaxSpan
	}
	return c.Ends - at.Now
}
