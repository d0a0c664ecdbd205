package weirecho

import (
	"net/http"

	"github.com/labstack/echo/v4"

	weir "github.com/weir/weir/core"
)

const userKey = "weir.user"

// SetUser makes id the request's user. Call it once the user is verified.
func SetUser(c echo.Context, id string) {
	c.Set(userKey, id)
}

// Request returns c's request as a limiter or registry takes it, for use in a
// handler. Like c, it is valid only until the handler returns.
func Request(c echo.Context) weir.Request {
	return weir.NewRequest(c.Request(), router{c})
}

type router struct{ c echo.Context }

func (r router) Route(*http.Request) string { return r.c.Path() }

func (r router) User(*http.Request) string {
	id, _ := r.c.Get(userKey).(string)
	return id
}

func (r router) Value(_ *http.Request, key any) any {
	if name, ok := key.(string); ok {
		return r.c.Get(name)
	}
	return nil
}
