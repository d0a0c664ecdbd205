package weirecho

import (
	"cmp"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	weir "github.com/weir/weir/core"
)

func nextAndSettle(next echo.HandlerFunc, c echo.Context, pending *weir.Pending) error {
	var status int // stays 0, unknown, through a panic
	defer func() { pending.Settle(status) }()
	if ctx := pending.Context(); ctx != nil {
		c.SetRequest(c.Request().WithContext(ctx))
	}
	if body := pending.BodyWatcher(); body != nil {
		c.Response().Writer = &watchedWriter{c.Response().Writer, body}
	}
	err := next(c)
	if res := c.Response(); err == nil || res.Committed {
		status = cmp.Or(res.Status, http.StatusOK) // WrapMiddleware starts it at 0
	} else {
		status = statusOf(err)
	}
	return err
}

// statusOf reads err as Echo's own error handler does. It returns 0 for an
// error whose status is the application's to choose.
func statusOf(err error) int {
	outer, ok := err.(*echo.HTTPError) //nolint:errorlint // Echo does not unwrap
	if !ok {
		return 0
	}
	if inner, ok := outer.Internal.(*echo.HTTPError); ok { //nolint:errorlint // likewise
		return inner.Code
	}
	return outer.Code
}

// A watchedWriter writes a copy of the body.
type watchedWriter struct {
	http.ResponseWriter
	body io.Writer
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	return io.MultiWriter(w.body, w.ResponseWriter).Write(p)
}
func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func refuse(c echo.Context, refusal *weir.Refusal) error {
	res, err := c.Response(), echo.NewHTTPError(refusal.Status()).SetInternal(refusal.Err())
	target, losesIt := timeoutTarget(res.Writer), ofTimeout
	if refusal.LeavesBody() {
		res.Status, losesIt = refusal.Status(), ofWrapMiddleware
	} else {
		refusal.Write(res)
		seal(c, refusal)
	}
	if target == losesIt { // if the error were returned, the client would get a 200
		c.Error(err)
		return nil
	}
	return err
}

// seal drops whatever is written from now on. It replaces both the writer and
// the Response: outer middleware may hold the old Response, and gzip puts the
// old writer back.
func seal(c echo.Context, refusal *weir.Refusal) {
	sent := c.Response()
	sent.Writer = refusal.Sealed(sent.Writer)
	sealed := echo.NewResponse(sent.Writer, c.Echo())
	report := func() { sealed.Status, sealed.Size, sealed.Committed = sent.Status, sent.Size, true }
	report()
	sealed.After(report) // for loggers: c.JSON sets Status even on a committed Response
	c.SetResponse(sealed)
}
