// Package stall drops clients that stop sending their request or reading the response.
//
// The timeouts of [http.Server] bound a whole request, which would cut off a long
// upload or a stream. Here the limit is on each single wait for the client, so
// time spent waiting for the application never counts.
package stall

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"time"
)

// Handler gives the clients of next up to limit for each read and each write. An HTTP/2
// request that has been answered is a stream in both directions, and may stay silent.
func Handler(next http.Handler, limit time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timed := &writer{ResponseWriter: w, client: client{*http.NewResponseController(w), limit, r.ProtoMajor > 1}}
		defer timed.beforeWrite() // the server sends the rest after the handler has returned
		if r.ContentLength != 0 {
			timed.body = newBody(r.Body, &timed.client)
			defer timed.body.end()
			withBody := *r // the server looks at the Body of its own
			withBody.Body = timed.body
			r = &withBody
		}
		next.ServeHTTP(timed, r)
	})
}

// A client is the far end of one request. Setting a deadline fails only if it has
// gone, which the next read or write reports.
type client struct {
	control http.ResponseController
	limit   time.Duration
	// multiplexed is set for HTTP/2, whose deadlines strike even while nothing waits,
	// and so must be lifted after each wait.
	multiplexed bool
}

func (c *client) beforeRead()  { _ = c.control.SetReadDeadline(time.Now().Add(c.limit)) }
func (c *client) beforeWrite() { _ = c.control.SetWriteDeadline(time.Now().Add(c.limit)) }

func (c *client) afterRead() {
	if c.multiplexed {
		_ = c.control.SetReadDeadline(time.Time{})
	}
}

func (c *client) afterWrite() {
	if c.multiplexed {
		_ = c.control.SetWriteDeadline(time.Time{})
	}
}

type writer struct {
	http.ResponseWriter
	client
	body *body // nil if the request has none
}

func (w *writer) WriteHeader(status int) {
	if status < http.StatusOK { // only these are sent at once
		w.beforeWrite()
		defer w.afterWrite()
	} else if w.multiplexed && w.body != nil {
		w.body.allowSilence()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *writer) Write(p []byte) (int, error) {
	w.beforeWrite()
	defer w.afterWrite()
	return w.ResponseWriter.Write(p)
}

func (w *writer) FlushError() error {
	w.beforeWrite()
	defer w.afterWrite()
	return w.control.Flush()
}

func (w *writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := w.control.Hijack()
	if err != nil {
		return nil, nil, err
	}
	return &tunnel{conn, w.limit}, buffered, nil
}

// A tunnel is a WebSocket's connection. Its client may be silent, but must read.
type tunnel struct {
	net.Conn
	limit time.Duration
}

func (t *tunnel) Write(p []byte) (int, error) {
	_ = t.SetWriteDeadline(time.Now().Add(t.limit))
	return t.Conn.Write(p)
}

// CloseWrite leaves the client the limit to close its own half.
func (t *tunnel) CloseWrite() error {
	half, ok := t.Conn.(interface{ CloseWrite() error })
	if !ok {
		return errors.ErrUnsupported
	}
	return errors.Join(half.CloseWrite(), t.SetReadDeadline(time.Now().Add(t.limit)))
}
