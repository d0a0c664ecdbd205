package weiradmin

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// patience is how long a page waits for a refresh.
	patience = 300 * time.Millisecond
	// A job on more than fewCustomers rests between runs, so that no page can keep it busy.
	fewCustomers = 1000
	rest         = time.Minute
)

// A refresher runs a job in the background when a page wants its results, one run at a
// time. Nothing runs while nobody looks. Its zero value is ready.
type refresher struct {
	mu      sync.Mutex
	running chan struct{} // closed when the run ends; nil if there is none
	due     time.Time
	err     error // of the last run
}

// start runs job if it is due, and returns a channel that is closed once none is running.
// The job returns how many customers it has dealt with.
func (f *refresher) start(now func() time.Time, job func() (int, error)) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running != nil {
		return f.running
	}
	ended := make(chan struct{})
	if now().Before(f.due) {
		close(ended)
		return ended
	}
	f.running = ended
	go func() {
		defer close(ended)
		customers, err := survive(job)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.running, f.err = nil, err; customers > fewCustomers {
			f.due = now().Add(rest)
		}
	}()
	return ended
}

// survive does for a job what net/http does for a handler: it calls the program's functions.
func survive(job func() (int, error)) (customers int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return job()
}

func (f *refresher) state() (running bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.running != nil, f.err
}

func await(ctx context.Context, ended <-chan struct{}, longest time.Duration) {
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(longest):
	}
}
