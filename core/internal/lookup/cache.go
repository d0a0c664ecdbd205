// Package lookup remembers what a program's database says of each client, so that
// a request seldom waits for it and never fails with it.
//
// cache.go answers and fetches. keep.go bounds what is remembered.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weir/weir/core/internal/clock"
)

const (
	// Patience is how long a request waits for a client of whom nothing is known.
	Patience = time.Second
	// retryAfter is the pause after a failed fetch, unless the time to live is shorter.
	retryAfter = time.Second
	// maxFetchTime frees a client, and a turn, from a fetch that hangs.
	maxFetchTime = 30 * time.Second
	// maxFetches first fetches run at once, and as many refreshes beside them, which
	// made-up ids therefore cannot hold up.
	maxFetches = 256
)

// ErrSlow is returned for a client whose first fetch has not ended in time.
var ErrSlow = errors.New("the rate lookup has not answered within a second")

// A Fetch returns what is known of an id, or nil if that is nothing special.
type Fetch[T any] func(ctx context.Context, id string) (*T, error)

// A Cache is safe for concurrent use. It has one fetch at a time for each id.
type Cache[T any] struct {
	fetch Fetch[T]
	ttl   int64
	clock *clock.Clock
	seed  maphash.Seed

	entries           *xsync.MapOf[uint64, *entry[T]]
	firsts, refreshes chan struct{} // a token for each fetch that is running
	keeper            keeper[T]
}

// An entry is one id, which it does not hold: that may be a secret, or very long.
type entry[T any] struct {
	hash   uint64
	answer atomic.Pointer[answer[T]] // nil until a fetch has succeeded
	reused atomic.Bool               // asked for again since it was first fetched

	mu      sync.Mutex
	running chan struct{} // closed when the fetch ends; nil if there is none
	began   time.Time     // of the latest fetch
	dropped bool          // that fetch is from before a Forget
	failure error         // of the latest fetch
	retry   int64         // after a failure, when to fetch again
}

type answer[T any] struct {
	value *T
	stale int64 // from when
}

// New returns an empty Cache whose answers go stale after ttl by the clock. Values
// for which genuine is false, as it is for those of made-up ids, give way to the others.
func New[T any](fetch Fetch[T], genuine func(*T) bool, ttl time.Duration, c *clock.Clock) *Cache[T] {
	return &Cache[T]{
		fetch: fetch, ttl: int64(ttl), clock: c, seed: maphash.MakeSeed(), entries: xsync.NewMapOf[uint64, *entry[T]](),
		firsts: make(chan struct{}, maxFetches), refreshes: make(chan struct{}, maxFetches),
		keeper: keeper[T]{genuine: genuine, maxRecent: maxRecent, maxKept: maxKept},
	}
}

// Get returns the value for id, even a stale one. With none, or one that is twice its time
// to live, it waits for another until deadline, which it first sets if it is zero.
func (c *Cache[T]) Get(ctx context.Context, id string, deadline *time.Time) (*T, error) {
	hash := maphash.String(c.seed, id)
	e, known := c.entries.Load(hash)
	if !known {
		if e, known = c.entries.LoadOrStore(hash, &entry[T]{hash: hash}); !known {
			c.keeper.add(e, c.entries)
		}
	}
	a := e.answer.Load()
	if a == nil {
		return c.await(ctx, e, id, nil, deadline)
	}
	if !e.reused.Load() {
		e.reused.Store(true)
	}
	switch now := c.clock.Now().Now; {
	case now-a.stale >= c.ttl && !e.hasJustFailed(now-c.ttl):
		if value, err := c.await(ctx, e, id, a, deadline); err == nil {
			return value, nil
		}
	case now >= a.stale:
		select {
		case c.refreshes <- struct{}{}:
			c.start(ctx, e, id, c.refreshes)
		default:
		}
	}
	return a.value, nil
}

func (e *entry[T]) hasJustFailed(since int64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.failure != nil && e.retry > since
}

// await returns the next answer after old, which may be nil.
func (c *Cache[T]) await(ctx context.Context, e *entry[T], id string, old *answer[T], deadline *time.Time) (*T, error) {
	if deadline.IsZero() {
		*deadline = time.Now().Add(Patience)
	}
	timer := time.NewTimer(time.Until(*deadline))
	defer timer.Stop()
	for {
		now := c.clock.Now().Now
		e.mu.Lock()
		a, running, err := e.answer.Load(), e.running, e.resting(now)
		if running != nil && time.Since(e.began) >= Patience {
			err = ErrSlow // and others have waited for it long enough
		}
		e.mu.Unlock()
		if a != nil && a != old {
			return a.value, nil
		}
		if err != nil {
			return nil, err
		}
		turn := c.firsts
		if running != nil {
			turn = nil
		} else if old != nil {
			turn = c.refreshes
		}
		select {
		case turn <- struct{}{}:
			c.start(ctx, e, id, turn)
		case <-running:
		case <-timer.C:
			return nil, ErrSlow
		}
	}
}

// resting returns the latest fetch's failure, until it is time for another. A given
// clock may stand still, so real time ends the rest too.
func (e *entry[T]) resting(now int64) error {
	if e.running == nil && now < e.retry && time.Since(e.began) < maxFetchTime {
		return e.failure
	}
	return nil
}

// start fetches id in the background, unless there is no need. The caller has put
// a token in turns, which start takes out when it is done.
func (c *Cache[T]) start(ctx context.Context, e *entry[T], id string, turns chan struct{}) {
	now := c.clock.Now().Now
	e.mu.Lock()
	defer e.mu.Unlock()
	if a := e.answer.Load(); e.running != nil || e.resting(now) != nil || a != nil && now < a.stale {
		<-turns
		return
	}
	e.running, e.began, e.dropped = make(chan struct{}), time.Now(), false
	ctx, id = context.WithoutCancel(ctx), strings.Clone(id)
	go func() {
		value, err := c.run(ctx, id)
		<-turns
		c.finish(e, value, err)
	}()
}

func (c *Cache[T]) run(ctx context.Context, id string) (value *T, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxFetchTime)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the rate lookup panicked: %v", cause)
		}
		err = withoutID(err, id)
	}()
	return c.fetch(ctx, id)
}

// withoutID replaces an error that quotes id, since a failure is both remembered and
// shown to observers. A short id is no secret, and would match by chance.
func withoutID(err error, id string) error {
	const shortestSecret = 8
	if err == nil || len(id) < shortestSecret {
		return err
	}
	if text := fmt.Sprint(err); strings.Contains(text, id) { // unlike Error, it cannot panic
		return errors.New(strings.ReplaceAll(text, id, "…"))
	}
	return err
}

func (c *Cache[T]) finish(e *entry[T], value *T, err error) {
	now := c.clock.Now().Now
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.dropped:
	case err != nil:
		e.failure, e.retry = err, now+min(c.ttl, int64(retryAfter))
	default:
		e.failure = nil
		e.answer.Store(&answer[T]{value, now + c.ttl})
	}
	close(e.running)
	e.running = nil
}

// Forget drops what is known of id, and what a fetch that is running will say.
func (c *Cache[T]) Forget(id string) {
	if e, known := c.entries.Load(maphash.String(c.seed, id)); known {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.answer.Store(nil)
		e.dropped, e.failure = true, nil
	}
}
