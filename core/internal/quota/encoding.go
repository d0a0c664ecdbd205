package quota

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weir/weir/core/driver"
)

// An encoded State is its counters end to end. Stores keep it, so it must not
// change. Numbers are little-endian, and each counter is:
//
//	1 byte   the number of its Terms in a Dictionary, or 0 if they follow below
//	3 bytes  the length of Log
//	4 bytes  Values[1]
//	8 bytes  each: Ends, Values[0], Values[2]
//	         Terms: 1 byte each of Kind and Ordinal, and 8 each of Per, Limit and Burst
//	         Log
const (
	counterSize = 32
	termsSize   = 26
)

// LogRoom is the most that one Op adds to a Log.
const LogRoom = 24

// ErrEncoding means that bytes are not an encoded State.
var ErrEncoding = errors.New("not an encoded state")

// Size returns how many bytes Encode writes. It adds s's terms to d, if there is room.
func (s *State) Size(d *Dictionary) (size int) {
	known := d.All()
	for i := range s.Counters {
		c := &s.Counters[i]
		if c.number == 0 || int(c.number) > len(known) || !known[c.number-1].Equal(&c.Terms) {
			c.number, known = d.Number(&c.Terms), d.All()
		}
		if size += counterSize + len(c.Log); c.number == 0 {
			size += termsSize
		}
	}
	return size
}

// Encode writes s to b, straight after Size has given its length.
func (s *State) Encode(b []byte) {
	for i := range s.Counters {
		c, fixed := &s.Counters[i], (*[counterSize]byte)(b)
		binary.LittleEndian.PutUint64(fixed[0:], uint64(c.number)|uint64(len(c.Log))<<8|uint64(c.Values[1])<<32)
		binary.LittleEndian.PutUint64(fixed[8:], uint64(c.Ends))
		binary.LittleEndian.PutUint64(fixed[16:], uint64(c.Values[0]))
		binary.LittleEndian.PutUint64(fixed[24:], uint64(c.Values[2]))
		if b = b[counterSize:]; c.number == 0 {
			b[0], b[1] = byte(c.Kind), c.Ordinal
			binary.LittleEndian.PutUint64(b[2:], uint64(c.Per))
			binary.LittleEndian.PutUint64(b[10:], uint64(c.Limit))
			binary.LittleEndian.PutUint64(b[18:], uint64(c.Burst))
			b = b[termsSize:]
		}
		if len(c.Log) > 0 {
			b = b[copy(b, c.Log):]
		}
	}
}

// Decode makes s the state that Encode wrote after Size(d). It checks the layout and not
// the numbers, so bytes from outside the process need a checksum as well.
//
// s keeps no part of encoded. Its logs go in spare, which must be as long.
func (s *State) Decode(encoded []byte, d *Dictionary, spare []byte) error {
	known := d.All()
	s.Counters = s.Counters[:0]
	for len(encoded) > 0 {
		if len(encoded) < counterSize {
			return ErrEncoding
		}
		fixed := (*[counterSize]byte)(encoded)
		s.Counters = slices.Grow(s.Counters, 1)[:len(s.Counters)+1]
		c, first := &s.Counters[len(s.Counters)-1], binary.LittleEndian.Uint64(fixed[0:])
		c.Values[1] = int64(first >> 32)
		c.Ends = int64(binary.LittleEndian.Uint64(fixed[8:]))
		c.Values[0] = int64(binary.LittleEndian.Uint64(fixed[16:]))
		c.Values[2] = int64(binary.LittleEndian.Uint64(fixed[24:]))

		encoded = encoded[counterSize:]
		switch c.number = fixed[0]; {
		case c.number > 0 && int(c.number) <= len(known):
			c.Terms = known[c.number-1]
		case c.number == 0 && len(encoded) >= termsSize && kinds[encoded[0]] != nil:
			c.Kind, c.Ordinal = driver.Kind(encoded[0]), encoded[1]
			c.Per = int64(binary.LittleEndian.Uint64(encoded[2:]))
			c.Limit = int64(binary.LittleEndian.Uint64(encoded[10:]))
			c.Burst = int64(binary.LittleEndian.Uint64(encoded[18:]))
			encoded = encoded[termsSize:]
		default:
			return ErrEncoding
		}

		size := int(uint32(first) >> 8)
		if size > len(encoded) {
			return ErrEncoding
		}
		if c.Log, spare = spare[:size:size+LogRoom], spare[size+LogRoom:]; size > 0 {
			encoded = encoded[copy(c.Log, encoded):]
		}
	}
	return nil
}
