package weir

import (
	"fmt"
	"net/http"

	"github.com/weir/weir/core/internal/response"
)

// A HeaderStyle is a family of response headers that describe a client's quota.
type HeaderStyle uint8

const (
	// XRateLimit is X-RateLimit-Limit, X-RateLimit-Remaining and
	// X-RateLimit-Reset, in Unix seconds. It is the default.
	XRateLimit HeaderStyle = response.XRateLimit
	// IETFDraft10 is RateLimit and RateLimit-Policy, as in
	// draft-ietf-httpapi-ratelimit-headers-10. They show the limiter's name, or "default", with
	// "-1", "-2" and so on for joined rates. A bucket's q is its burst, and its w the time to fill.
	// A calendar's w is its usual length, and InFlight has qu="concurrent-requests" in place of w.
	IETFDraft10 HeaderStyle = response.IETF
)

// WithHeaders replaces the set of header styles. With none, only a refusal's
// Retry-After tells of the limit.
func WithHeaders(styles ...HeaderStyle) Option {
	var set HeaderStyle
	var err error
	for _, style := range styles {
		if style != XRateLimit && style != IETFDraft10 {
			err = fmt.Errorf("WithHeaders(%d): not XRateLimit or IETFDraft10", style)
		}
		set |= style
	}
	return func(s *settings) error {
		s.styles = set
		return err
	}
}

// WithHeaderFunc calls write after the styles of [WithHeaders], for headers with the
// program's own names. It runs for every limiter that counted the request, whichever
// of them refuses. It does not run for a shadow limiter.
func WithHeaderFunc(write func(http.Header, Decision)) Option {
	return func(s *settings) error {
		s.headerFunc = write
		return nilFunc("WithHeaderFunc", write == nil)
	}
}

// WithResponder replaces the body of a refusal. The headers are already set
// when respond is called, and the status is 429 unless it writes another. It
// is not called for a 503; see [WithUnavailableResponder].
func WithResponder(respond func(http.ResponseWriter, Request, Decision)) Option {
	return func(s *settings) error {
		s.responder, s.delegateBody = respond, false
		return nilFunc("WithResponder", respond == nil)
	}
}

// WithUnavailableResponder replaces the body of a 503, which is [ReasonUnavailable], also
// under [WithErrorHandlerBody]. The headers are already set when respond is
// called, and the status is 503 unless it writes another.
func WithUnavailableResponder(respond func(http.ResponseWriter, Request)) Option {
	return func(s *settings) error {
		s.unavailableResponder = func(w http.ResponseWriter, r Request, _ Decision) { respond(w, r) }
		return nilFunc("WithUnavailableResponder", respond == nil)
	}
}

// WithErrorHandlerBody makes Gin, Echo and Fiber set only the headers and status of a
// refusal, and leave its body to the application's error handler. Routers that
// have no error handler write the usual body.
func WithErrorHandlerBody() Option {
	return func(s *settings) error {
		s.delegateBody = true
		return nil
	}
}
