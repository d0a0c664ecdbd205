package weirfiber

import (
	"context"
	"net"
	"net/http"
	"strings"
	"unsafe"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
)

type userKey struct{}

// SetUser makes id the request's user. Call it once the user is verified.
func SetUser(c fiber.Ctx, id string) {
	c.Locals(userKey{}, strings.Clone(id))
}

// Request returns a copy of c's request as a limiter or registry takes it, for use in
// a handler. Its fields and its context may be kept. Its body, route, user and values
// come from c, so like c they are valid only until the handler returns.
func Request(c fiber.Ctx) weir.Request {
	x := &exchange{c: c, server: c.RequestCtx(), loaded: true}
	x.request.Header = http.Header{}
	x.outlineRequest()
	copyRequest(&x.request, c)
	return weir.NewRequest(&x.request, x)
}

// outlineRequest fills in what a weir.LazyRouter's request has from the start.
func (x *exchange) outlineRequest() {
	r := &x.request
	// The comparisons save copying the request, which is the only way to set its context.
	if ctx := x.c.Context(); ctx != context.Background() || r.Context() != ctx {
		*r = *r.WithContext(ctx)
	}
	r.Method, r.RemoteAddr = x.c.Method(), x.spellAddress(x.server.RemoteAddr())
}

// spellAddress is peer.String without an allocation, and without a true port.
func (x *exchange) spellAddress(peer net.Addr) string {
	tcp, ok := peer.(*net.TCPAddr)
	if !ok {
		return peer.String()
	}
	ip := tcp.IP.To4()
	if ip == nil {
		return borrow(tcp.AddrPort().AppendTo(x.address[:0]))
	}
	// AppendTo takes twice as long.
	n := 0
	for _, octet := range ip {
		if octet >= 100 {
			x.address[n], n = '0'+octet/100, n+1
		}
		if octet >= 10 {
			x.address[n], n = '0'+octet/10%10, n+1
		}
		x.address[n], x.address[n+1], n = '0'+octet%10, '.', n+2
	}
	x.address[n-1], x.address[n] = ':', '0'
	return borrow(x.address[:n+1])
}

// borrow returns b as a string that is valid only while b is unchanged, as Fiber's own
// accessors do. A copy would be the only allocation of an allowed request.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (x *exchange) LoadHeader(r *http.Request, name string) {
	if x.loaded {
		return
	}
	header := &x.server.Request.Header
	if anyCase := header.DisableNormalizing(); anyCase { // only the setter tells
		x.Load(r)
		return
	}
	lines := header.PeekAll(name)
	header.EnableNormalizing()
	switch len(lines) {
	case 0:
	case 1:
		x.lines = append(x.lines, borrow(lines[0]))
		r.Header[name] = x.lines[len(x.lines)-1:]
	default:
		x.Load(r) // which puts them in order
	}
}

func (x *exchange) Load(*http.Request) {
	if !x.loaded {
		x.loaded = true
		copyRequest(&x.request, x.c)
		x.readResponseHeaders()
	}
}

func (x *exchange) Route(*http.Request) string {
	if route := x.c.Endpoint(); route != nil {
		return route.Path
	}
	return ""
}

func (x *exchange) User(*http.Request) string {
	id, _ := x.c.Locals(userKey{}).(string)
	return id
}

func (x *exchange) Value(_ *http.Request, key any) any { return x.c.Locals(key) }
