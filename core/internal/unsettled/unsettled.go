// Package unsettled knows of this process's charges that may yet be refunded, so that a
// request which they keep out can wait for them, and is not blocked for them.
package unsettled

import (
	"context"
	"sync"
	"time"
)

const (
	// maxWait is enough for several rounds of a slow password hash.
	maxWait = 2 * time.Second
	// maxWaiters bounds the requests that one budget keeps open.
	maxWaiters = 128
)

// A budget is kept only while it has holders or waiters.
type budget struct {
	holders, waiters int32
	refunds          uint32
	calls            chan struct{} // each has one waiter ask again; nil until there is one
}

type shard struct {
	sync.Mutex
	budgets map[uint64]budget
}

var shards [256]shard

// A Ticket is one request's claim on a budget. The zero Ticket is none, and its methods do nothing.
type Ticket struct {
	key     uint64
	refunds uint32 // the budget's, when it was issued
	held    bool
}

// lock returns the budget of key, with its shard locked until unlock.
func lock(key uint64) (*shard, budget) {
	s := &shards[key%uint64(len(shards))]
	if s.Lock(); s.budgets == nil {
		s.budgets = map[uint64]budget{}
	}
	return s, s.budgets[key]
}

func (s *shard) unlock(key uint64, b budget) {
	if b.holders == 0 && b.waiters == 0 {
		delete(s.budgets, key)
	} else {
		s.budgets[key] = b
	}
	s.Unlock()
}

// Enter is called before the charge is made, so that whoever it keeps out finds it here.
func Enter(key uint64) Ticket {
	s, b := lock(key)
	b.holders++
	s.unlock(key, b)
	return Ticket{key, b.refunds, true}
}

// Leave gives up t, once any refund has been made.
func (t *Ticket) Leave(refunded bool) {
	if t.held {
		s, b := lock(t.key)
		s.unlock(t.key, t.leave(b, refunded))
	}
}

// leave calls a waiter if there is room, or no more hope of any. In that case the waiter
// is refused, and calls the next.
func (t *Ticket) leave(b budget, refunded bool) budget {
	t.held = false
	if b.holders--; refunded {
		b.refunds++
	}
	if b.waiters > 0 && (refunded || b.holders == 0) {
		select {
		case b.calls <- struct{}{}:
		default:
		}
	}
	return b
}

// Await gives up t, whose charge was refused, and reports whether to ask again. It waits
// while others hold tickets. The calls for one request share a deadline, at first zero.
func (t *Ticket) Await(ctx context.Context, deadline *time.Time) (again bool) {
	if !t.held {
		return false
	}
	if deadline.IsZero() {
		*deadline = time.Now().Add(maxWait)
	}
	s, b := lock(t.key)
	b, left := t.leave(b, false), time.Until(*deadline)
	if again = b.refunds != t.refunds; again || left <= 0 || b.holders == 0 || b.waiters == maxWaiters {
		s.unlock(t.key, b)
		return again && left > 0
	}
	if b.waiters++; b.calls == nil {
		b.calls = make(chan struct{}, maxWaiters)
	}
	s.unlock(t.key, b)
	select {
	case <-b.calls:
		again = true
	case <-time.After(left):
	case <-ctx.Done():
	}
	s, b = lock(t.key)
	b.waiters--
	s.unlock(t.key, b)
	return again
}
