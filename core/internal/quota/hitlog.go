package quota

import "encoding/binary"

// logStep is the most that a log grows by. Its multiples are allocator size
// classes, so a full log wastes little.
const logStep = 128

// A record is hits that leave a window together.
type record struct {
	at   int64
	hits uint32
}

// A hitLog is a queue of records, each two varints: the time since the one
// before, and its hits. That is 6 to 11 bytes, where a struct takes 16.
type hitLog struct {
	// The newest record's time, then the records. As a field, that time would
	// push links into the next size class.
	buf    []byte
	oldest int64
}

const timeSize = 8

func (l *hitLog) records() []byte { return l.buf[min(timeSize, len(l.buf)):] }

func (l *hitLog) push(rec record) {
	var room [timeSize + 2*binary.MaxVarintLen64]byte
	enc, gap := room[:0], uint64(0)
	if len(l.buf) == 0 {
		enc, l.oldest = room[:timeSize], rec.at
	} else {
		gap = uint64(rec.at) - binary.LittleEndian.Uint64(l.buf)
	}
	enc = binary.AppendUvarint(binary.AppendUvarint(enc, gap), uint64(rec.hits))
	if size := cap(l.buf); len(l.buf)+len(enc) > size {
		l.buf = append(make([]byte, 0, size+min(max(size, 32), logStep)), l.buf...)
	}
	l.buf = append(l.buf, enc...)
	binary.LittleEndian.PutUint64(l.buf, uint64(rec.at))
}

// pop removes the oldest record and returns its hits.
func (l *hitLog) pop() uint32 {
	_, hits, rest := decode(l.records())
	if len(rest) == 0 {
		l.clear()
		return hits
	}
	gap, _ := binary.Uvarint(rest)
	l.oldest += int64(gap)
	l.buf = append(l.buf[:timeSize], rest...)
	return hits
}

func (l *hitLog) clear() { l.buf = l.buf[:0] }

// all yields the records, oldest first.
func (l *hitLog) all(yield func(record) bool) {
	at := l.oldest
	for rest, first := l.records(), true; len(rest) > 0; first = false {
		gap, hits, after := decode(rest)
		if !first {
			at += gap
		}
		if !yield(record{at, hits}) {
			return
		}
		rest = after
	}
}

func decode(buf []byte) (gap int64, hits uint32, rest []byte) {
	g, i := binary.Uvarint(buf)
	h, j := binary.Uvarint(buf[i:])
	return int64(g), uint32(h), buf[i+j:]
}
