package accesslog

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

const (
	// runSize bounds the bytes of the entries in memory, with their slots.
	runSize  = 8 << 20
	slotSize = 16
	// headSize is that of an entry's Unix nanosecond and length, which precede it in the file.
	headSize = 12
	// mergeBuffer is what each run takes while it is being merged. Only runs that overlap in
	// time do so at once, so even a shuffled log needs a thousandth of the file's size.
	mergeBuffer = 8 << 10
)

// A sorter puts any number of entries in order of time, and those of one instant in order
// of arrival. What does not fit in memory goes to a temporary file in sorted runs, which
// are merged at the end. The zero sorter is empty.
type sorter struct {
	zone   *time.Location
	packed []byte
	slots  []slot // one for each entry in packed

	file *os.File // nil until the first run
	size int64
	runs earliestFirst
}

type slot struct {
	at         int64 // Unix nanoseconds
	start, end uint32
}

func (s *sorter) add(e *Entry) error {
	if s.zone == nil {
		_, offset := e.Time.Zone()
		s.zone = time.FixedZone("", offset)
	}
	if len(s.packed)+slotSize*len(s.slots) >= runSize {
		if err := s.spill(); err != nil {
			return err
		}
	}
	start := len(s.packed)
	s.packed = pack(s.packed, e)
	s.slots = append(s.slots, slot{e.Time.UnixNano(), uint32(start), uint32(len(s.packed))})
	return nil
}

func (s *sorter) sorted() []slot {
	slices.SortFunc(s.slots, func(a, b slot) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.start, b.start)) })
	return s.slots
}

// spill moves the entries in memory, of which there is at least one, to a new run.
func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "weir-replay-"); err != nil {
			return noRoom(err)
		}
		// Where an open file can be removed, even a killed process then leaves no keys behind.
		_ = os.Remove(s.file.Name())
	}
	w, head := bufio.NewWriterSize(s.file, 64<<10), make([]byte, headSize)
	for _, slot := range s.sorted() {
		binary.LittleEndian.PutUint64(head, uint64(slot.at))
		binary.LittleEndian.PutUint32(head[8:], slot.end-slot.start)
		_, _ = w.Write(head) // Flush returns the first error
		_, _ = w.Write(s.packed[slot.start:slot.end])
	}
	if err := w.Flush(); err != nil {
		return noRoom(err)
	}
	size := int64(len(s.packed) + headSize*len(s.slots))
	s.runs = append(s.runs, &run{at: s.slots[0].at, start: s.size, size: size})
	s.size, s.packed, s.slots = s.size+size, s.packed[:0], s.slots[:0]
	return nil
}

func noRoom(err error) error {
	return fmt.Errorf("a long log is sorted in a temporary file; set TMPDIR to a folder with room: %w", err)
}

func (s *sorter) each(visit func(*Entry)) error {
	var e Entry
	handOn := func(at int64, packed []byte) {
		c := cursor(packed)
		c.unpack(&e)
		e.Time = time.Unix(0, at).In(s.zone)
		visit(&e)
	}
	if s.file == nil {
		for _, slot := range s.sorted() {
			handOn(slot.at, s.packed[slot.start:slot.end])
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.packed, s.slots = nil, nil
	return s.merge(handOn)
}

func (s *sorter) merge(handOn func(at int64, packed []byte)) error {
	heap.Init(&s.runs)
	var packed []byte
	for len(s.runs) > 0 {
		r := s.runs[0]
		if r.rest == nil {
			r.rest = bufio.NewReaderSize(io.NewSectionReader(s.file, r.start, r.size), mergeBuffer)
		} else {
			packed = slices.Grow(packed[:0], r.length)[:r.length]
			if _, err := io.ReadFull(r.rest, packed); err != nil {
				return err
			}
			handOn(r.at, packed)
		}
		switch _, err := io.ReadFull(r.rest, r.head[:]); err {
		case nil:
			r.at, r.length = int64(binary.LittleEndian.Uint64(r.head[:])), int(binary.LittleEndian.Uint32(r.head[8:]))
			heap.Fix(&s.runs, 0)
		case io.EOF:
			heap.Pop(&s.runs)
			r.rest = nil
		default:
			return err
		}
	}
	return nil
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name()) // for Windows
	}
}

// A run is a sorted part of the file.
type run struct {
	start, size int64
	at          int64 // of its next entry
	// These are set once its time has come.
	length int // of that entry, with which rest begins
	rest   *bufio.Reader
	head   [headSize]byte
}

// earliestFirst is a heap.
type earliestFirst []*run

func (h earliestFirst) Len() int      { return len(h) }
func (h earliestFirst) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h earliestFirst) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at, h[j].at), cmp.Compare(h[i].start, h[j].start)) < 0
}
func (h *earliestFirst) Push(r any) { *h = append(*h, r.(*run)) }
func (h *earliestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
