package breaker

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// maxAbandoned bounds the goroutines left in a store that ignores its context.
	maxAbandoned = 4096
	// A timeout is waited out in steps, and after each the wait checks whether
	// this process has been getting the processor.
	steps = 4
	// A wait that wakes no later than jitter is not short of the processor.
	jitter = 2 * time.Millisecond
	// Up to maxStarved timeouts without the processor do not count, and no wait
	// lasts more than maxTimeouts however often the store makes progress.
	maxStarved, maxTimeouts = 10, 30
	// maxTimeout keeps the multiples of a timeout from overflowing.
	maxTimeout = time.Duration(math.MaxInt64 / (2 * maxTimeouts))
	// lastWord is how long a store that was cut off has to say how far it got.
	lastWord = 10 * time.Millisecond
)

// A wait is the context of one call. It has the values of the caller's context
// but not its cancellation: a client that hangs up is still counted, and is no
// sign of an outage. Its deadline is the first end of the timeout; it is done only
// at the last.
type wait struct {
	context.Context
	deadline time.Time
	progress atomic.Bool
	settled  atomic.Bool // by the call's return or by its caller's, whichever is first
	result   chan error
}

type waitKey struct{}

func (w *wait) Deadline() (time.Time, bool) { return w.deadline, true }

func (w *wait) Err() error {
	if w.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func (w *wait) Value(key any) any {
	if key == (waitKey{}) {
		return w
	}
	return w.Context.Value(key)
}

// Progress starts the timeout of the call that was given ctx again.
func Progress(ctx context.Context) {
	if w, ok := ctx.Value(waitKey{}).(*wait); ok {
		w.progress.Store(true)
	}
}

// Run makes the call, and waits for it no longer than the timeout, whether or
// not it heeds its context. After an error the call may still be running.
func (p *Panel) Run(ctx context.Context, timeout time.Duration, call Call) (err error) {
	if p.abandoned.Load() >= maxAbandoned {
		return ErrOpen
	}
	timeout = min(timeout, maxTimeout)
	start := time.Now()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	w := &wait{Context: ctx, deadline: start.Add(timeout), result: make(chan error, 1)}
	go p.perform(w, w, call)

	left, step := timeout, timeout/steps
	timer := time.NewTimer(step)
	defer timer.Stop()
	for heard, stepped := start, start; ; timer.Reset(step) {
		select {
		case err = <-w.result:
			return err
		case <-timer.C:
		}
		// A timer's goroutine jumps the queue for the processor. This goes to its
		// end, where the goroutine that would read the answer stands too.
		runtime.Gosched()
		now := time.Now()
		if late := now.Sub(stepped) - step; late > jitter {
			left -= max(0, step-late)
		} else {
			left -= step + late
		}
		if stepped = now; w.progress.Swap(false) {
			left, heard = timeout, now
		}
		if left <= 0 || now.Sub(heard) > (1+maxStarved)*timeout || now.Sub(start) > maxTimeouts*timeout {
			break
		}
		step = min(left, timeout/steps)
	}

	cancel()
	timer.Reset(min(lastWord, timeout/steps))
	select {
	case err = <-w.result:
	case <-timer.C:
		err = p.abandon(w, context.DeadlineExceeded)
	}
	if err != nil {
		err = fmt.Errorf("no answer from the store in %v: %w", timeout, err)
	}
	return err
}

// Await is Run for a call that may rightly be slow: only ctx bounds it.
func (p *Panel) Await(ctx context.Context, call Call) error {
	if p.abandoned.Load() >= maxAbandoned {
		return ErrOpen
	}
	w := &wait{result: make(chan error, 1)}
	go p.perform(ctx, w, call)
	select {
	case err := <-w.result:
		return err
	case <-ctx.Done():
		return p.abandon(w, ctx.Err())
	}
}

// perform turns a panic into an error: on this goroutine no server would recover it.
func (p *Panel) perform(ctx context.Context, w *wait, call Call) {
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the store panicked: %v", cause)
		}
		if w.result <- err; w.settled.Swap(true) {
			p.abandoned.Add(-1)
		}
	}()
	growStack(0)
	err = call(ctx)
}

// growStack grows a new goroutine's stack once, while there is little on it to move.
// A store's call would do so twice, at a fifth of this process's cost for a decision.
//
//go:noinline
func growStack(i int) byte {
	var room [5 << 10]byte
	room[i] = 1
	return room[len(room)-1-i]
}

// abandon returns err, or the call's own result if it has just come.
func (p *Panel) abandon(w *wait, err error) error {
	if w.settled.Swap(true) {
		return <-w.result
	}
	p.abandoned.Add(1)
	return err
}
