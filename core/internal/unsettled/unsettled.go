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
	key              uint64
	holders, waiters int32
	next             Ticket        // changes with each refund
	calls            chan struct{} // each has one waiter ask again; nil until there is one
}

// A shard has few budgets, since keys are secret hashes: a search is quicker than a map.
type shard struct {
	sync.Mutex
	budgets []budget
}

var shards [1024]shard

// A Ticket is one request's claim on the budget of a key. It is odd, or else 0 for none,
// with which its methods do nothing.
type Ticket uint32

// lock returns the budget of key, which is valid until unlock.
func lock(key uint64) (*shard, *budget) {
	s := &shards[key%uint64(len(shards))]
	s.Lock()
	for i := range s.budgets {
		if s.budgets[i].key == key {
			return s, &s.budgets[i]
		}
	}
	s.budgets = append(s.budgets, budget{key: key, next: 1})
	return s, &s.budgets[len(s.budgets)-1]
}

func (s *shard) unlock(b *budget) {
	if last := len(s.budgets) - 1; b.holders == 0 && b.waiters == 0 {
		*b = s.budgets[last]
		s.budgets[last].calls, s.budgets = nil, s.budgets[:last]
	}
	s.Unlock()
}

// Enter is called before the charge is made, so that whoever it keeps out finds it here.
func Enter(key uint64) Ticket {
	s, b := lock(key)
	b.holders++
	t := b.next
	s.Unlock()
	return t
}

// Leave gives up t, once any refund has been made.
func (t *Ticket) Leave(key uint64, refunded bool) {
	if *t != 0 {
		*t = 0
		s, b := lock(key)
		b.leave(refunded)
		s.unlock(b)
	}
}

// leave calls a waiter if there is room, or no more hope of any. In that case the waiter
// is refused, and calls the next.
func (b *budget) leave(refunded bool) {
	if b.holders--; refunded {
		b.next += 2
	}
	if b.waiters > 0 && (refunded || b.holders == 0) {
		select {
		case b.calls <- struct{}{}:
		default:
		}
	}
}

// Await gives up t, whose charge was refused, and reports whether to ask again. It waits
// while others hold tickets. The calls for one request share a deadline, at first zero.
func (t Ticket) Await(ctx context.Context, key uint64, deadline *time.Time) (again bool) {
	if t == 0 {
		return false
	}
	if deadline.IsZero() {
		*deadline = time.Now().Add(maxWait)
	}
	left := time.Until(*deadline)
	s, b := lock(key)
	b.leave(false)
	if again = b.next != t; again || left <= 0 || b.holders == 0 || b.waiters == maxWaiters {
		s.unlock(b)
		return again && left > 0
	}
	if b.waiters++; b.calls == nil {
		b.calls = make(chan struct{}, maxWaiters)
	}
	calls := b.calls
	s.Unlock()
	select {
	case <-calls:
		again = true
	case <-time.After(left):
	case <-ctx.Done():
	}
	s, b = lock(key)
	b.waiters--
	s.unlock(b)
	return again
}
