// Package breaker bounds the time spent on a store that may be failing.
package breaker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

const (
	// threshold failures in a row open the breaker; fewer may be one lost connection.
	threshold = 3
	// probeEvery is the pause between checks on a store that has failed.
	probeEvery = 250 * time.Millisecond
	// maxAbandoned bounds the goroutines left in a store that ignores its deadline.
	maxAbandoned = 4096
)

// ErrOpen is returned in place of a call that was not made.
var ErrOpen = errors.New("the store is failing, so it was not asked")

// A Call is one use of the store.
type Call func(context.Context) error

// A Breaker guards one store. An outage begins with a failed call and ends
// when a probe succeeds. Probes run in the background, so no request pays for one.
type Breaker struct {
	Timeout func() time.Duration
	Probe   Call
	Began   func(cause error)
	Ended   func(lasted time.Duration)

	open      atomic.Bool
	streak    atomic.Int64
	failures  atomic.Uint64
	abandoned atomic.Int64

	mu    sync.Mutex
	since time.Time // zero outside an outage
}

// Open reports whether calls are being turned away.
func (b *Breaker) Open() bool { return b.open.Load() }

// Failures returns the number of calls that have failed.
func (b *Breaker) Failures() uint64 { return b.failures.Load() }

// Do makes the call unless the breaker is open. The call keeps ctx's values
// but not its cancellation: a client that hangs up is still counted, and is no
// sign of an outage. After an error the call may still be running.
func (b *Breaker) Do(ctx context.Context, call Call) error {
	if b.Open() {
		return ErrOpen
	}
	err := b.run(context.WithoutCancel(ctx), call)
	if err != nil {
		b.Fail(err)
	} else if b.streak.Load() != 0 {
		b.streak.Store(0)
	}
	return err
}

// Fail records a failed call.
func (b *Breaker) Fail(cause error) {
	b.failures.Add(1)
	b.mu.Lock()
	began := b.since.IsZero()
	if began {
		b.since = time.Now()
	}
	if b.streak.Add(1) >= threshold {
		b.open.Store(true)
	}
	b.mu.Unlock()
	if began {
		b.Began(cause)
		b.scheduleProbe()
	}
}

// run waits for call no longer than the timeout.
func (b *Breaker) run(ctx context.Context, call Call) error {
	timeout := b.Timeout()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := b.await(ctx, call)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer from the store in %v: %w", timeout, err)
	}
	return err
}

// Await is Do for a call that may rightly be slow: only ctx bounds it, and its
// failure is no sign of an outage.
func (b *Breaker) Await(ctx context.Context, call Call) error {
	if b.Open() {
		return ErrOpen
	}
	return b.await(ctx, call)
}

// await returns when ctx is done, whether or not call heeds it.
func (b *Breaker) await(ctx context.Context, call Call) error {
	if b.abandoned.Load() >= maxAbandoned {
		return ErrOpen
	}
	var settled atomic.Bool // by the call's return or by ctx, whichever is first
	done := make(chan error, 1)
	go func() {
		done <- contain(ctx, call)
		if settled.Swap(true) {
			b.abandoned.Add(-1)
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	if settled.Swap(true) {
		return <-done
	}
	b.abandoned.Add(1)
	return ctx.Err()
}

// contain turns a panic into an error: on this goroutine no server would recover it.
func contain(ctx context.Context, call Call) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the store panicked: %v", p)
		}
	}()
	return call(ctx)
}

// scheduleProbe sets a timer that does not keep b alive.
func (b *Breaker) scheduleProbe() {
	breaker := weak.Make(b)
	time.AfterFunc(probeEvery, func() {
		if b := breaker.Value(); b != nil {
			b.probe()
		}
	})
}

func (b *Breaker) probe() {
	if b.run(context.Background(), b.Probe) != nil {
		b.scheduleProbe()
		return
	}
	b.mu.Lock()
	lasted := time.Since(b.since)
	b.since = time.Time{}
	b.streak.Store(0)
	b.open.Store(false)
	b.mu.Unlock()
	b.Ended(lasted)
}
