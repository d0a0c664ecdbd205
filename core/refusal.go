package weir

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// A Refusal is a request that a [Gate] turned away. Its headers are already set.
type Refusal struct {
	request  Request
	cause    error
	decision Decision

	// Room for the headers, so that a refusal is one allocation.
	values             [5]string
	quota              quotaValues
	retryAfter, length number
}

func newRefusal(h http.Header, r Request, c *charge) *Refusal {
	f := new(Refusal)
	r.settings = c.settings
	f.request, f.cause, f.decision = r, c.err, c.decision
	vary := h["Vary"]
	c.setRefusalHeaders(h, &f.quota)
	if seconds := f.seconds(); seconds > 0 {
		h["Retry-After"] = f.value(0, f.retryAfter.format(seconds))
	}
	h["Cache-Control"] = f.value(1, "no-store")
	if vary == nil {
		h["Vary"] = f.value(2, "Accept")
	} else if !variesByAccept(vary) {
		h["Vary"] = append(slices.Clip(vary), "Accept") // never in place: middleware may share the slice
	}
	return f
}

func (f *Refusal) unavailable() bool { return f.cause != nil && errors.Is(f.cause, ErrUnavailable) }

// seconds is Retry-After, or 0 for none.
func (f *Refusal) seconds() int64 {
	if f.unavailable() {
		return 1
	}
	return wholeSeconds(int64(f.decision.RetryAfter))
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
func (f *Refusal) Status() int {
	if f.unavailable() {
		return http.StatusServiceUnavailable
	}
	return http.StatusTooManyRequests
}

// Err returns the error for the router's error path: a [*RefusedError], or
// with status 503 [ErrUnavailable].
func (f *Refusal) Err() error {
	if f.unavailable() {
		return ErrUnavailable
	}
	return &RefusedError{Decision: f.decision, Code: refusedCode, Limiter: f.request.settings.name, cause: f.cause}
}

// LeavesBody reports whether, under [WithErrorHandlerBody], a router that has
// an error handler should set the status and not call Write.
func (f *Refusal) LeavesBody() bool { return f.request.settings.delegateBody }

// Write sends the status and the body.
func (f *Refusal) Write(w http.ResponseWriter) {
	h := w.Header()
	status := f.Status()
	var body []byte
	if respond := f.request.settings.responder; respond != nil && status == http.StatusTooManyRequests {
		// Buffered, to learn its length and whether it sets a status.
		rec := &recorder{header: h}
		respond(rec, f.request, f.decision)
		status, body = cmp.Or(rec.status, status), rec.body
		if _, typed := h["Content-Type"]; !typed && len(body) > 0 {
			h["Content-Type"] = f.value(3, http.DetectContentType(body))
		}
	} else {
		room := bodies.Get().(*[maxBody]byte)
		defer bodies.Put(room)
		var contentType string
		contentType, body = appendBody(room[:0], f.request.Request, status, f.seconds())
		h["Content-Type"] = f.value(3, contentType)
	}
	h["Content-Length"] = f.value(4, f.length.format(int64(len(body))))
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
