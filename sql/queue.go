package weirsql

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/core/weirstore"
)

const (
	// maxRows keeps a transaction to some milliseconds, and a statement within the
	// parameters that any SQLite allows.
	maxRows = 512
	// maxWaiting calls are about what a database decides in the default timeout.
	maxWaiting = 32768
	// maxRunning bounds the batches left in a driver that ignores its context.
	maxRunning = 16
	// lastWord is how long a caller whose time is up waits to learn whether it was
	// charged. The limiter waits twice that for the store.
	lastWord = 5 * time.Millisecond
)

var errQueueFull = errors.New("too many calls are waiting for the database")

// A queue gathers calls into batches. A call waits only for the batch under way,
// never for company. A row is in at most one batch that anybody waits for, so the
// process does not compete with itself.
type queue struct {
	update func(context.Context, *batch) (rest time.Duration, err error)

	mu sync.Mutex
	// waiting has an entry, which may be empty, for each id in a lane or in its batch.
	waiting map[id][]*call
	count   int // of the calls in waiting
	running int // goroutines
	// Rows that lost to another writer go in a lane of their own, so that waiting
	// for their locks holds up no others.
	ordinary, contended lane
}

// A lane runs one batch at a time.
type lane struct {
	ready []id // oldest first
	busy  bool
}

func newQueue(update func(context.Context, *batch) (time.Duration, error)) *queue {
	return &queue{update: update, waiting: map[id][]*call{}}
}

func (q *queue) lane(contended bool) *lane {
	if contended {
		return &q.contended
	}
	return &q.ordinary
}

// do applies change to a row, and returns once that is committed or ctx has ended.
func (q *queue) do(ctx context.Context, key id, change func([]byte, time.Time) weirstore.Write) error {
	c := &call{ctx: ctx, change: change, done: make(chan error, 1)}
	if err := q.add(key, c); err != nil {
		return notApplied(err)
	}
	select {
	case err := <-c.done:
		return err
	case <-ctx.Done():
	}
	if claimed := q.withdraw(c); !claimed {
		return notApplied(ctx.Err())
	}
	select {
	case err := <-c.done:
		return err
	case <-time.After(lastWord):
		return ctx.Err()
	}
}

func (q *queue) add(key id, c *call) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.count >= maxWaiting {
		return errQueueFull
	}
	calls, known := q.waiting[key]
	if !known {
		q.ordinary.ready = append(q.ordinary.ready, key)
	}
	q.waiting[key] = append(calls, c)
	q.count++
	q.dispatch()
	return nil
}

// withdraw keeps c from being applied, unless it is claimed already. A batch that
// nobody waits for any more is cancelled, and the next does not wait for it to end.
func (q *queue) withdraw(c *call) (claimed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c.withdrawn = true
	if b := c.batch; b != nil {
		if b.awaited--; b.awaited == 0 {
			b.cancel()
			q.release(b)
		}
	}
	return c.claimed
}

func isWithdrawn(c *call) bool { return c.withdrawn }

// claim drops the withdrawn calls of b. It is then too late to withdraw the others.
func (q *queue) claim(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range b.rows {
		r.calls = slices.DeleteFunc(r.calls, isWithdrawn)
		for _, c := range r.calls {
			c.claimed = true
		}
	}
}

// dispatch starts a batch in each lane that is free and has calls. q.mu is held.
func (q *queue) dispatch() {
	for _, contended := range []bool{true, false} {
		if l := q.lane(contended); !l.busy && q.running < maxRunning {
			if b := q.gather(l); b != nil {
				var ctx context.Context
				ctx, b.cancel = context.WithCancel(context.Background())
				b.contended, l.busy = contended, true
				q.running++
				go q.run(ctx, b)
			}
		}
	}
}

// gather takes the oldest rows of l, or returns nil if nobody waits for any. q.mu is held.
func (q *queue) gather(l *lane) *batch {
	b := &batch{queue: q}
	for ; len(l.ready) > 0 && len(b.rows) < maxRows; l.ready = l.ready[1:] {
		key := l.ready[0]
		q.count -= len(q.waiting[key])
		calls := slices.DeleteFunc(q.waiting[key], isWithdrawn)
		if len(calls) == 0 {
			delete(q.waiting, key)
			continue
		}
		q.waiting[key] = nil
		for _, c := range calls {
			c.batch = b
		}
		b.rows, b.awaited = append(b.rows, &row{id: key, calls: calls}), b.awaited+len(calls)
	}
	if b.rows == nil {
		return nil
	}
	slices.SortFunc(b.rows, func(x, y *row) int { return bytes.Compare(x.id[:], y.id[:]) })
	return b
}

func (q *queue) run(ctx context.Context, b *batch) {
	defer b.cancel()
	rest, err := q.update(ctx, b)
	if crowded := q.answer(b, err); crowded || b.rivals {
		time.Sleep(rest)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	q.release(b)
}

// answer ends the calls of b, or puts them back to be tried again. It reports
// whether there is more to do than one caller brings.
func (q *queue) answer(b *batch, err error) (crowded bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range b.rows {
		outcome := b.outcome(r, err)
		var again []*call
		for _, c := range r.calls {
			switch c.batch = nil; {
			case !errors.Is(outcome, errAgain):
				c.done <- outcome
			case c.withdrawn:
				c.done <- notApplied(outcome)
			default:
				c.claimed, again = false, append(again, c)
			}
		}
		if again != nil {
			q.waiting[r.id] = append(again, q.waiting[r.id]...)
			q.count += len(again)
		}
	}
	return b.awaited > 1 || q.count > 0
}

// release frees the lane and the rows of b, if it still has them, for the next
// batch. q.mu is held.
func (q *queue) release(b *batch) {
	if !b.released {
		b.released, q.lane(b.contended).busy = true, false
		for _, r := range b.rows {
			if len(q.waiting[r.id]) == 0 {
				delete(q.waiting, r.id)
				continue
			}
			// Only answer, which has returned if anybody still waits, tells what lost.
			l := q.lane(b.awaited > 0 && r.lost)
			l.ready = append(l.ready, r.id)
		}
	}
	q.dispatch()
}
