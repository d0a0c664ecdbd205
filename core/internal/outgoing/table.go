package outgoing

// maxEntries is several times the routes of a large API, and takes under a megabyte.
const maxEntries = 4096

// A table is a map that makes room by forgetting any one entry.
type table[V any] map[uint64]V

func (t table[V]) set(key uint64, value V) {
	if _, known := t[key]; !known && len(t) >= maxEntries {
		for other := range t {
			delete(t, other)
			break
		}
	}
	t[key] = value
}
