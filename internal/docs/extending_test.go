package docs_test

import (
	"fmt"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// Context and Handler stand for those of a router that has no adapter.
type (
	Context struct {
		Writer  http.ResponseWriter
		Request *http.Request
		Pattern string
		Status  int // 0 until a response is written
		Values  map[any]any
	}
	Handler func(*Context) error
)

type verifiedUser struct{}

func SetUser(c *Context, id string) { c.Values[verifiedUser{}] = id }

func Request(c *Context) weir.Request { return weir.NewRequest(c.Request, router{c}) }

type router struct{ c *Context }

func (r router) Route(*http.Request) string         { return r.c.Pattern }
func (r router) Value(_ *http.Request, key any) any { return r.c.Values[key] }

func (r router) User(*http.Request) string {
	id, _ := r.c.Values[verifiedUser{}].(string)
	return id
}

func Limit(limiters ...*weir.Limiter) func(Handler) Handler { return Guard(weir.NewGate(limiters...)) }

func Guard(gate *weir.Gate) func(Handler) Handler {
	return func(next Handler) Handler {
		return func(c *Context) error {
			pending, refusal := gate.Check(c.Writer.Header(), Request(c))
			if refusal != nil {
				if !refusal.LeavesBody() { // LeavesBody is true under WithErrorHandlerBody
					refusal.Write(c.Writer)
					c.Writer = refusal.Sealed(c.Writer) // drops what an error handler writes later
				}
				c.Status = refusal.Status()
				return refusal.Err()
			}
			var status int // stays 0, which means unknown, if the handler panics
			if pending != nil {
				defer func() { pending.Settle(status) }()
				if ctx := pending.Context(); ctx != nil {
					c.Request = c.Request.WithContext(ctx)
					c.Values[weir.MeterKey] = pending
				}
			}
			err := next(c)
			status = c.Status
			return err
		}
	}
}

func Example_ownAdapter() {
	limiter := weir.MustNew(weir.Window(1, time.Minute), weir.ByUser(), weir.WithClock(weirtest.NewClock().Now))
	handler := Limit(limiter)(func(*Context) error { return nil })
	server := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &Context{Writer: w, Request: r, Values: map[any]any{}}
		SetUser(c, "ann")
		fmt.Println(handler(c))
	})

	weirtest.NewClient().Get(server, "/")
	fmt.Println(weirtest.NewClient().Get(server, "/").StatusCode)
	// Output:
	// <nil>
	// weir: rate limited, retry in 60s
	// 429
}
