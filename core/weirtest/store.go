package weirtest

import (
	"context"
	"maps"
	"sync"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/internal/quota"
)

// A Store is a [weir.Store] in this process, for testing replicas and outages
// without a server. It never frees anything, so it is not for production. The
// zero Store is empty and ready.
type Store struct {
	mu      sync.Mutex
	clients map[weir.StoreKey]*storedClient
	err     error
}

type storedClient struct {
	state quota.State
	now   int64 // the latest time seen
}

// Fail makes every call return err, until Fail is called with nil.
func (s *Store) Fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// Take implements [weir.Store].
func (s *Store) Take(_ context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	q := quota.Query{Rules: prepare(args.Rules), Cost: int64(args.Cost), BlockFor: int64(args.BlockFor), Peek: args.Peek}
	var res quota.Result
	err := s.update(args.Key, args.Now, func(c *storedClient) { c.state.Take(&q, c.now, &res) })
	return weir.StoreResult{
		RetryAfter: time.Duration(res.Wait), Rule: res.Rule, Remaining: int(res.Left),
		NextChange: time.Duration(res.Reset), At: time.Unix(0, res.At), Backlog: time.Duration(res.Backlog),
	}, err
}

// Refund implements [weir.Store].
func (s *Store) Refund(_ context.Context, args weir.StoreRefund) error {
	hit := quota.Hit{Rules: prepare(args.Rules), Cost: int64(args.Cost), At: args.At.UnixNano(), Backlog: int64(args.Backlog)}
	return s.update(args.Key, args.Now, func(c *storedClient) { c.state.Refund(hit, c.now) })
}

// Block implements [weir.Store].
func (s *Store) Block(_ context.Context, args weir.StoreBlock) error {
	return s.update(args.Key, args.Now, func(c *storedClient) { c.state.Block(c.now, int64(args.For)) })
}

// Reset implements [weir.Store].
func (s *Store) Reset(_ context.Context, args weir.StoreReset) error {
	return s.update(args.Key, time.Time{}, func(*storedClient) { delete(s.clients, args.Key) })
}

// Clear implements [weir.Store].
func (s *Store) Clear(_ context.Context, args weir.StoreClear) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		maps.DeleteFunc(s.clients, func(key weir.StoreKey, _ *storedClient) bool { return key.Limiter == args.Limiter })
	}
	return s.err
}

func (s *Store) update(key weir.StoreKey, now time.Time, change func(*storedClient)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	if s.clients == nil {
		s.clients = map[weir.StoreKey]*storedClient{}
	}
	c := s.clients[key]
	if c == nil {
		c = new(storedClient)
		s.clients[key] = c
	}
	if now.IsZero() {
		now = time.Now()
	}
	c.now = max(c.now, now.UnixNano())
	change(c)
	return nil
}

func prepare(stored []weir.StoreRule) []quota.Rule {
	rules := make([]quota.Rule, len(stored))
	for i, r := range stored {
		rules[i] = quota.Rule{Limit: int64(r.Limit), Per: int64(r.Per), Burst: int64(r.Burst)}
	}
	quota.Prepare(rules)
	return rules
}
