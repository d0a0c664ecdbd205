package table

// chunkSize keeps a queue from ever being copied whole as it grows.
const chunkSize = 512

// A queue holds keys in order of arrival.
type queue struct {
	chunks [][]uint64 // none is empty
	size   int
}

func (q *queue) len() int { return q.size }

func (q *queue) push(key uint64) {
	if last := len(q.chunks) - 1; last >= 0 && len(q.chunks[last]) < cap(q.chunks[last]) {
		q.chunks[last] = append(q.chunks[last], key)
	} else {
		q.chunks = append(q.chunks, append(make([]uint64, 0, min(q.size+8, chunkSize)), key))
	}
	q.size++
}

// pop returns the oldest key. There must be one.
func (q *queue) pop() uint64 {
	key := q.chunks[0][0]
	if q.chunks[0] = q.chunks[0][1:]; len(q.chunks[0]) == 0 {
		q.chunks[0] = nil
		q.chunks = q.chunks[1:]
	}
	q.size--
	return key
}
