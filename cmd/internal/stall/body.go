package stall

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// A body is a request's, with a deadline on each read. A proxy reads it on another
// goroutine, which may outlast the handler. Once err is set no read touches the
// client, since the connection may by then be serving the next request.
type body struct {
	source io.Reader
	client *client

	mu      sync.Mutex
	idle    sync.Cond // signals that reading has become false
	reading bool
	untimed bool
	err     error
}

func newBody(source io.Reader, c *client) *body {
	b := &body{source: source, client: c}
	b.idle.L = &b.mu
	if !c.multiplexed {
		c.beforeRead() // before it answers, the server reads what the handler has left
	}
	return b
}

func (b *body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return 0, b.err
	}
	if !b.untimed {
		b.client.beforeRead()
	}
	b.reading = true
	b.mu.Unlock()
	n, err := b.source.Read(p)
	b.mu.Lock()
	b.reading = false
	b.idle.Signal()
	if b.err == nil {
		b.err = err
		b.client.afterRead()
	}
	return n, err
}

// Close leaves the source to the server, which closes it after the handler.
func (*body) Close() error { return nil }

func (b *body) allowSilence() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.untimed = true
	b.client.afterRead()
}

// end hands the body back to the server.
func (b *body) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return
	}
	b.err = http.ErrBodyReadAfterClose
	if b.client.multiplexed {
		return
	}
	// If the server found a read waiting, it would lift the deadline in stopping it,
	// and then wait for the rest of the body for ever.
	if b.reading {
		_ = b.client.control.SetReadDeadline(time.Unix(1, 0))
		b.idle.Wait()
	}
	b.client.beforeRead()
}
