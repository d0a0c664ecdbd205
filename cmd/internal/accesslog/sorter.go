package accesslog

import (
	"cmp"
	"container/heap"
	"slices"
	"time"
)

// Disorder is how far out of order a line may be.
const Disorder = 5 * time.Minute

const (
	// maxWaiting bounds the bytes of the entries that wait, so that a busy log needs no
	// more memory for being long. It is five minutes at 2,000 to 8,000 lines a second.
	maxWaiting = 32 << 20
	// secondOverhead is about what it takes to keep a second that has no entries.
	secondOverhead = 96
)

// A sorter holds entries back until no earlier ones are expected. Those of one instant
// keep their order.
type sorter struct {
	each    func(*Entry)
	waiting map[int64]*batch // by Unix second
	seconds earliestFirst    // the keys of waiting
	size    int              // of all that waits
	crowded bool             // size has reached maxWaiting

	zone  *time.Location
	now   time.Time // of the last entry that was handed on
	entry Entry
}

// A batch is the entries of one second.
type batch struct {
	packed   []byte
	latest   int // nanosecond
	shuffled bool
}

func newSorter(each func(*Entry)) *sorter { return &sorter{each: each, waiting: map[int64]*batch{}} }

// add reports false if it is too late for e.
func (s *sorter) add(e *Entry) bool {
	second := e.Time.Unix()
	if second < s.now.Unix() {
		return false
	}
	if s.zone == nil {
		_, offset := e.Time.Zone()
		s.zone = time.FixedZone("", offset)
	}
	b := s.waiting[second]
	if b == nil {
		b = new(batch)
		s.waiting[second], s.size = b, s.size+secondOverhead
		heap.Push(&s.seconds, second)
	}
	b.shuffled, b.latest = b.shuffled || e.Time.Nanosecond() < b.latest, e.Time.Nanosecond()
	s.size -= len(b.packed)
	b.packed = pack(b.packed, e)
	s.size += len(b.packed)
	return true
}

// release hands on the entries from before a Unix second, and more if room is short.
func (s *sorter) release(before int64) {
	for len(s.seconds) > 0 && (s.seconds[0] < before || s.size > maxWaiting) {
		second := heap.Pop(&s.seconds).(int64)
		b := s.waiting[second]
		delete(s.waiting, second)
		s.size -= len(b.packed) + secondOverhead
		s.crowded = s.crowded || second >= before

		rest := cursor(b.packed)
		if b.shuffled {
			for _, entry := range s.inOrder(rest) {
				s.handOn(second, &entry)
			}
			continue
		}
		for rest != "" {
			s.handOn(second, &rest)
		}
	}
}

// inOrder returns the start of each entry.
func (s *sorter) inOrder(rest cursor) (entries []cursor) {
	for ; rest != ""; rest.unpack(&s.entry) {
		entries = append(entries, rest)
	}
	slices.SortStableFunc(entries, func(a, b cursor) int { return cmp.Compare(a.number(), b.number()) })
	return entries
}

func (s *sorter) handOn(second int64, c *cursor) {
	// A second that went early, for room, may get more entries, and time must not step back.
	if t := time.Unix(second, int64(c.unpack(&s.entry))); t.After(s.now) {
		s.now = t.In(s.zone)
	}
	s.entry.Time = s.now
	s.each(&s.entry)
}

// earliestFirst is a heap.
type earliestFirst []int64

func (h earliestFirst) Len() int           { return len(h) }
func (h earliestFirst) Less(i, j int) bool { return h[i] < h[j] }
func (h earliestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *earliestFirst) Push(second any)   { *h = append(*h, second.(int64)) }
func (h *earliestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
