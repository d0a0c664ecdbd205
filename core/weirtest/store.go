package weirtest

import (
	"context"
	"maps"
	"sync"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirstore"
)

// A Store is a [weir.Store] in this process, for testing replicas and outages
// without a server. Nothing in it expires, so it is not for production. The
// zero Store is empty and ready.
type Store struct {
	values values
}

// Fail makes every call return err, until Fail is called with nil. To act as a server
// that cannot be reached, pass [weir.ErrNotApplied]. After any other error a limiter
// cannot tell whether a charge arrived, and so sends it again only for a quota.
func (s *Store) Fail(err error) {
	s.values.mu.Lock()
	defer s.values.mu.Unlock()
	s.values.err = err
}

// Apply implements [weir.Store].
func (s *Store) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	return weirstore.New(&s.values).Apply(ctx, key, op)
}

// Clear implements [weir.Store].
func (s *Store) Clear(ctx context.Context, limiter string) error { return s.values.Clear(ctx, limiter) }

// values is [weirstore.Values] in a map.
type values struct {
	mu    sync.Mutex
	byKey map[weir.StoreKey][]byte
	err   error
}

func (v *values) Update(_ context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err != nil {
		return v.err
	}
	if v.byKey == nil {
		v.byKey = map[weir.StoreKey][]byte{}
	}
	if write := change(v.byKey[key], time.Now()); write.Delete {
		delete(v.byKey, key)
	} else if write.Value != nil {
		v.byKey[key] = write.Value
	}
	return nil
}

func (v *values) Clear(_ context.Context, limiter string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err == nil {
		maps.DeleteFunc(v.byKey, func(key weir.StoreKey, _ []byte) bool { return key.Limiter == limiter })
	}
	return v.err
}
