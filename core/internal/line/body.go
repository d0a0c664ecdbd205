package line

import (
	"net/http"
	"sync/atomic"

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
