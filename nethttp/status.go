package weirhttp

import (
	"io"
	"net/http"

	"github.com/felixge/httpsnoop"

	weir "github.com/weir/weir/core"
)

// serveAndSettle runs next and tells pending its status. The writer that next
// gets has the same optional methods as w.
func serveAndSettle(next http.Handler, w http.ResponseWriter, r *http.Request, pending *weir.Pending) {
	var final int // stays 0, unknown, through a panic
	defer func() { pending.Settle(final) }()
	if ctx := pending.Context(); ctx != nil {
		r = r.WithContext(ctx)
	}
	if !pending.NeedsStatus() {
		next.ServeHTTP(w, r)
		final = http.StatusOK
		return
	}

	if body := pending.BodyWatcher(); body != nil {
		w = copyingTo(body, w)
	}
	status, sent := http.StatusOK, false
	send := func(code int) {
		if !sent {
			status, sent = code, true
		}
	}
	watched := httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(writeHeader httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(code int) {
				if code >= http.StatusOK || code == http.StatusSwitchingProtocols {
					send(code)
				}
				writeHeader(code)
			}
		},
		Write: func(write httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) { send(http.StatusOK); return write(p) }
		},
		ReadFrom: func(readFrom httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(src io.Reader) (int64, error) {
				n, err := readFrom(src)
				if n > 0 { // an empty copy sends no status
					send(http.StatusOK)
				}
				return n, err
			}
		},
		Flush: func(flush httpsnoop.FlushFunc) httpsnoop.FlushFunc { // and FlushError
			return func() { send(http.StatusOK); flush() }
		},
	})
	next.ServeHTTP(watched, r)
	final = status
}

// copyingTo returns a writer like w that also gives what is written to body.
func copyingTo(body io.Writer, w http.ResponseWriter) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		Write: func(write httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) {
				_, _ = body.Write(p) // it cannot fail
				return write(p)
			}
		},
		ReadFrom: func(readFrom httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(src io.Reader) (int64, error) { return readFrom(io.TeeReader(src, body)) }
		},
	})
}
