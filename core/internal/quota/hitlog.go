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
	buf            []byte
	oldest, newest int64
}

func (l *hitLog) push(rec record) {
	if len(l.buf) == 0 {
		l.oldest, l.newest = rec.at, rec.at
	}
	var room [2 * binary.MaxVarintLen64]byte
	enc := binary.AppendUvarint(room[:0], uint64(rec.at-l.newest))
	enc = binary.AppendUvarint(enc, uint64(rec.hits))
	if size := cap(l.buf); len(l.buf)+len(enc) > size {
		l.buf = append(make([]byte, 0, size+min(max(size, 32), logStep)), l.buf...)
	}
	l.buf = append(l.buf, enc...)
	l.newest = rec.at
}

// pop removes the oldest record and returns its hits.
func (l *hitLog) pop() uint32 {
	_, hits, rest := decode(l.buf)
	l.buf = l.buf[:copy(l.buf, rest)]
	gap, _ := binary.Uvarint(l.buf)
	l.oldest += int64(gap)
	return hits
}

func (l *hitLog) clear() { l.buf = l.buf[:0] }

// all yields the records, oldest first.
func (l *hitLog) all(yield func(record) bool) {
	at := l.oldest
	for rest := l.buf; len(rest) > 0; {
		gap, hits, after := decode(rest)
		if len(rest) < len(l.buf) {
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
