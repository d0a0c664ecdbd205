package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// An upload is a request's body on its way to the upstream. It passes through a pipe,
// so that Close ends a Read that is waiting for a silent client. The transport
// relies on that to finish an HTTP/2 call which the upstream has ended.
type upload struct {
	in, out *http.Request
	source  io.Reader
	meter   *meter

	// begin waits for the first Read, since reading tells the client "100 Continue".
	begin sync.Once
	from  *io.PipeReader
	to    *io.PipeWriter

	answered         atomic.Bool // by the upstream
	complete, broken atomic.Bool // as read from the client
}

// newUpload takes the place of out's body.
func newUpload(in, out *http.Request, m *meter) *upload {
	u := &upload{in: in, out: out, source: out.Body, meter: m}
	u.from, u.to = io.Pipe()
	out.Body = u
	if dropForgedReports(out.Trailer); len(out.Trailer) > 0 {
		// Otherwise the transport may try a Read while it lists the trailer's names.
		out.TransferEncoding = []string{"chunked"}
	}
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	u.begin.Do(func() { go u.pump() })
	n, err := u.from.Read(p)
	if errors.Is(err, io.EOF) {
		for name := range u.out.Trailer {
			u.out.Trailer[name] = u.in.Trailer[name]
		}
	}
	return n, err
}

func (u *upload) Close() error { return u.from.Close() }

func (u *upload) pump() {
	part := buffers{}.Get()
	defer buffers{}.Put(part)
	for {
		n, err := u.source.Read(part)
		ended := err == io.EOF
		u.complete.Store(ended)
		if n > 0 {
			if _, err := u.to.Write(part[:n]); err != nil {
				return
			}
		}
		if err == nil {
			continue
		}
		if u.broken.Store(!ended); !ended && u.meter != nil && u.answered.Load() {
			// The error would end the response too, so a client could avoid paying
			// by holding back its last byte.
			u.meter.linger(u.out.Context())
		}
		u.to.CloseWithError(err)
		return
	}
}
