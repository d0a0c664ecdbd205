package weir

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
)

// A Refusal is a request that a [Gate] turned away. Its headers are already set.
type Refusal struct {
	status  int
	refused RefusedError
	request Request
	seconds int64 // Retry-After; 0 for none

	// Room for what the response needs, so that a refusal is one allocation.
	quota  quotaValues
	values [5]string
	digits [16]byte
	body   [80]byte
}

func newRefusal(h http.Header, r Request, c *charge) *Refusal {
	r.settings = c.settings
	f := &Refusal{
		status:  http.StatusTooManyRequests,
		refused: RefusedError{Decision: c.decision, Code: refusedCode, Limiter: c.settings.name, cause: c.err},
		request: r,
		seconds: wholeSeconds(int64(c.decision.RetryAfter)),
	}
	if c.err != nil && errors.Is(c.err, ErrUnavailable) {
		f.status, f.seconds = http.StatusServiceUnavailable, 1
	}
	c.setRefusalHeaders(h, &f.quota)
	if f.seconds > 0 {
		seconds, _ := cutNumber(f.digits[:0:10], f.seconds)
		h["Retry-After"] = f.value(0, seconds)
	}
	h["Cache-Control"] = f.value(1, "no-store")
	if vary := h["Vary"]; vary == nil {
		h["Vary"] = f.value(2, "Accept")
	} else if !variesByAccept(vary) {
		h["Vary"] = append(vary[:len(vary):len(vary)], "Accept") // never in place: middleware may share the slice
	}
	return f
}

func (f *Refusal) value(i int, value string) []string {
	f.values[i] = value
	return f.values[i : i+1 : i+1]
}

func variesByAccept(vary []string) bool {
	for _, line := range vary {
		for name := range strings.SplitSeq(line, ",") {
			if strings.EqualFold(strings.TrimSpace(name), "Accept") {
				return true
			}
		}
	}
	return false
}

// Status returns 429, or 503 under [FailClosed].
func (f *Refusal) Status() int { return f.status }

// Err returns the error for the router's error path: a [*RefusedError], or
// with status 503 [ErrUnavailable].
func (f *Refusal) Err() error {
	if f.status == http.StatusServiceUnavailable {
		return ErrUnavailable
	}
	return &f.refused
}

// LeavesBody reports whether, under [WithErrorHandlerBody], a router that has
// an error handler should set the status and not call Write.
func (f *Refusal) LeavesBody() bool { return f.request.settings.delegateBody }

// Write sends the status and the body.
func (f *Refusal) Write(w http.ResponseWriter) {
	h := w.Header()
	status := f.status
	var body []byte
	if respond := f.request.settings.responder; respond != nil && status == http.StatusTooManyRequests {
		// Buffered, to learn its length and whether it sets a status.
		rec := &recorder{header: h}
		respond(rec, f.request, f.refused.Decision)
		status, body = cmp.Or(rec.status, status), rec.body
		if _, typed := h["Content-Type"]; !typed && len(body) > 0 {
			h["Content-Type"] = f.value(3, http.DetectContentType(body))
		}
	} else {
		var contentType string
		contentType, body = appendBody(f.body[:0], f.request.Request, status, f.seconds)
		h["Content-Type"] = f.value(3, contentType)
	}
	length, _ := cutNumber(f.digits[10:10], int64(len(body)))
	h["Content-Length"] = f.value(4, length)
	w.WriteHeader(status)
	if f.request.Method != http.MethodHead {
		_, _ = w.Write(body) // fails only if the client has gone
	}
}

// A recorder holds what a responder writes.
type recorder struct {
	header http.Header
	status int
	body   []byte
}

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 && r.body == nil && status >= http.StatusOK {
		r.status = status
	}
}

func (r *recorder) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// Sealed returns a writer to put in the place of w after Write. It drops what
// it is given, so an error handler cannot add to the body or alter the headers.
func (f *Refusal) Sealed(w http.ResponseWriter) http.ResponseWriter {
	return &sealed{w: w}
}

type sealed struct {
	w      http.ResponseWriter
	header http.Header
}

// Header returns a copy, for loggers to read; w may not have sent its own yet.
func (s *sealed) Header() http.Header {
	if s.header == nil {
		s.header = s.w.Header().Clone()
	}
	return s.header
}

func (*sealed) WriteHeader(int)             {}
func (*sealed) Write(p []byte) (int, error) { return len(p), nil }
func (*sealed) Flush()                      {}
