package weirfiber

import (
	"errors"
	"net/http"
	"runtime"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
)

func nextAndSettle(c fiber.Ctx, pending *weir.Pending) error {
	status, later := 0, false // the status stays unknown through a panic
	defer func() {
		if !later {
			pending.Settle(status)
		}
	}()
	if ctx := pending.Context(); ctx != nil {
		c.SetContext(ctx)
		c.Locals(weir.MeterKey, pending)
	}
	err := c.Next()
	switch server := c.RequestCtx(); {
	case c.IsAbandoned() && server.LastTimeoutErrorResponse() != nil:
		// The handler has timed out, but may still be at work, and writing to the response.
	case err != nil:
		status = statusOf(err)
	default:
		status = server.Response.StatusCode()
		// With no server of fasthttp's, as under Fiber's net/http adaptor, nothing ends a request.
		if later = (server.Response.IsBodyStream() || server.Hijacked()) && server.ConnRequestNum() > 0; later {
			settleWhenSent(c, pending, status)
		}
	}
	return err
}

// statusOf reads err as Fiber's own error handler does. It returns 0 for an
// error whose status is the application's to choose.
func statusOf(err error) int {
	if own, _ := errors.AsType[*fiber.Error](err); own != nil {
		return own.Code
	}
	return 0
}

// A settlement is a local, which fasthttp closes when it is done with the request.
type settlement struct {
	pending *weir.Pending
	status  int
	cleanup runtime.Cleanup
}

func settleWhenSent(c fiber.Ctx, pending *weir.Pending, status int) {
	s := &settlement{pending: pending, status: status}
	// fasthttp drops a request unclosed if it times out now, or cannot start its hijack.
	s.cleanup = runtime.AddCleanup(s, func(pending *weir.Pending) { go pending.Settle(0) }, pending)
	c.Locals(s, s)
}

func (s *settlement) Close() error {
	s.cleanup.Stop()
	s.pending.Settle(s.status)
	return nil
}

func (x *exchange) refuse(refusal *weir.Refusal) (err error) {
	if refusal.LeavesBody() {
		x.WriteHeader(refusal.Status())
		err = &refusalError{fiber.NewError(refusal.Status()), refusal.Err()}
	} else {
		x.server.Response.ResetBody()
		refusal.Write(x)
	}
	x.finish()
	return err
}

func (x *exchange) Header() http.Header    { return x.header }
func (x *exchange) WriteHeader(status int) { x.server.Response.SetStatusCode(status) }

func (x *exchange) Write(p []byte) (int, error) {
	x.server.Response.AppendBody(p)
	return len(p), nil
}

// A refusalError is both Fiber's error, which has no room for a cause, and Weir's.
type refusalError struct {
	status *fiber.Error
	cause  error
}

func (e *refusalError) Error() string   { return e.status.Message }
func (e *refusalError) Unwrap() []error { return []error{e.status, e.cause} }
