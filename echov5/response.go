package weirecho

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v5"

	weir "github.com/weir/weir/core"
)

func nextAndSettle(next echo.HandlerFunc, c *echo.Context, pending *weir.Pending) error {
	var status int // stays 0, unknown, through a panic
	defer func() { pending.Settle(status) }()

	// Behind a writer that holds the status back, as gzip's does, Echo's own
	// Response does not have it yet.
	original := c.Response()
	res, own := original.(*echo.Response)
	if !own {
		res = echo.NewResponse(original, c.Logger())
		res.Status = http.StatusOK
		c.SetResponse(res)
		defer func() {
			if c.Response() == http.ResponseWriter(res) {
				c.SetResponse(original)
			}
		}()
	}
	err := next(c)
	if err == nil || res.Committed {
		status = res.Status
	} else {
		status = echo.StatusCode(err)
	}
	return err
}

func refuse(c *echo.Context, refusal *weir.Refusal) error {
	w := c.Response()
	res, err := echo.UnwrapResponse(w)
	switch {
	case err != nil && refusal.LeavesBody():
	case err != nil:
		refusal.Write(w)
		c.SetResponse(refusal.Sealed(w))
	case refusal.LeavesBody():
		res.Status = refusal.Status()
	default:
		writeAndSeal(c, res, refusal)
	}
	return echo.NewHTTPError(refusal.Status(), http.StatusText(refusal.Status())).Wrap(refusal.Err())
}

func writeAndSeal(c *echo.Context, res *echo.Response, refusal *weir.Refusal) {
	w := c.Response()
	refusal.Write(w)
	if w == http.ResponseWriter(res) {
		res.ResponseWriter = refusal.Sealed(res.ResponseWriter)
		return
	}
	sealed := echo.NewResponse(refusal.Sealed(w), c.Logger())
	sealed.Status, sealed.Size, sealed.Committed = refusal.Status(), res.Size, true
	if res.Committed {
		sealed.Status = res.Status
	}
	c.SetResponse(sealed)

	// Gzip may still hold a short body, to be written as it puts res back in the
	// context. So res is sealed too, once the body has passed it unchanged.
	length, err := strconv.ParseInt(w.Header().Get("Content-Length"), 10, 64)
	if err != nil {
		return
	}
	seal := func() {
		if res.Size == length && w.Header().Get("Content-Encoding") == "" {
			res.ResponseWriter = refusal.Sealed(res.ResponseWriter)
		}
	}
	if res.Committed {
		seal()
	} else {
		res.After(seal)
	}
}
