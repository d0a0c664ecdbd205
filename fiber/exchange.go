package weirfiber

import (
	"net/http"
	"sync"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"
)

// An exchange shows the core one request of Fiber's, and its response, in the types of
// net/http. It is the request's weir.LazyRouter and the refusal's http.ResponseWriter.
//
// Until it is loaded only the core has seen it, so its strings may be Fiber's own and
// it is used again. Once loaded it holds only copies, and is left to the collector.
type exchange struct {
	c      fiber.Ctx
	server *fasthttp.RequestCtx // c's
	loaded bool

	request http.Request
	address [64]byte // room for RemoteAddr
	lines   []string // room for the request's headers

	mapped  bool        // the response's headers go by way of header, since someone reads them there
	header  http.Header // of the response
	earlier http.Header // what header held when it was read from the response; may be nil
}

var exchanges = sync.Pool{New: func() any {
	return &exchange{request: http.Request{Header: http.Header{}}, header: http.Header{}}
}}

func newExchange(c fiber.Ctx) *exchange {
	x := exchanges.Get().(*exchange)
	x.c, x.server = c, c.RequestCtx()
	x.outlineRequest()
	if hasQuota(&x.server.Response.Header) {
		x.readResponseHeaders()
	}
	return x
}

// finish gives the response its headers. Nothing may use x afterwards.
func (x *exchange) finish() {
	if x.mapped || len(x.header) > 0 {
		x.writeResponseHeaders()
		clear(x.header)
	}
	if x.loaded {
		return
	}
	if len(x.lines) > 0 {
		clear(x.request.Header)
	}
	x.c, x.server, x.lines, x.mapped, x.earlier = nil, nil, x.lines[:0], false, nil
	exchanges.Put(x)
}
