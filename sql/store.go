package weirsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirstore"
)

// A Store keeps quota in one table. Give it to [weir.WithStore]; one Store serves
// any number of limiters, which call its methods. It is safe for concurrent use.
//
// It removes expired rows by itself. While idle it holds no connection and runs no
// goroutine, so it needs no Close.
type Store struct{ store *weirstore.Store }

// Apply implements [weir.Store].
func (s *Store) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	return s.store.Apply(ctx, key, op)
}

// Clear implements [weir.Store].
func (s *Store) Clear(ctx context.Context, limiter string) error { return s.store.Clear(ctx, limiter) }

// DefaultTimeout implements [weir.TimedStore]. It is one second, since a commit
// waits for the disk and for other writers.
func (*Store) DefaultTimeout() time.Duration { return time.Second }

// An Option is a setting for [Open].
type Option func(*settings)

type settings struct {
	table  string
	logger *slog.Logger // nil for the default
}

// WithTable names the table, which is "weir_quotas" by default. Stores share a
// budget only if they use the same table.
//
// The name may be any text of up to 55 bytes. It is quoted as one identifier, so a
// dot in it does not name a schema: in PostgreSQL, choose that with search_path.
func WithTable(name string) Option {
	return func(s *settings) { s.table = name }
}

// WithLogger sets where the store reports a damaged row, or that it could not
// remove expired ones. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.logger = logger }
}

// Open returns a Store that uses db, which stays the caller's to close. It makes
// the table if it is missing, and several processes may do so at once. It returns
// an error if the table has another shape than [Schema] gives, or if db may not
// read and write it.
//
// ctx bounds only Open, which waits for as long as the database is locked.
func Open(ctx context.Context, db *sql.DB, dialect Dialect, opts ...Option) (*Store, error) {
	set := settings{table: defaultTable}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("weirsql: Open: an Option is nil")
		}
		opt(&set)
	}
	if db == nil {
		return nil, errors.New("weirsql: Open: the database is nil")
	}
	t, err := newTable(db, dialect, set.table)
	if err != nil {
		return nil, fmt.Errorf("weirsql: Open: %w", err)
	}
	if err := t.prepare(ctx); err != nil {
		return nil, fmt.Errorf("weirsql: Open: %v table %q: %w", dialect, set.table, err)
	}
	v := &values{table: t, queue: newQueue(t.update), sweeper: &sweeper{table: t, logger: set.logger}}
	return &Store{weirstore.New(v, weirstore.WithLogger(set.logger))}, nil
}

// values is [weirstore.Values] in a table.
type values struct {
	table   *table
	queue   *queue
	sweeper *sweeper
}

func (v *values) Update(ctx context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	if err := v.queue.do(ctx, idOf(key), change); err != nil {
		return fmt.Errorf("weirsql: %w", err)
	}
	v.sweeper.start()
	return nil
}

func (v *values) Clear(ctx context.Context, limiter string) error {
	if err := v.table.clear(ctx, limiter); err != nil {
		return fmt.Errorf("weirsql: %w", err)
	}
	return nil
}
