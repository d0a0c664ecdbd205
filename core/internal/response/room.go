package response

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A room has memory that no response has had yet. It is made for several at a time, since
// one allocation takes as long as a third of a decision.
type room struct {
	values []string
	digits strings.Builder
	// body can be used again, because a writer may not keep what it is given. The page, which
	// is the longest, fits.
	body [1280]byte
}

var rooms = sync.Pool{New: func() any { return new(room) }}

// set gives a header one value. The slice's capacity ends with that, so an append to one
// header cannot overwrite the next.
func (m *room) set(h Header, name, value string) {
	if len(m.values) == 0 {
		m.values = make([]string, 31) // with the allocator's header, 512 bytes
	}
	if m.values[0] = value; h.Server != nil {
		h.Server.SetHeader(name, m.values[:1:1])
	} else {
		h.Header[name], m.values = m.values[:1:1], m.values[1:]
	}
}

// small is the numbers below 10,000 end to end, with four digits each.
var small = func() string {
	text := make([]byte, 0, 40_000)
	for n := range 10_000 {
		text = append(text, byte('0'+n/1000), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
	}
	return string(text)
}()

// text returns that of a number which is not negative.
func (m *room) text(n int64) string {
	if n < 10_000 {
		text := small[4*n:][:4]
		for len(text) > 1 && text[0] == '0' {
			text = text[1:]
		}
		return text
	}
	var digits [20]byte
	if m.digits.Cap()-m.digits.Len() < len(digits) {
		m.digits.Reset()
		m.digits.Grow(256)
	}
	start := m.digits.Len()
	m.digits.Write(strconv.AppendInt(digits[:0], n, 10))
	return m.digits.String()[start:]
}

type second struct {
	unix int64
	text string
}

// seconds has the latest for each remainder. An hour's fit without pushing each other out.
var seconds [4096]atomic.Pointer[second]

// secondText is text for a Unix time, which many responses have in common.
func secondText(unix int64) string {
	slot := &seconds[uint64(unix)%uint64(len(seconds))]
	s := slot.Load()
	if s == nil || s.unix != unix {
		s = &second{unix, strconv.FormatInt(unix, 10)}
		slot.Store(s)
	}
	return s.text
}
