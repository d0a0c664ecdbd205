package weir

import "unsafe"

// digitPairs is "00", "01", ... "99".
var digitPairs = func() (pairs [100][2]byte) {
	for i := range pairs {
		pairs[i] = [2]byte{byte('0' + i/10), byte('0' + i%10)}
	}
	return pairs
}()

// A number is room for a header's value inside a larger allocation. Ten digits
// fit any count, and any time or wait in seconds. Formatting in place takes a
// fraction of the time of strconv.AppendInt.
type number [10]byte

// format writes n, which is from 0 to 9,999,999,999. Call it once: the string
// is b's own memory, which is safe only because b is never written again.
func (b *number) format(n int64) string {
	high, low := uint32(uint64(n)/1e4), uint32(uint64(n)%1e4)
	start := 6
	*(*[2]byte)(b[6:]), *(*[2]byte)(b[8:]) = digitPairs[low/100], digitPairs[low%100]
	if high > 0 {
		start = 0
		top, middle := high/1e4%100, high%1e4
		*(*[2]byte)(b[0:]), *(*[2]byte)(b[2:]), *(*[2]byte)(b[4:]) = digitPairs[top], digitPairs[middle/100], digitPairs[middle%100]
	}
	for start < len(b)-1 && b[start] == '0' {
		start++
	}
	return unsafe.String(&b[start], len(b)-start)
}
