package line

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/bodyfield"
)

// A body is read ahead if it is of up to maxBody, and those of all waiters come to maxBodies at most.
const maxBody, maxBodies = 1 << 20, 64 << 20

var bodies atomic.Int64

// readAhead reads the body of r and puts it back, because an HTTP/1 server notices a hang-up
// only once that has been read. It returns what to take off bodies when the wait is over.
func readAhead(r *http.Request) (size int64) {
	size = r.ContentLength // one of unknown length may be a stream, which never ends
	if r.ProtoMajor != 1 || size <= 0 || size > maxBody || r.Body == nil || r.Context().Done() == nil {
		return 0
	}
	if bodies.Add(size) > maxBodies {
		bodies.Add(-size)
		return 0
	}
	_, _ = bodyfield.ReadAhead(r, size+1) // the handler gets any error
	return size
}

// A Watcher tells of a hang-up, for a server that does not cancel the request's context.
type Watcher interface{ HungUp() bool }

const watchEvery = 250 * time.Millisecond

// watch returns a context that a hang-up cancels. Once stop has returned, w is not used.
func watch(ctx context.Context, w Watcher) (watched context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer cancel()
		for ticks := time.Tick(watchEvery); !w.HungUp(); {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, func() { cancel(); <-stopped }
}
