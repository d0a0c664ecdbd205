package lookup

import (
	"math/rand/v2"
	"sync"

	"github.com/puzpuzpuz/xsync/v3"
)

// A cache has at most maxRecent + maxKept entries, of about 200 bytes.
const maxRecent, maxKept = 16_384, 262_144

// A keeper decides which entries stay. Each is in exactly one of its lists.
//
// Every id is recent at first. When newer ones push it out, it is kept only if it
// has a value, which made-up ids seldom do. In case they do, it replaces none that
// is worth more.
type keeper[T any] struct {
	genuine            func(*T) bool
	maxRecent, maxKept int

	mu     sync.Mutex
	recent []*entry[T] // a ring, once it is full
	oldest int
	kept   []*entry[T]
}

func (k *keeper[T]) add(newcomer *entry[T], entries *xsync.MapOf[uint64, *entry[T]]) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.recent) < k.maxRecent {
		k.recent = append(k.recent, newcomer)
		return
	}
	// Fewer are being fetched than the ring holds, so this ends.
	for k.recent[k.oldest].isRunning() {
		k.oldest = (k.oldest + 1) % k.maxRecent
	}
	leaving := k.recent[k.oldest]
	k.recent[k.oldest], k.oldest = newcomer, (k.oldest+1)%k.maxRecent
	if a := leaving.answer.Load(); a != nil && a.value != nil {
		leaving = k.keep(leaving)
	}
	if leaving != nil {
		entries.Delete(leaving.hash)
	}
}

// keep returns the entry for which there is no room, if any.
func (k *keeper[T]) keep(e *entry[T]) (leaving *entry[T]) {
	if len(k.kept) < k.maxKept {
		k.kept = append(k.kept, e)
		return nil
	}
	rival := &k.kept[rand.IntN(k.maxKept)]
	if (*rival).isRunning() || k.worth(*rival) > k.worth(e) {
		return e
	}
	leaving, *rival = *rival, e
	return leaving
}

// worth ranks by a genuine value first, and then by having been asked for again.
func (k *keeper[T]) worth(e *entry[T]) (worth int) {
	if a := e.answer.Load(); a != nil && a.value != nil && k.genuine(a.value) {
		worth = 2
	}
	if e.reused.Load() {
		worth++
	}
	return worth
}

func (e *entry[T]) isRunning() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.running != nil
}
