package weirsql

import (
	"sync"
	"time"
)

const (
	// A rest is a multiple of the time for which the lock was held.
	leastRest, mostRest = 0.25, 16
	// maxRest bounds what resting adds to a call.
	maxRest = 50 * time.Millisecond
	// The multiple settles where four batches in ten find the lock taken. Two busy
	// stores then leave it free for a fifth of the time, and more stores for longer.
	restGrowth, restDecay = 1.5, 0.75
)

// A pace says how long to leave SQLite's lock alone after a batch. SQLite keeps no
// queue, so the program's own writes get their turn only by finding the lock free.
// A fixed rest would not do, since other processes' stores would fill it.
//
// The zero pace has met no other writer. It is safe for concurrent use.
type pace struct {
	mu       sync.Mutex
	multiple float64
	waited   bool // the lock was found taken since the last batch
}

func (p *pace) lockedOut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waited = true
}

// after returns the rest for a batch, and whether other writers were met lately.
func (p *pace) after(held time.Duration) (rest time.Duration, rivals bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change := restDecay
	if p.waited {
		change = restGrowth
	}
	p.multiple, p.waited = min(max(max(p.multiple, leastRest)*change, leastRest), mostRest), false
	return min(time.Duration(float64(held)*p.multiple), maxRest), p.multiple > leastRest
}
