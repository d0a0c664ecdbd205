package weir

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// A number is room for a header's value inside a larger allocation. Sixteen
// digits fit any count, and any time or wait in seconds. Formatting in place takes
// a fraction of the time of strconv.AppendInt.
type number [16]byte

// format writes n, which is from 0 to 1e16-1. The string is b's own memory, so b
// must not be written again while anyone has it.
func (b *number) format(n int64) string {
	const zeros = 0x3030303030303030 // "00000000"
	low := eightDigits(uint64(n) % 1e8)
	binary.LittleEndian.PutUint64(b[8:], low|zeros)
	start := 8 + bits.TrailingZeros64(low|1<<56)/8
	if n >= 1e8 {
		high := eightDigits(uint64(n) / 1e8)
		binary.LittleEndian.PutUint64(b[:8], high|zeros)
		start = bits.TrailingZeros64(high) / 8
	}
	return unsafe.String(&b[start&15], len(b)-start)
}

// eightDigits returns the decimal digits of n < 1e8, one to a byte, with the
// first in the lowest. It splits n into two halves, and then all parts at once
// into two and two again. Each product and shift is an exact division for the
// numbers that reach it.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 5243 >> 19 & 0x7f_0000007f
	twos := hundreds | (fours-hundreds*100)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-tens*10)<<8
}
