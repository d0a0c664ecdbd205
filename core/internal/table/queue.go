package table

// chunkSize keeps a queue from ever being copied whole as it grows.
const chunkSize = 512

// A queue holds keys in order of arrival.
type queue struct {
	chunks [][]uint64 // none is empty
	len    int
}

func (q *queue) push(key uint64) {
	last := len(q.chunks) - 1
	switch {
	case last < 0:
		q.chunks = append(q.chunks, append(make([]uint64, 0, 8), key))
	case len(q.chunks[last]) == cap(q.chunks[last]):
		q.chunks = append(q.chunks, append(make([]uint64, 0, min(q.len+8, chunkSize)), key))
	default:
		q.chunks[last] = append(q.chunks[last], key)
	}
	q.len++
}

func (q *queue) popOldest() uint64 {
	key := q.chunks[0][0]
	if q.chunks[0] = q.chunks[0][1:]; len(q.chunks[0]) == 0 {
		q.chunks[0] = nil
		q.chunks = q.chunks[1:]
	}
	q.len--
	return key
}

func (q *queue) popNewest() uint64 {
	last := len(q.chunks) - 1
	chunk := q.chunks[last]
	if q.chunks[last] = chunk[:len(chunk)-1]; len(chunk) == 1 {
		q.chunks[last] = nil
		q.chunks = q.chunks[:last]
	}
	q.len--
	return chunk[len(chunk)-1]
}
