// Package refused remembers which clients a shared store has turned away, so
// that a flood from them costs the store nothing and an outage frees nobody.
package refused

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

const (
	// A cache holds at most sets*ways = 65,536 clients, in about 12 MB.
	sets = 8192
	ways = 8

	// trustFor is how long a refusal is repeated without asking again, and so
	// how late a reset or refund on another replica takes effect.
	trustFor = 500 * time.Millisecond
)

// A Cache is safe for concurrent use. The zero Cache is empty.
type Cache struct {
	table atomic.Pointer[[sets][ways]atomic.Pointer[note]] // made on first use
	// versions count the changes to groups of keys, so that an answer which was
	// on its way during a reset is not remembered after it.
	versions [256]atomic.Uint32
}

// A note is what is known of one client. It never changes once stored.
type note struct {
	key     uint64
	answers [2]*answer // newest first; two, since routes may differ in cost
	spent   spent
}

// An answer is the store's reply to a query that charged nothing.
type answer struct {
	query  quota.Query
	result quota.Result
	asked  time.Time // in real time
}

func (a *answer) end() int64 { return a.result.At + a.result.Wait }

// matches leaves out Peek: a refusal is the same with it or without.
func (a *answer) matches(q *quota.Query) bool {
	return a != nil && &a.query.Rules[0] == &q.Rules[0] && a.query.Cost == q.Cost && a.query.BlockFor == q.BlockFor
}

// spent says that a client has nothing left, at any cost, until a time. It holds
// for rates no larger than the one it was learned under; in a block, for all.
type spent struct {
	until    int64
	capacity int64
}

func capacity(q *quota.Query) int64 {
	least := int64(math.MaxInt64)
	for i := range q.Rules {
		least = min(least, q.Rules[i].Capacity)
	}
	return least
}

func (n *note) end() int64 {
	if n.answers[0] == nil {
		return n.spent.until
	}
	return max(n.spent.until, n.answers[0].end())
}

// A Ticket is taken before the store is asked, and handed in with its answer.
type Ticket struct {
	version uint32
	asked   time.Time
}

// Ticket returns a Ticket for a question about key.
func (c *Cache) Ticket(key uint64) Ticket {
	return Ticket{c.version(key).Load(), time.Now()}
}

// Learn notes the store's answer to q, which arrived at now.
func (c *Cache) Learn(key uint64, t Ticket, q *quota.Query, now int64, res quota.Result) {
	charged := res.Wait == 0 && !q.Peek
	if charged && res.Left > 0 {
		c.drop(key)
		return
	}
	n, old := &note{key: key}, c.get(key)
	if res.Left == 0 {
		n.spent = spent{now + res.Reset, capacity(q)}
		if !charged && q.Cost == 1 {
			n.spent.until = now + res.Wait
		}
		if !charged && q.BlockFor > 0 {
			n.spent.capacity = math.MaxInt64
		}
		if !charged && old != nil && old.spent.until >= n.spent.until {
			n.spent = old.spent
		}
	}
	if !charged {
		res.At = now
		n.answers[0] = &answer{*q, res, t.asked}
		// Only another cost is kept: other rules or a new block may outdate an answer.
		for i := 0; old != nil && i < len(old.answers) && n.answers[1] == nil; i++ {
			if a := old.answers[i]; a != nil && !a.matches(q) && &a.query.Rules[0] == &q.Rules[0] && q.BlockFor == a.query.BlockFor {
				n.answers[1] = a
			}
		}
	}
	c.put(n)
	if c.version(key).Load() != t.version {
		c.drop(key)
	}
}

// LearnBlock notes a block that the store has accepted.
func (c *Cache) LearnBlock(key uint64, now, span int64) {
	c.version(key).Add(1)
	n := &note{key: key, spent: spent{now + span, math.MaxInt64}}
	if old := c.get(key); old != nil {
		n.spent.until = max(n.spent.until, old.spent.until)
	}
	c.put(n)
}

// Repeat fills res if the store has just answered this query without a charge,
// and only another replica can have changed that. A peek's answer serves only peeks.
func (c *Cache) Repeat(key uint64, q *quota.Query, now int64, res *quota.Result) bool {
	n := c.get(key)
	if n == nil {
		return false
	}
	for _, a := range n.answers {
		if !a.matches(q) || a.query.Peek && !q.Peek {
			continue
		}
		stands := int64(trustFor)
		if a.result.Wait > 0 {
			stands = min(stands, a.result.Reset, a.result.Wait)
		}
		if now-a.result.At < stands && time.Since(a.asked) < trustFor {
			a.replay(now, res)
			return true
		}
	}
	return false
}

func (a *answer) replay(now int64, res *quota.Result) {
	now = max(now, a.result.At) // another goroutine may have learned it since
	res.Rule, res.At, res.Verdict = a.result.Rule, now, quota.Verdict{Left: a.result.Left, Wait: max(0, a.end()-now)}
}

// Recall fills res if, when last heard of, the client could not pass q yet.
func (c *Cache) Recall(key uint64, q *quota.Query, now int64, res *quota.Result) bool {
	n := c.get(key)
	if n == nil {
		return false
	}
	for _, a := range n.answers {
		if a.matches(q) && max(now, a.result.At) < a.end() {
			a.replay(now, res)
			return true
		}
	}
	if now >= n.spent.until || capacity(q) > n.spent.capacity {
		return false
	}
	res.Rule, res.At, res.Verdict = 0, now, quota.Verdict{Wait: n.spent.until - now}
	return true
}

// Forget drops what is known of key, whose quota has changed.
func (c *Cache) Forget(key uint64) {
	c.version(key).Add(1)
	c.drop(key)
}

// Clear forgets every key.
func (c *Cache) Clear() {
	for i := range c.versions {
		c.versions[i].Add(1)
	}
	c.table.Store(nil)
}

func (c *Cache) version(key uint64) *atomic.Uint32 { return &c.versions[key>>56] }

func (c *Cache) set(key uint64) []atomic.Pointer[note] {
	if table := c.table.Load(); table != nil {
		return table[key%sets][:]
	}
	return nil
}

func (c *Cache) get(key uint64) *note {
	set := c.set(key)
	for i := range set {
		if n := set[i].Load(); n != nil && n.key == key {
			return n
		}
	}
	return nil
}

func (c *Cache) drop(key uint64) {
	set := c.set(key)
	for i := range set {
		if n := set[i].Load(); n != nil && n.key == key {
			set[i].CompareAndSwap(n, nil)
		}
	}
}

// put replaces the key's own note, else the one in its set that ends first.
func (c *Cache) put(n *note) {
	set := c.set(n.key)
	for ; set == nil; set = c.set(n.key) {
		c.table.CompareAndSwap(nil, new([sets][ways]atomic.Pointer[note]))
	}
	way, soonest := 0, int64(math.MaxInt64)
	for i := range set {
		var end int64
		if old := set[i].Load(); old != nil {
			if old.key == n.key {
				way = i
				break
			}
			end = old.end()
		}
		if end < soonest {
			way, soonest = i, end
		}
	}
	set[way].Store(n)
}
