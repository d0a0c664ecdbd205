package weir

import "unsafe"

// digitPairs is "00", "01", ... "99".
var digitPairs = func() (pairs [100][2]byte) {
	for i := range pairs {
		pairs[i] = [2]byte{byte('0' + i/10), byte('0' + i%10)}
	}
	return pairs
}()

// maxDigits fits any count, and any time or wait in seconds.
const maxDigits = 10

// A number is room for a header's value inside a larger allocation. Formatting
// in place takes a third of the time of strconv.AppendInt.
type number [maxDigits]byte

// format writes n, which is from 0 to 9,999,999,999. Call it once: the string
// is b's own memory, which is safe only because b is never written again.
func (b *number) format(n int64) string {
	i, rest := len(b), uint64(n)
	for {
		i -= 2
		*(*[2]byte)(b[i:]) = digitPairs[rest%100]
		if rest /= 100; rest == 0 || i == 0 {
			break
		}
	}
	if b[i] == '0' {
		i++
	}
	return unsafe.String(&b[i], len(b)-i)
}
