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
	values   *refusalValues
}

// refusalValues holds the header values of one refusal in one allocation.
type refusalValues struct {
	retryAfter, cacheControl, vary, contentType, contentLength [1]string

	quota           quotaValues
	seconds, length number
}

// begin sets the headers that do not depend on the body. Of all the request's
// charges, c is the one that refused it.
func (f *Refusal) begin(h http.Header, r Request, c *charge, all []charge) {
	v, out := new(refusalValues), responseHeader{h, r.lazy()}
	f.request, f.request.settings = r, c.settings
	f.cause, f.decision, f.values = c.err, c.decision, v
	var vary []string
	if len(h) > 0 {
		vary = h["Vary"]
	}
	describeRefusal(out, &v.quota, c, all)
	if seconds := f.seconds(); seconds > 0 {
		out.set("Retry-After", hold(&v.retryAfter, v.seconds.format(seconds)))
	}
	out.set("Cache-Control", hold(&v.cacheControl, "no-store"))
	if vary == nil {
		out.set("Vary", hold(&v.vary, "Accept"))
	} else if !variesByAccept(vary) {
		out.set("Vary", append(slices.Clip(vary), "Accept")) // never in place: middleware may share the slice
	}
}

func (f *Refusal) unavailable() bool { return f.cause != nil && errors.Is(f.cause, ErrUnavailable) }

// seconds is Retry-After, or 0 for none.
func (f *Refusal) seconds() int64 {
	if f.unavailable() {
		return 1
	}
	return wholeSeconds(int64(f.decision.RetryAfter))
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
func (f *Refusal) LeavesBody() bool {
	s := f.request.settings
	return s.delegateBody && (s.unavailableResponder == nil || !f.unavailable())
}

// Write sends the status and the body. Call it once.
func (f *Refusal) Write(w http.ResponseWriter) {
	h, v, status := w.Header(), f.values, f.Status()
	out := responseHeader{h, f.request.lazy()}
	var body []byte
	respond := f.request.settings.responder
	if status == http.StatusServiceUnavailable {
		respond = f.request.settings.unavailableResponder
	}
	if respond != nil {
		f.request.load()
		// Buffered, to learn its length and whether it sets a status.
		rec := &recorder{header: h}
		respond(rec, f.request, f.decision)
		status, body = cmp.Or(rec.status, status), rec.body
		if _, typed := h["Content-Type"]; !typed && len(body) > 0 {
			out.set("Content-Type", hold(&v.contentType, http.DetectContentType(body)))
		}
	} else {
		room := bodies.Get().(*[maxBody]byte)
		defer bodies.Put(room)
		if out.lazy != nil {
			out.lazy.LoadHeader(f.request.Request, "Accept")
			out.lazy.LoadHeader(f.request.Request, "User-Agent")
		}
		var contentType string
		contentType, body = appendBody(room[:0], f.request.Request, status, wordsFor(&f.decision), f.seconds(), v.retryAfter[0])
		out.set("Content-Type", hold(&v.contentType, contentType))
	}
	out.set("Content-Length", hold(&v.contentLength, v.length.format(int64(len(body)))))
	w.WriteHeader(status)
	if f.request.Method != http.MethodHead {
		_, _ = w.Write(body) // fails only if the client has gone
	}
}

// Sealed returns a writer to put in the place of w after Write. It drops what
// it is given, so an error handler cannot add to the body or alter the headers.
func (f *Refusal) Sealed(w http.ResponseWriter) http.ResponseWriter {
	return &sealed{w: w}
}
