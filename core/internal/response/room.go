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

// take returns room for n values of h's.
func (m *room) take(h Header, n int) values {
	if len(m.values) < n {
		m.values = make([]string, 31) // with the allocator's header, 512 bytes
	}
	taken := m.values[:n]
	if h.Server == nil {
		m.values = m.values[n:]
	}
	return taken
}

type values []string

// hold returns a header's value, kept at an index. The slice's capacity ends with that, so an
// append to one header cannot overwrite the next.
func (v values) hold(index int, value string) []string {
	v[index] = value
	return v[index : index+1 : index+1]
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
		return smallText(n)
	}
	if m.digits.Cap()-m.digits.Len() < 20 {
		m.digits.Reset()
		m.digits.Grow(256)
	}
	start := m.digits.Len()
	m.spell(n)
	return m.digits.String()[start:]
}

func smallText(n int64) string {
	text := small[4*n:][:4]
	for len(text) > 1 && text[0] == '0' {
		text = text[1:]
	}
	return text
}

func (m *room) spell(n int64) {
	if above := n / 10_000; above < 10_000 {
		m.digits.WriteString(smallText(above))
	} else {
		m.spell(above)
	}
	m.digits.WriteString(small[4*(n%10_000):][:4])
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
