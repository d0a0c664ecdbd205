package weirredis

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
)

// neverDialed is no name: NewClient would look one up, and the resolver cannot serve
// two synctest bubbles.
const neverDialed = "127.0.0.1:0"

// heldQueues answers no batch until release is called.
type heldQueues struct {
	queues
	release func()

	sentMu sync.Mutex
	sent   []int // the size of each batch
}

func newHeldQueues() *heldQueues {
	gate := make(chan struct{})
	h := &heldQueues{release: func() { close(gate); synctest.Wait() }}
	h.active = map[*redis.Client]*queue{}
	send := func(batch []*call) {
		if len(batch) == 0 {
			return // another sender was first
		}
		h.sentMu.Lock()
		h.sent = append(h.sent, len(batch))
		h.sentMu.Unlock()
		<-gate
		for _, c := range batch {
			c.finish("", nil)
		}
	}
	h.connect = func(*queue) func([]*call) { return send }
	return h
}

// start makes n calls, one after another, without waiting for their answers.
func (h *heldQueues) start(ctx context.Context, server *redis.Client, n int) {
	for range n {
		h.add(server, &call{ctx: ctx, done: make(chan struct{})})
		synctest.Wait()
	}
}

func (h *heldQueues) want(t *testing.T, sizes ...int) {
	t.Helper()
	synctest.Wait()
	h.sentMu.Lock()
	defer h.sentMu.Unlock()
	if !slices.Equal(h.sent, sizes) {
		t.Errorf("the batches had sizes %v, want %v", h.sent, sizes)
	}
}

// synctest also fails each of these tests if it leaves a goroutine waiting.

func TestLoneCallGoesAtOnceAndOthersShare(t *testing.T) {
	other := redis.NewClient(&redis.Options{Addr: neverDialed}) // its goroutines stay out of the bubble
	defer other.Close()
	synctest.Test(t, func(t *testing.T) {
		h := newHeldQueues()
		h.start(t.Context(), nil, 1)
		h.want(t, 1)
		h.start(t.Context(), nil, 51)
		h.start(t.Context(), other, 1)
		h.want(t, 1, 1, 1)
		h.release()
		h.want(t, 1, 1, 1, 50)
		if len(h.active) != 0 {
			t.Errorf("%d idle queues are kept", len(h.active))
		}
	})
}

func TestAbandonedCallsAreNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldQueues()
		h.start(t.Context(), nil, minSenders+3)
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		if _, err := h.do(nil, &call{ctx: ctx}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the error is %v", err)
		}
		h.release()
		h.want(t, 1, 1, 3)
	})
}

func TestStalledSenderIsRelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldQueues()
		h.start(t.Context(), nil, minSenders+5)
		time.Sleep(patience)
		h.want(t, 1, 1, 5)
		h.release()
	})
}

func TestQueueIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldQueues()
		h.start(t.Context(), nil, maxQueued+maxSenders*maxBatch)
		if _, err := h.do(nil, &call{ctx: t.Context()}); !errors.Is(err, errQueueFull) {
			t.Errorf("the error is %v", err)
		}
		if len(h.sent) != maxSenders {
			t.Errorf("%d batches are under way, want %d", len(h.sent), maxSenders)
		}
		h.release()
	})
}

func TestFailureToConnectSparesLaterCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := redis.NewClient(&redis.Options{Addr: neverDialed, PoolSize: 1})
		defer client.Close()
		client.AddHook(slowFailure{})
		store, start := New(client), time.Now()
		var calls sync.WaitGroup
		for i, want := range []time.Duration{time.Second, 2 * time.Second} {
			calls.Go(func() {
				if _, err := store.queues.do(client, &call{ctx: t.Context()}); err == nil || time.Since(start) != want {
					t.Errorf("call %d: %v after %v, want the failure of an attempt that began after it", i, err, time.Since(start))
				}
			})
			synctest.Wait()
		}
		calls.Wait()
	})
}

// slowFailure is a hook that fails each command after a second, and sends none.
type slowFailure struct{ progressHook }

func (slowFailure) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(context.Context, redis.Cmder) error {
		time.Sleep(time.Second)
		return io.EOF
	}
}
