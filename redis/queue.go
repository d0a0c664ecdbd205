package weirredis

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxBatch calls keep Redis from its other clients for about a millisecond.
	maxBatch = 128
	// With minSenders batches under way, Redis works on one while the next
	// gathers. Each full batch that waits adds a sender, up to maxSenders.
	minSenders, maxSenders = 2, 8
	// patience is how long a batch may keep the calls behind it waiting.
	patience = 10 * time.Millisecond
	// maxQueued calls are about what one server decides in the default timeout.
	maxQueued = 16384
)

var errQueueFull = errors.New("too many calls are waiting for Redis")

// A call is one use of the store, on its way to Redis.
type call struct {
	ctx context.Context
	key string
	arg []byte

	done   chan struct{}
	answer string
	err    error
}

func (c *call) finish(answer string, err error) {
	c.answer, c.err = answer, err
	close(c.done)
}

// queues gathers calls into batches. A call waits only for batches already
// under way, never for company. Each server has a queue of its own, so that a
// frozen one holds up no other.
type queues struct {
	send func(server *redis.Client, batch []*call) // finishes every call

	mu     sync.Mutex
	active map[*redis.Client]*queue
}

type queue struct {
	calls   []*call
	senders int
}

// do returns when c is answered or its context is done.
func (qs *queues) do(server *redis.Client, c *call) (string, error) {
	c.done = make(chan struct{})
	if !qs.add(server, c) {
		return "", errQueueFull
	}
	select {
	case <-c.done:
		return c.answer, c.err
	case <-c.ctx.Done():
		return "", c.ctx.Err()
	}
}

func (qs *queues) add(server *redis.Client, c *call) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.active[server]
	if q == nil {
		q = new(queue)
		qs.active[server] = q
	}
	if len(q.calls) >= maxQueued {
		return false
	}
	q.calls = append(q.calls, c)
	if q.senders < min(minSenders+len(q.calls)/maxBatch, maxSenders) {
		q.senders++
		go qs.drain(server, q)
	}
	return true
}

// drain is a sender. If its connection stalls, another takes its place. Stalled
// senders do not pile up: each holds a pooled connection or gives up waiting for one.
func (qs *queues) drain(server *redis.Client, q *queue) {
	for batch := qs.next(server, q); batch != nil; batch = qs.next(server, q) {
		relief := time.AfterFunc(patience, func() { qs.drain(server, q) })
		qs.send(server, batch)
		if !relief.Stop() {
			return
		}
	}
}

// next takes the oldest calls that are still awaited. If there are none, it
// returns nil and retires the sender.
func (qs *queues) next(server *redis.Client, q *queue) []*call {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	batch, seen := q.calls[:0], 0
	for ; seen < len(q.calls) && len(batch) < maxBatch; seen++ {
		if c := q.calls[seen]; c.ctx.Err() == nil {
			batch = append(batch, c)
		}
	}
	if q.calls = q.calls[seen:]; len(batch) > 0 {
		return batch
	}
	if q.senders--; q.senders == 0 {
		delete(qs.active, server)
	}
	return nil
}
