package response

import (
	"strconv"
	"sync/atomic"
)

// Most numbers in headers are small, or are a second that is close at hand. Having their
// text ready spares a response an allocation for each.

// small is the numbers below 10,000 end to end, with four digits each.
var small = func() string {
	text := make([]byte, 0, 40_000)
	for n := range 10_000 {
		text = append(text, byte('0'+n/1000), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
	}
	return string(text)
}()

// countText returns that of a number which is not negative.
func countText(n int64) string {
	if n >= 10_000 {
		return strconv.FormatInt(n, 10)
	}
	text := small[4*n:][:4]
	for len(text) > 1 && text[0] == '0' {
		text = text[1:]
	}
	return text
}

type second struct {
	unix int64
	text string
}

// seconds has the latest for each remainder. An hour's fit without pushing each other out.
var seconds [4096]atomic.Pointer[second]

func secondText(unix int64) string {
	slot := &seconds[uint64(unix)%uint64(len(seconds))]
	s := slot.Load()
	if s == nil || s.unix != unix {
		s = &second{unix, strconv.FormatInt(unix, 10)}
		slot.Store(s)
	}
	return s.text
}
