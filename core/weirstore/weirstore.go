// Package weirstore helps you keep quota in a database that Weir has no store for.
// All that the database must do is update one value atomically.
//
// Implement the two methods of [Values], which keeps bytes and knows nothing about
// rates. [New] turns that into a [weir.Store]:
//
//	limits := weir.NewRegistry(weir.WithStore(weirstore.New(values)))
//
// Weir does the arithmetic, so your store has every feature and gives the same
// answers as memory. You need no timeout, retry or fallback either: return the
// error, and the limiter handles the outage.
//
// Each value has a checksum. A damaged one is logged, and its client starts afresh. One that
// a later release wrote is left alone, and calls for its client fail with
// [weir.ErrClientState] until it is reset, expires or is deleted.
//
// Check the result with weirtest.TestStore. docs/extending.md shows a whole store,
// and docs/formats.md describes the bytes of a value.
package weirstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

// Values keeps one value for each key. It must be safe for concurrent use.
type Values interface {
	// Update calls change with the key's value, or nil if it has none, and with the
	// time by a clock that all replicas share, if there is one. Then it does what the
	// Write says, with no other Update of the key in between. It may call change
	// again, for a newer value, as long as only the last Write takes effect.
	// change neither alters the value nor keeps it.
	//
	// An error for which nothing was written should match [weir.ErrNotApplied].
	Update(ctx context.Context, key weir.StoreKey, change func(value []byte, now time.Time) Write) error
	// Clear deletes the values of all keys with the given Limiter.
	Clear(ctx context.Context, limiter string) error
}

// A Write is what to do with a key. The zero Write leaves it as it is.
type Write struct {
	// Delete says to remove the key, if it is there.
	Delete bool
	// Value, unless it is nil, replaces the key's. It shares no memory with the old one.
	Value []byte
	// Expires is when Value holds nothing any more, by the clock that change was
	// given. Delete it some time after that; until then it does no harm.
	Expires time.Time
}

// A Store is a [weir.Store] on [Values]. It is safe for concurrent use.
type Store struct {
	values Values
	settings
}

// An Option is a setting for [New].
type Option func(*settings)

type settings struct {
	logger *slog.Logger // nil for the default
}

// WithLogger sets where damaged values are reported. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.logger = logger }
}

// New returns a Store that keeps its state in values. It panics if values or an Option is nil.
func New(values Values, opts ...Option) *Store {
	if values == nil {
		panic("weirstore: New: the Values are nil")
	}
	s := &Store{values: values}
	for _, opt := range opts {
		if opt == nil {
			panic("weirstore: New: an Option is nil")
		}
		opt(&s.settings)
	}
	return s
}

// Clear implements [weir.Store].
func (s *Store) Clear(ctx context.Context, limiter string) error { return s.values.Clear(ctx, limiter) }

// Apply implements [weir.Store].
func (s *Store) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	var last struct {
		result driver.Result
		err    error // of reading the value
		called bool
	}
	err := s.values.Update(ctx, key, func(encoded []byte, now time.Time) Write {
		// Values may call this on a goroutine of its own, where a panic would end the program.
		defer func() {
			if cause := recover(); cause != nil {
				last.err = fmt.Errorf("%w: %v", errImpossible, cause)
			}
		}()
		var v value
		last.result, last.err, last.called = driver.Result{}, v.decode(encoded), true
		if errors.Is(last.err, errNewer) && op.Verb != driver.Reset {
			return Write{}
		}
		at, steppedBack := v.time(op.Now, now)
		state := v.state()
		if state.Apply(&op, at, &last.result) {
			return v.write(state, at, now, !op.Now.IsZero())
		}
		if steppedBack || last.err != nil {
			return v.write(v.state(), at, now, !op.Now.IsZero())
		}
		return Write{}
	})
	switch {
	case err != nil:
		return driver.Result{}, err
	case !last.called:
		return driver.Result{}, errors.New("weirstore: Update succeeded without calling change")
	case errors.Is(last.err, errNewer) && op.Verb != driver.Reset, errors.Is(last.err, errImpossible):
		return driver.Result{}, fmt.Errorf("weirstore: %w: %w", weir.ErrClientState, last.err)
	case errors.Is(last.err, errDamaged):
		s.log().Warn("weirstore: a value was damaged, so its client starts afresh", "limiter", key.Limiter)
	}
	return last.result, nil
}

func (s *Store) log() *slog.Logger {
	if s.logger == nil {
		return slog.Default()
	}
	return s.logger
}
