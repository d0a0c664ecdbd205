package weirsql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirstore"
)

// errAgain says that nothing was written, and that another try may succeed.
var errAgain = errors.New("another writer was in the way")

// An inDoubt is an error after which the write may have been committed. Any other
// error from a database means that it was not.
type inDoubt struct{ error }

func (e inDoubt) Unwrap() error { return e.error }

func notApplied(err error) error { return fmt.Errorf("%w: %w", weir.ErrNotApplied, err) }

// A call is one Update.
type call struct {
	ctx    context.Context
	change func(value []byte, now time.Time) weirstore.Write
	done   chan error // has room for the one answer

	// The queue's lock guards the rest.
	batch     *batch // nil while it waits
	claimed   bool   // its change is part of what its batch writes
	withdrawn bool   // its caller has stopped waiting
}

// A batch is the calls that share a transaction. Its fields belong to the goroutine
// that runs it, but for those that the queue's lock guards.
type batch struct {
	rows []*row // by id, which is the order that keeps locks from a deadlock
	// contended says that its rows have just lost to another writer.
	contended bool
	decided   bool
	// rivals says that the program or another process may be waiting for the database.
	rivals bool

	queue  *queue
	cancel context.CancelFunc
	// The queue's lock guards the rest.
	awaited  int // calls that are not withdrawn
	released bool
}

// A row is one client's part of a batch.
type row struct {
	id    id
	calls []*call // in order of arrival

	stored, next record // as it was read, and as the calls leave it
	lost         bool   // another writer got in between, so next was not written
}

// A record is a row's columns. The zero record holds nothing, like a missing row,
// and is due to be swept.
type record struct {
	value   []byte
	expires int64
}

func (r *row) changed() bool { return !bytes.Equal(r.stored.value, r.next.value) }

// find returns the row that has an id which was asked for.
func (b *batch) find(key []byte) *row {
	i, _ := slices.BinarySearchFunc(b.rows, key, func(r *row, key []byte) int { return bytes.Compare(r.id[:], key) })
	return b.rows[i]
}

// decide applies the calls that are still awaited to what was read, and returns the
// rows to write.
func (b *batch) decide(now time.Time) (changed []*row) {
	b.queue.claim(b)
	b.decided = true
	for _, r := range b.rows {
		r.next = r.stored
		for _, c := range r.calls {
			if write := c.change(r.next.value, now); write.Delete {
				r.next = record{}
			} else if write.Value != nil {
				r.next = record{write.Value, expiry(write.Expires)}
			}
		}
		if r.changed() {
			changed = append(changed, r)
		}
	}
	return changed
}

// outcome is the answer to the calls of r, given the batch's error.
func (b *batch) outcome(r *row, err error) error {
	switch {
	case r.lost && err == nil:
		return errAgain
	case err == nil || b.decided && !r.changed():
		return nil
	case errors.Is(err, errAgain) || errors.As(err, new(inDoubt)):
		return err
	}
	return notApplied(err)
}

// progress tells the callers that the database has answered one of the batch's steps.
func (b *batch) progress() {
	for _, r := range b.rows {
		for _, c := range r.calls {
			weir.StoreProgress(c.ctx)
		}
	}
}

// overdue reports whether some caller's time is up.
func (b *batch) overdue() bool {
	return slices.ContainsFunc(b.rows, func(r *row) bool {
		return slices.ContainsFunc(r.calls, func(c *call) bool { return c.ctx.Err() != nil })
	})
}
