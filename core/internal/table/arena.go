package table

import "encoding/binary"

// A sizeClass names the size of a block, from 1. A state that grows a little
// stays in its block, and a freed block serves any state of its class.
type sizeClass uint16

// Blocks come in steps of 16 bytes up to 64, of 32 up to 256, and then of 64.
func classOf(size int) sizeClass {
	switch {
	case size <= 64:
		return sizeClass((size + 15) / 16)
	case size <= 256:
		return sizeClass(4 + (size-64+31)/32)
	}
	return sizeClass(10 + (size-256+63)/64)
}

func (c sizeClass) size() int {
	switch {
	case c <= 4:
		return int(c) * 16
	case c <= 10:
		return 64 + int(c-4)*32
	}
	return 256 + int(c-10)*64
}

// An arena holds the states that do not fit their slots. Each block in bytes
// belongs to exactly one slot or is on the free list of its class.
type arena struct {
	bytes []byte
	owned int // the bytes in blocks that slots have
	// free has, for each class, 1 + the offset of a free block, or 0. A free
	// block begins with the same for the next.
	free []int64
}

func (a *arena) state(s *slot) []byte { return a.bytes[s.word:][:s.short] }

// resize returns room for a state of the given size, in place of that of s, which
// is one of all.
func (a *arena) resize(s *slot, size int, all []slot) []byte {
	// Only a state that has halved moves down, so that none moves to and fro.
	if room := s.class.size(); size > room || 2*size < room {
		class := classOf(size)
		a.release(s)
		s.word = a.take(class, all)
		s.class = class
	}
	s.short = uint32(size)
	return a.state(s)
}

// release frees the block of s, if it has one.
func (a *arena) release(s *slot) {
	if s.class == 0 {
		return
	}
	if missing := int(s.class) + 1 - len(a.free); missing > 0 {
		a.free = append(a.free, make([]int64, missing)...)
	}
	binary.LittleEndian.PutUint64(a.bytes[s.word:], uint64(a.free[s.class]))
	a.free[s.class] = s.word + 1
	a.owned -= s.class.size()
	s.class = 0
}

func (a *arena) take(class sizeClass, all []slot) (offset int64) {
	size := class.size()
	if int(class) < len(a.free) && a.free[class] != 0 {
		offset = a.free[class] - 1
		a.free[class] = int64(binary.LittleEndian.Uint64(a.bytes[offset:]))
	} else {
		if len(a.bytes)+size > cap(a.bytes) {
			// The spare room pays for the copying and for the walk over the slots. Small
			// blocks get more of it, since each takes a cache miss to copy.
			a.compact(all, size+a.owned/16+len(all)/2+min(a.owned/5, 8*len(all)))
		}
		offset = int64(len(a.bytes))
		a.bytes = a.bytes[:len(a.bytes)+size]
	}
	a.owned += size
	return offset
}

// trim gives back memory if most of it is free.
func (a *arena) trim(all []slot) {
	if a.owned == 0 {
		*a = arena{}
	} else if 2*a.owned+len(all) < cap(a.bytes) {
		a.compact(all, 0)
	}
}

// compact moves the owned blocks to a new array, with spare bytes after them.
func (a *arena) compact(all []slot, spare int) {
	bytes := allocate[byte](a.owned + spare)
	for i := range all {
		if s := &all[i]; s.class != 0 {
			block := a.bytes[s.word:][:s.class.size()]
			s.word, bytes = int64(len(bytes)), append(bytes, block...)
		}
	}
	a.bytes, a.free = bytes, nil
}
