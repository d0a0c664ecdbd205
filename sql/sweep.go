package weirsql

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"
	"weak"

	weir "github.com/weir/weir/core"
)

const (
	// deleteStep rows are deleted in one transaction, which decisions may have to
	// wait for. That takes tens of milliseconds.
	deleteStep = 500
	// The first sweep comes soon after the first call, so that short-lived programs
	// sweep too. Later ones come as often as rows can expire.
	firstSweep, sweepEvery = time.Second, time.Minute
	// sweepTimeout gives up a step that the database does not answer.
	sweepTimeout = 30 * time.Second
)

// A sweeper deletes expired rows in the background. A call that succeeds starts it,
// and it goes on until a step fails, as one does once the database is closed. Its
// timer does not keep it alive.
type sweeper struct {
	table  *table
	logger *slog.Logger // nil for the default

	started atomic.Bool
	// The rest belongs to whoever set started.
	failures int   // steps that have failed in a row
	failure  error // of the last
}

// start logs only when two steps have failed, each after a call that succeeded. One
// failure may be an outage, which the limiter logs, or a database that was closed.
func (s *sweeper) start() {
	if s.started.Load() || s.started.Swap(true) {
		return
	}
	if s.failures < 2 {
		s.schedule(firstSweep)
		return
	}
	failure := s.failure
	s.schedule(sweepEvery)
	cmp.Or(s.logger, slog.Default()).Warn("weirsql: expired rows could not be removed, and will be tried again", "error", failure)
}

func (s *sweeper) schedule(pause time.Duration) {
	held := weak.Make(s)
	time.AfterFunc(pause, func() {
		if s := held.Value(); s != nil {
			s.step()
		}
	})
}

func (s *sweeper) step() {
	ctx, cancel := context.WithTimeout(context.Background(), sweepTimeout)
	defer cancel()
	start := time.Now()
	deleted, err := s.table.deleteExpired(ctx)
	if err != nil {
		s.failures, s.failure = s.failures+1, err
		s.started.Store(false)
		return
	}
	s.failures, s.failure = 0, nil
	if deleted == deleteStep {
		s.schedule(time.Since(start)) // which leaves others half of the database's time
	} else {
		s.schedule(sweepEvery)
	}
}

func (t *table) deleteExpired(ctx context.Context) (deleted int64, err error) {
	err = t.transact(ctx, func(ctx context.Context, conn session) error {
		now, err := t.now(ctx, conn)
		if err != nil {
			return err
		}
		result, err := conn.ExecContext(ctx, t.names.Replace(t.sweep), now.Unix(), deleteStep)
		if err == nil {
			deleted, err = result.RowsAffected()
		}
		return err
	})
	return deleted, err
}

// clear deletes a limiter's rows a step at a time, so a client first seen meanwhile may stay.
func (t *table) clear(ctx context.Context, limiter string) error {
	first := idOf(weir.StoreKey{Limiter: limiter})
	last := idOf(weir.StoreKey{Limiter: limiter, Client: [16]byte(bytes.Repeat([]byte{0xff}, 16))})
	for from := first[:]; ; {
		var deleted [][]byte
		start := time.Now()
		err := t.transact(ctx, func(ctx context.Context, conn session) error {
			var key []byte
			deleted = nil
			return eachRow(ctx, conn, t.names.Replace(t.clearRange), []any{from, last[:], deleteStep}, []any{&key},
				func() { deleted = append(deleted, key) })
		})
		if err != nil || len(deleted) < deleteStep {
			return err
		}
		from = slices.MaxFunc(deleted, bytes.Compare)
		if err := sleep(ctx, time.Since(start)); err != nil {
			return err
		}
	}
}
