package proxy

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// An upload is a request's body on its way to the upstream.
type upload struct {
	in, out *http.Request
	source  io.Reader
	meter   *meter

	answered         atomic.Bool // by the upstream
	complete, broken atomic.Bool // as read from the client
}

// newUpload takes the place of out's body.
func newUpload(in, out *http.Request, m *meter) *upload {
	u := &upload{in: in, out: out, source: out.Body, meter: m}
	out.Body = u
	if dropForgedReports(out.Trailer); len(out.Trailer) > 0 {
		// Otherwise the transport may try a Read while it lists the trailer's names.
		out.TransferEncoding = []string{"chunked"}
	}
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.source.Read(p)
	switch {
	case err == io.EOF:
		u.complete.Store(true)
		for name := range u.out.Trailer {
			u.out.Trailer[name] = u.in.Trailer[name]
		}
	case err != nil:
		if u.broken.Store(true); u.meter != nil && u.answered.Load() {
			// The error would end the response too, so a client could avoid paying
			// by holding back its last byte.
			u.meter.linger(u.out.Context())
		}
	}
	return n, err
}

// Close leaves the source to the server.
func (*upload) Close() error { return nil }

// An interruptible passes a body through a pipe, so that Close ends a Read that is waiting
// for a silent client. The transport relies on that to finish an HTTP/2 call which the
// upstream has ended.
type interruptible struct {
	*io.PipeReader
	// begin waits for the first Read, since reading tells the client "100 Continue".
	begin func()
}

func newInterruptible(source io.Reader) interruptible {
	from, to := io.Pipe()
	return interruptible{from, sync.OnceFunc(func() {
		go func() {
			part := buffers{}.Get()
			defer buffers{}.Put(part)
			_, err := io.CopyBuffer(to, source, part)
			to.CloseWithError(err)
		}()
	})}
}

func (i interruptible) Read(p []byte) (int, error) {
	i.begin()
	return i.PipeReader.Read(p)
}
