package outgoing

import (
	"sync"
	"time"
)

// The pause after a 429 that tells of no wait doubles from the one to the other.
const firstBackOff, lastBackOff = time.Second, time.Minute

var silences = backOffs{latest: table[backOff]{}}

// backOffs has the clients whose latest response was such a 429. It is safe for concurrent use.
type backOffs struct {
	mu     sync.Mutex
	latest table[backOff]
}

type backOff struct {
	span time.Duration
	ends time.Time
}

// after returns the pause for a client's response, which is 0 unless that is silent. Calls
// that were already on their way when a pause began do not lengthen it.
func (b *backOffs) after(client uint64, silent bool, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	last, span := b.latest[client], firstBackOff
	switch since := now.Sub(last.ends); {
	case !silent:
		delete(b.latest, client)
		return 0
	case since < 0 && -since <= last.span:
		return -since
	case since >= 0 && since < lastBackOff:
		span = min(2*last.span, lastBackOff)
	}
	b.latest.set(client, backOff{span, now.Add(span)})
	return span
}
