package table

import (
	"slices"

	"github.com/weir/weir/core/internal/quota"
)

// A slot is one client, or free if its key is 0.
type slot struct {
	key uint64
	// With terms, these are the client's quota.Compact. Without, they are the offset
	// and size of its state in the arena.
	word  int64
	short uint32
	class sizeClass // of its block in the arena
	terms uint8     // their number in the table's dictionary, or 0
	flags flags
}

func (s *slot) compact() quota.Compact     { return quota.Compact{Ends: s.word, Value: s.short} }
func (s *slot) setCompact(c quota.Compact) { s.word, s.short = c.Ends, c.Value }

type flags uint8

const (
	isSpared  flags = 1 << iota // in the nursery; see evictor
	isBlocked                   // when it was last packed
	isHolding                   // it has places or a known client's quota, and so is outside the cap
)

// set returns how that changes the number of slots with the flag.
func (f *flags) set(flag flags, on bool) (change int) {
	if (*f&flag != 0) == on {
		return 0
	}
	if *f ^= flag; on {
		return 1
	}
	return -1
}

// slots is a hash table with linear probing. A key is at its home index or
// after it, wrapping around, with no free slot in between. At least one slot is
// free, unless there are none.
type slots struct {
	all  []slot
	used int
}

// The array grows by a quarter when it is four fifths full, so a client costs
// 30 to 38 bytes. Doubling would copy less, and cost up to 60.
const minSlots = 4

func (s *slots) full() bool { return (s.used+1)*5 > len(s.all)*4 }

// home scales the key's low bits, so that the array may have any length.
func (s *slots) home(key uint64) int { return int(uint64(uint32(key)) * uint64(len(s.all)) >> 32) }

func (s *slots) next(index int) int {
	if index++; index == len(s.all) {
		return 0
	}
	return index
}

// find returns the index of key, or else of the free slot where it belongs.
func (s *slots) find(key uint64) (index int, found bool) {
	if len(s.all) == 0 {
		return 0, false
	}
	for index = s.home(key); s.all[index].key != key; index = s.next(index) {
		if s.all[index].key == 0 {
			return index, false
		}
	}
	return index, true
}

// add puts key at the index that find gave, or elsewhere if the array must grow.
func (s *slots) add(key uint64, index int) int {
	if s.full() {
		s.resize(len(s.all) + len(s.all)/4 + 1)
		index, _ = s.find(key)
	}
	s.all[index] = slot{key: key}
	s.used++
	return index
}

// remove frees a slot, and moves back those that had been pushed past it.
func (s *slots) remove(hole int) {
	distance := func(from, to int) int {
		if to < from {
			return to - from + len(s.all)
		}
		return to - from
	}
	for i := s.next(hole); s.all[i].key != 0; i = s.next(i) {
		if distance(s.home(s.all[i].key), i) >= distance(hole, i) {
			s.all[hole], hole = s.all[i], i
		}
	}
	s.all[hole] = slot{}
	s.used--
}

// trim gives back memory if under a third of the slots are used.
func (s *slots) trim() {
	if s.used == 0 {
		s.all = nil
	} else if s.used*3 < len(s.all) && len(s.all) > 2*minSlots {
		s.resize(s.used*3/2 + 1)
	}
}

func (s *slots) resize(atLeast int) {
	old := s.all
	s.all = allocate[slot](max(atLeast, minSlots))
	s.all = s.all[:cap(s.all)]
	for i := range old {
		if old[i].key != 0 {
			index, _ := s.find(old[i].key)
			s.all[index] = old[i]
		}
	}
}

// allocate returns an empty slice whose capacity includes what the allocator
// rounds up to, which is paid for anyway.
func allocate[T slot | byte](atLeast int) []T { return slices.Grow([]T(nil), atLeast) }
