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
	// A cache holds at most sets*ways = 65,536 clients, in about 8 MB.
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

// A note says that a client is refused until result.At + result.Wait.
type note struct {
	key      uint64
	rule     *quota.Rule // the first of the rules it holds for; nil for all
	cost     int64
	blockFor int64
	result   quota.Result
	asked    time.Time // in real time; zero if the note is only for an outage
}

func (n *note) end() int64 { return n.result.At + n.result.Wait }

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
	if res.Wait == 0 && (q.Peek || res.Left > 0) {
		c.drop(key)
		return
	}
	n := &note{key: key, rule: &q.Rules[0], cost: q.Cost, blockFor: q.BlockFor, result: res}
	n.result.At = now
	if res.Wait == 0 {
		n.cost, n.result.Wait = 1, res.Reset // allowed, with nothing left
	} else if !q.Peek {
		n.asked = t.asked
	}
	c.put(n)
	if c.version(key).Load() != t.version {
		c.drop(key)
	}
}

// LearnBlock notes a block that the store has accepted.
func (c *Cache) LearnBlock(key uint64, now, span int64) {
	c.version(key).Add(1)
	if old := c.get(key); old != nil {
		span = max(span, old.end()-now)
	}
	c.put(&note{key: key, result: quota.Result{At: now, Verdict: quota.Verdict{Wait: span}}})
}

// Repeat fills res if the store recently refused this very query, and its
// answer cannot have changed except through another replica.
func (c *Cache) Repeat(key uint64, q *quota.Query, now int64, res *quota.Result) bool {
	n := c.get(key)
	if n == nil || n.asked.IsZero() || n.rule != &q.Rules[0] || n.cost != q.Cost || n.blockFor != q.BlockFor {
		return false
	}
	if now-n.result.At >= min(n.result.Reset, int64(trustFor)) || time.Since(n.asked) >= trustFor {
		return false
	}
	return n.answer(now, res)
}

// Recall fills res if, when last heard of, the client could not pass q yet.
func (c *Cache) Recall(key uint64, q *quota.Query, now int64, res *quota.Result) bool {
	n := c.get(key)
	if n == nil || n.cost > q.Cost || n.rule != nil && n.rule != &q.Rules[0] {
		return false
	}
	return n.answer(now, res)
}

func (n *note) answer(now int64, res *quota.Result) bool {
	now = max(now, n.result.At) // another goroutine may have made the note since
	if now >= n.end() {
		return false
	}
	res.Rule, res.At, res.Verdict = n.result.Rule, now, quota.Verdict{Left: n.result.Left, Wait: n.end() - now}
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
