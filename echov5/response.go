package weirecho

import (
	"cmp"
	"io"
	"net/http"

	"github.com/labstack/echo/v5"

	weir "github.com/weir/weir/core"
)

func nextAndSettle(next echo.HandlerFunc, c *echo.Context, pending *weir.Pending) error {
	var status int // stays 0, unknown, through a panic
	defer func() { pending.Settle(status) }()
	if ctx := pending.Context(); ctx != nil {
		c.SetRequest(c.Request().WithContext(ctx))
	}

	res, own := c.Response().(*echo.Response)
	if !own {
		res = echo.NewResponse(c.Response(), c.Logger())
		c.SetResponse(watcher{res})
	}
	if body := pending.BodyWatcher(); body != nil {
		res.ResponseWriter = &watchedWriter{res.ResponseWriter, body}
	}
	err := next(c)
	if err == nil || res.Committed {
		status = cmp.Or(res.Status, http.StatusOK)
	} else {
		status = echo.StatusCode(err)
	}
	return err
}

// A watcher sees the status in front of a writer that holds it back, as gzip's
// does. Being another type, it is not what echo.UnwrapResponse finds.
type watcher struct{ *echo.Response }

// A watchedWriter writes a copy of the body.
type watchedWriter struct {
	http.ResponseWriter
	body io.Writer
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	return io.MultiWriter(w.body, w.ResponseWriter).Write(p)
}
func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func refuse(c *echo.Context, refusal *weir.Refusal) error {
	err := echo.NewHTTPError(refusal.Status(), http.StatusText(refusal.Status())).Wrap(refusal.Err())
	switch res, _ := echo.UnwrapResponse(c.Response()); {
	case refusal.LeavesBody():
		if res != nil {
			res.Status = refusal.Status()
		}
		if underWrappedTimeout(c.Response()) {
			c.Echo().HTTPErrorHandler(c, err)
			return nil
		}
	case res != nil:
		// Wrappers such as gzip write as they unwind, when their bytes cannot be told
		// from an error handler's. Going around them lets res be sealed now.
		res.Header().Del(echo.HeaderContentEncoding)
		refusal.Write(res)
		res.ResponseWriter = refusal.Sealed(res.ResponseWriter)
	default:
		refusal.Write(c.Response())
		c.SetResponse(refusal.Sealed(c.Response()))
	}
	return err
}
