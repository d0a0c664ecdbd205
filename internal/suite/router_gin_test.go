package suite

import (
	"io"
	"strings"
	"time"

	"github.com/gin-contrib/cors"
	"github.com/gin-contrib/gzip"
	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
	weirgin "github.com/weir/weir/gin"
)

func init() { gin.SetMode(gin.TestMode) }

// colons turns {id} into :id.
var colons = strings.NewReplacer("{", ":", "}", "")

type ginRouter struct{ *gin.Engine }

func newGin() router { return ginRouter{gin.New()} }

func ginCall(c *gin.Context) *call {
	return &call{
		w:       c.Writer,
		request: func() weir.Request { return weirgin.Request(c) },
		setUser: func(id string) { weirgin.SetUser(c, id) },
		set:     func(key string, value any) { c.Set(key, value) },
	}
}

func (ginRouter) throttle(limit int, per time.Duration, opts ...weir.Option) layer {
	return weirgin.Throttle(limit, per, opts...)
}
func (ginRouter) limit(ls ...*weir.Limiter) layer { return weirgin.Limit(ls...) }
func (ginRouter) gate(g *weir.Gate) layer         { return weirgin.Guard(g) }
func (ginRouter) named(reg *weir.Registry, names ...string) layer {
	return weirgin.Named(reg, names...)
}

func (ginRouter) before(fn func(*call)) layer {
	return gin.HandlerFunc(func(c *gin.Context) { fn(ginCall(c)) })
}

func (ginRouter) logger(log func(int)) layer {
	return gin.LoggerWithConfig(gin.LoggerConfig{
		Output:    io.Discard,
		Formatter: func(p gin.LogFormatterParams) string { log(p.StatusCode); return "" },
	})
}

func (ginRouter) recoverer() layer { return gin.RecoveryWithWriter(io.Discard) }
func (ginRouter) cors() layer      { return cors.New(cors.Config{AllowOrigins: []string{origin}}) }
func (ginRouter) gzip(minLength int) layer {
	return gzip.Gzip(gzip.BestSpeed, gzip.WithMinLength(minLength))
}

func (r ginRouter) use(layers ...layer) { r.Use(as[gin.HandlerFunc](layers)...) }

func (r ginRouter) handle(pattern string, h handler, layers ...layer) {
	r.Any(colons.Replace(pattern), append(as[gin.HandlerFunc](layers), func(c *gin.Context) {
		if err := h(ginCall(c)); err != nil {
			_ = c.Error(err)
		}
	})...)
}

func (r ginRouter) onError(h errorHandler) { r.use(r.catch(h)) }

func (ginRouter) catch(h errorHandler) layer {
	return gin.HandlerFunc(func(c *gin.Context) {
		if c.Next(); len(c.Errors) == 0 {
			return
		}
		if status, body := h(c.Errors.Last()); status != 0 {
			c.Header(handlerHeader, "yes")
			c.JSON(status, body)
			c.Writer.Flush()
		}
	})
}
