// Package refused remembers which clients a shared store has turned away, so
// that a flood from them costs the store nothing and an outage frees nobody.
package refused

import (
	"math"
	"sync"
	"time"

	"github.com/weir/weir/core/driver"
)

const (
	// A cache holds at most shardCount*maxNotes = 65,536 clients, in about 25 MB.
	shardCount, maxNotes = 16, 4096
	// A new note looks at sampled others for one to replace.
	sampled = 8
)

// A Cache is safe for concurrent use. The zero Cache is empty, and its memory
// grows with the clients that it knows.
type Cache struct {
	shards [shardCount]shard
}

type shard struct {
	mu    sync.Mutex
	notes map[uint64]*note
	// versions count the changes to groups of keys, so that an answer which was
	// on its way during a reset is not remembered after it.
	versions [16]uint32
}

func (c *Cache) lock(key uint64) *shard {
	s := &c.shards[key>>60]
	s.mu.Lock()
	return s
}

func (s *shard) version(key uint64) *uint32 { return &s.versions[key>>56&15] }

// A Flight is one goroutine's question to the store, for whose answer others wait.
type Flight struct {
	question
	done chan struct{}
	err  error
}

// Wait returns when the Flight has ended, with the store's error.
func (f *Flight) Wait() error {
	<-f.done
	return f.err
}

// A Ticket is leave to ask the store. It must be handed in to [Cache.Answered]
// or [Cache.Unanswered].
type Ticket struct {
	key     uint64
	version uint32
	note    *note  // the client's at the time, or nil
	changes uint32 // that note's
	asked   time.Time
	flight  *Flight // if others may be waiting
}

// outdated reports whether the client may have changed since t was given. A note
// tells that of its client alone, whom a busy neighbour so cannot keep out of the cache.
func (s *shard) outdated(t Ticket) bool {
	if n := s.notes[t.key]; n != nil && n == t.note {
		return n.changes != t.changes
	}
	return *s.version(t.key) != t.version
}

// Ask says how to answer op. If repeated, result has the answer. Otherwise, if
// join is not nil, another goroutine is asking the same: wait, and Ask again.
// Otherwise the caller asks the store. With alone, join is always nil.
func (c *Cache) Ask(key uint64, op *driver.Op, now int64, alone bool, result *driver.Result) (repeated bool, join *Flight, t Ticket) {
	s := c.lock(key)
	defer s.mu.Unlock()
	n := s.notes[key]
	switch {
	case n == nil:
	case n.repeat(op, now, result):
		return true, nil, t
	case alone || !n.floodedBy(op):
	case n.flight != nil:
		return false, n.flight, t
	default:
		n.flight = &Flight{question: questionOf(op), done: make(chan struct{})}
		t.flight = n.flight
	}
	t.key, t.version, t.asked = key, *s.version(key), time.Now()
	if n != nil {
		t.note, t.changes = n, n.changes
	}
	return false, nil, t
}

// Answered notes the store's answer to op, which arrived at now.
func (c *Cache) Answered(t Ticket, op *driver.Op, now int64, result *driver.Result) {
	s := c.lock(t.key)
	defer s.mu.Unlock()
	defer s.land(t, nil)
	switch {
	case s.outdated(t):
		if result.Blocked == 0 {
			s.forget(t.key)
		}
		if result.Wait > 0 {
			s.note(t.key, now) // empty, for the sake of the next answer
		}
	case result.Wait == 0 && op.Verb == driver.Take && result.Left > 0,
		result.Rule == op.Plan.Holder && result.Blocked == 0: // a place may come free at any moment
		delete(s.notes, t.key)
	default:
		s.note(t.key, now).learn(op, t.asked, now, result)
	}
}

// Unanswered hands in a Ticket for which the store gave no answer.
func (c *Cache) Unanswered(t Ticket, err error) {
	s := c.lock(t.key)
	defer s.mu.Unlock()
	s.land(t, err)
}

func (s *shard) land(t Ticket, err error) {
	if t.flight == nil {
		return
	}
	if n := s.notes[t.key]; n != nil && n.flight == t.flight {
		n.flight = nil
	}
	t.flight.err = err
	close(t.flight.done)
}

// Recall fills result if, when last heard of, the client could not pass op yet.
func (c *Cache) Recall(key uint64, op *driver.Op, now int64, result *driver.Result) bool {
	s := c.lock(key)
	defer s.mu.Unlock()
	n := s.notes[key]
	return n != nil && n.recall(op, now, result)
}

// Blocked notes that the client is blocked for at least span.
func (c *Cache) Blocked(key uint64, now, span int64) {
	s := c.lock(key)
	defer s.mu.Unlock()
	*s.version(key)++
	n := s.note(key, now)
	n.changes++
	n.answers, n.blockedUntil = [2]answer{}, max(n.blockedUntil, now+span)
}

// Changed drops what is known of a client's quota, but not of its block.
func (c *Cache) Changed(key uint64) {
	s := c.lock(key)
	defer s.mu.Unlock()
	*s.version(key)++
	if n := s.notes[key]; n != nil {
		n.changes++
	}
	s.forget(key)
}

func (s *shard) forget(key uint64) {
	if n := s.notes[key]; n != nil {
		n.answers, n.spentUntil = [2]answer{}, 0
	}
}

// Reset drops all that is known of a client.
func (c *Cache) Reset(key uint64) {
	s := c.lock(key)
	defer s.mu.Unlock()
	*s.version(key)++
	delete(s.notes, key)
}

// Clear resets every client.
func (c *Cache) Clear() {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		for group := range s.versions {
			s.versions[group]++
		}
		s.notes = nil
		s.mu.Unlock()
	}
}

// note returns the client's note. A new one clears away some that have ended
// and, in a full shard, replaces the one that ends first among those it saw.
func (s *shard) note(key uint64, now int64) *note {
	if n := s.notes[key]; n != nil {
		return n
	}
	seen, victim, soonest := 0, uint64(0), int64(math.MaxInt64)
	for other, n := range s.notes {
		if end := n.end(); end <= now {
			delete(s.notes, other)
		} else if end < soonest {
			victim, soonest = other, end
		}
		if seen++; seen == sampled {
			break
		}
	}
	if len(s.notes) >= maxNotes {
		delete(s.notes, victim)
	} else if s.notes == nil {
		s.notes = map[uint64]*note{}
	}
	n := new(note)
	s.notes[key] = n
	return n
}
