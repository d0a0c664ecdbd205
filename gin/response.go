package weirgin

import (
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
)

func nextAndSettle(c *gin.Context, pending *weir.Pending) {
	var status int // stays 0, unknown, through a panic
	defer func() { pending.Settle(status) }()
	if ctx := pending.Context(); ctx != nil {
		c.Request = c.Request.WithContext(ctx)
		c.Set(weir.MeterKey, pending)
	}
	if body := pending.BodyWatcher(); body != nil {
		c.Writer = &watchedWriter{c.Writer, body}
	}
	c.Next()
	// With an error and no response yet, a central handler will choose the status.
	if len(c.Errors) == 0 || c.Writer.Written() {
		status = c.Writer.Status()
	}
}

// A watchedWriter writes a copy of the body.
type watchedWriter struct {
	gin.ResponseWriter
	body io.Writer
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	return io.MultiWriter(w.body, w.ResponseWriter).Write(p)
}
func (w *watchedWriter) WriteString(s string) (int, error) { return w.Write([]byte(s)) }
func (w *watchedWriter) Unwrap() http.ResponseWriter       { return w.ResponseWriter }

func refuse(c *gin.Context, refusal *weir.Refusal) {
	c.Abort()
	_ = c.Error(refusal.Err())
	if refusal.LeavesBody() {
		c.Status(refusal.Status())
		return
	}
	refusal.Write(c.Writer)
	// For HEAD, where no body has sent the headers. Unlike WriteHeaderNow, a
	// write lets gzip take back its Content-Encoding, as it does for GET.
	_, _ = c.Writer.Write(nil)
	c.Writer = &sealedWriter{c.Writer, refusal.Sealed(c.Writer)}
}

// A sealedWriter reports on the response that was sent, and takes no more.
type sealedWriter struct {
	gin.ResponseWriter
	sealed http.ResponseWriter
}

func (w *sealedWriter) Header() http.Header             { return w.sealed.Header() }
func (*sealedWriter) WriteHeader(int)                   {}
func (*sealedWriter) Write(p []byte) (int, error)       { return len(p), nil }
func (*sealedWriter) WriteString(s string) (int, error) { return len(s), nil }
func (*sealedWriter) Flush()                            {}
