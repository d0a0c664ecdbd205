package weir

import (
	"net/http"

	"github.com/weir/weir/core/internal/response"
)

// A Refusal is a request that a [Gate] turned away. Its headers are already set.
type Refusal struct {
	request  Request
	cause    error
	decision Decision
}

func (f *Refusal) unavailable() bool { return f.decision.cause == byOutage }

// seconds is Retry-After, or 0 for none.
func (f *Refusal) seconds() int64 {
	if f.unavailable() {
		return 1
	}
	return response.Seconds(int64(f.decision.RetryAfter))
}

// Status returns 429, or 503 for [ReasonUnavailable], or 401 for [ReasonUnknownKey].
func (f *Refusal) Status() int {
	switch f.decision.cause {
	case byOutage:
		return http.StatusServiceUnavailable
	case byStranger:
		return http.StatusUnauthorized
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
	r, status, respond := f.request, f.Status(), f.request.settings.responder
	if status == http.StatusServiceUnavailable {
		respond = r.settings.unavailableResponder
	}
	if respond != nil {
		r.load()
		written := response.NewRecorder(w.Header(), status)
		respond(written, r, f.decision)
		r.responseHeader(w.Header()).Replay(w, r.Request, written)
		return
	}
	if lazy := r.lazy(); lazy != nil {
		lazy.LoadHeader(r.Request, "Accept")
		lazy.LoadHeader(r.Request, "User-Agent")
	}
	r.responseHeader(w.Header()).Send(w, r.Request, status, string(f.decision.reason()), f.seconds())
}

// Sealed returns a writer to put in the place of w after Write. It drops what
// it is given, so an error handler cannot add to the body or alter the headers.
func (f *Refusal) Sealed(w http.ResponseWriter) http.ResponseWriter { return response.Seal(w) }
