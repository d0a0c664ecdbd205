package weirgin

import (
	"net/http"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
)

type userKey struct{}

// SetUser makes id the request's user. Call it once the user is verified.
func SetUser(c *gin.Context, id string) {
	c.Set(userKey{}, id)
}

// Request returns c's request as a limiter or registry takes it, for use in a
// handler. Like c, it is valid only until the handler returns.
func Request(c *gin.Context) weir.Request {
	return weir.NewRequest(c.Request, router{c})
}

type router struct{ c *gin.Context }

func (r router) Route(*http.Request) string { return r.c.FullPath() }
func (r router) User(*http.Request) string  { return r.c.GetString(userKey{}) }

func (r router) Value(_ *http.Request, key any) any {
	value, _ := r.c.Get(key)
	return value
}
