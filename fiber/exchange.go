package weirfiber

import (
	"net/http"
	"sync"

	"github.com/gofiber/fiber/v3"
)

// An exchange shows the core one request of Fiber's, and its response, in the types of
// net/http. It is the request's weir.LazyRouter and the refusal's http.ResponseWriter.
//
// Until it is loaded only the core has seen it, so its strings may be Fiber's own and
// it is used again. Once loaded it holds only copies, and is left to the collector.
type exchange struct {
	c      fiber.Ctx
	loaded bool

	request http.Request
	address [64]byte // room for RemoteAddr
	lines   []string // room for the request's headers

	header  http.Header // of the response
	earlier http.Header // what header held when it was read from the response; may be nil
}

var exchanges = sync.Pool{New: func() any {
	return &exchange{request: http.Request{Header: http.Header{}}, header: http.Header{}}
}}

func newExchange(c fiber.Ctx) *exchange {
	x := exchanges.Get().(*exchange)
	x.c = c
	x.outlineRequest()
	return x
}

// finish gives the response its headers. Nothing may use x afterwards.
func (x *exchange) finish() {
	x.writeResponseHeaders()
	if x.loaded {
		return
	}
	clear(x.header)
	clear(x.request.Header)
	x.c, x.lines, x.earlier = nil, x.lines[:0], nil
	exchanges.Put(x)
}
