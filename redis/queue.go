package weirredis

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

const (
	// maxBatch calls keep Redis from its other clients for about a millisecond.
	maxBatch = 128
	// With minSenders batches under way, Redis works on one while the next
	// gathers. Each full batch that waits adds a sender, up to maxSenders.
	minSenders, maxSenders = 2, 8
	// patience is how long a batch may keep the calls behind it waiting, and
	// connectPatience how long a connection that is being made or checked may.
	patience, connectPatience = 10 * time.Millisecond, 40 * time.Millisecond
	// maxUnpooled bounds the senders of a client whose pool is unknown.
	maxUnpooled = 256
	// maxQueued calls are about what one server decides in the default timeout.
	maxQueued = 16384
)

var errQueueFull = errors.New("too many calls are waiting for Redis")

// queues gathers calls into batches. A call waits only for batches already
// under way, never for company. Each server has a queue of its own, so that a
// frozen one holds up no other.
type queues struct {
	// connect makes ready to send to a queue's server, and returns nil if it cannot.
	// Otherwise send must be called once, and finishes every call in the batch, which
	// may be empty.
	connect func(*queue) (send func(batch []*call))

	mu     sync.Mutex
	active map[*redis.Client]*queue
}

// A queue is the calls for one server. It is active while it has senders.
type queue struct {
	server *redis.Client // nil for a client that routes its commands itself
	dialed atomic.Bool   // a sender has reached the server on a new connection
	owner  *queues       // whose lock guards the rest

	calls []*call
	// senders are goroutines. Those that are stalled have been at one step for longer
	// than their patience, and others take their place.
	senders, stalled int
}

func (qs *queues) do(server *redis.Client, c *call) (string, error) {
	c.done = make(chan struct{})
	if !qs.add(server, c) {
		return "", c.fail(errQueueFull)
	}
	return c.wait()
}

func (qs *queues) add(server *redis.Client, c *call) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.active[server]
	if q == nil {
		q = &queue{server: server, owner: qs}
		qs.active[server] = q
	}
	if q.dropAbandoned(); len(q.calls) >= maxQueued {
		return false
	}
	q.calls = append(q.calls, c)
	q.hire()
	return true
}

func (q *queue) dropAbandoned() {
	for len(q.calls) > 0 && q.calls[0].ctx.Err() != nil {
		q.calls = q.calls[1:]
	}
}

// wanted is how many senders should be at work.
func (q *queue) wanted() int { return min(minSenders+len(q.calls)/maxBatch, maxSenders) }

// hire starts a sender if one is wanted and could have a connection.
func (q *queue) hire() {
	most := maxUnpooled
	if q.server != nil {
		most = q.server.Options().PoolSize
	}
	if len(q.calls) > 0 && q.senders-q.stalled < q.wanted() && (q.senders < most || q.senders == 0) {
		q.senders++
		go q.drain()
	}
}

// drain is a sender.
func (q *queue) drain() {
	for slow := false; q.goesOn(slow); {
		var send func([]*call)
		q.within(connectPatience, func() { send = q.owner.connect(q) })
		slow = send != nil && !q.within(patience, func() { send(q.next()) })
	}
}

// within does a sender's step, and reports whether it was done without stalling.
func (q *queue) within(patience time.Duration, step func()) bool {
	stall := func(by int) {
		q.owner.mu.Lock()
		defer q.owner.mu.Unlock()
		q.stalled += by
		if q.dropAbandoned(); by > 0 && q.senders > 0 {
			q.hire()
		}
	}
	timer := time.AfterFunc(patience, func() { stall(+1) })
	step()
	if timer.Stop() {
		return true
	}
	stall(-1)
	return false
}

// goesOn reports whether a sender is still wanted, and else retires it. On a slow
// link one always is while calls wait, since it has a connection that works.
func (q *queue) goesOn(slow bool) bool {
	q.owner.mu.Lock()
	defer q.owner.mu.Unlock()
	if q.dropAbandoned(); len(q.calls) > 0 && (slow || q.senders == 1 || q.senders-q.stalled <= q.wanted()) {
		return true
	}
	if q.senders--; q.senders == 0 {
		delete(q.owner.active, q.server)
	}
	return false
}

// newest returns the last of the calls that wait, or nil.
func (q *queue) newest() *call {
	q.owner.mu.Lock()
	defer q.owner.mu.Unlock()
	if len(q.calls) == 0 {
		return nil
	}
	return q.calls[len(q.calls)-1]
}

// failUpTo fails last and the calls before it, if they still wait.
func (q *queue) failUpTo(last *call, err error) {
	q.owner.mu.Lock()
	defer q.owner.mu.Unlock()
	count := slices.Index(q.calls, last) + 1
	for _, c := range q.calls[:count] {
		c.finish("", err)
	}
	q.calls = q.calls[count:]
}

// next takes the oldest calls that are still awaited, if there are any.
func (q *queue) next() []*call {
	q.owner.mu.Lock()
	defer q.owner.mu.Unlock()
	batch, seen := q.calls[:0], 0
	for ; seen < len(q.calls) && len(batch) < maxBatch; seen++ {
		if c := q.calls[seen]; c.ctx.Err() == nil {
			batch = append(batch, c)
		}
	}
	q.calls = q.calls[seen:]
	return batch
}

// progress tells the calls that wait that their server has just answered.
func (q *queue) progress() {
	q.owner.mu.Lock()
	defer q.owner.mu.Unlock()
	for _, c := range q.calls {
		weir.StoreProgress(c.ctx)
	}
}
