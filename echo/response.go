package weirecho

import (
	"github.com/labstack/echo/v4"

	weir "github.com/weir/weir/core"
)

func nextAndSettle(next echo.HandlerFunc, c echo.Context, pending *weir.Pending) error {
	var status int // stays 0, unknown, through a panic
	defer func() { pending.Settle(status) }()
	err := next(c)
	if res := c.Response(); err == nil || res.Committed {
		status = res.Status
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

func refuse(c echo.Context, refusal *weir.Refusal) error {
	if res := c.Response(); refusal.LeavesBody() {
		res.Status = refusal.Status()
	} else {
		refusal.Write(res)
		// Both the writer and the Response are replaced: outer middleware may hold
		// the old Response, and gzip puts the old writer back.
		res.Writer = refusal.Sealed(res.Writer)
		sealed := echo.NewResponse(res.Writer, c.Echo())
		sealed.Status, sealed.Size, sealed.Committed = res.Status, res.Size, true
		c.SetResponse(sealed)
	}
	return echo.NewHTTPError(refusal.Status()).SetInternal(refusal.Err())
}
