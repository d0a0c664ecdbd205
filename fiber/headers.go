package weirfiber

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"
)

// hasQuota reports whether earlier middleware has described a quota, which the core must
// then compare with its own.
func hasQuota(response *fasthttp.ResponseHeader) bool {
	for name := range response.All() {
		if isQuotaHeader(name) {
			return true
		}
	}
	return false
}

func isQuotaHeader(name []byte) bool {
	hasPrefix := func(prefix string) bool {
		return len(name) >= len(prefix) && name[0]|' ' == prefix[0] && bytes.EqualFold(name[:len(prefix)], []byte(prefix))
	}
	return hasPrefix("x-ratelimit-") || hasPrefix("ratelimit")
}

func (x *exchange) SetHeader(name string, values []string) {
	switch {
	case x.mapped:
		x.header[name] = slices.Clone(values)
	case name == fiber.HeaderVary: // the core has not seen what the response varies by
		x.server.Response.Header.Add(name, values[0])
	default:
		x.send(name, values)
	}
}

// send sets one of the response's own headers.
func (x *exchange) send(name string, values []string) {
	response := &x.server.Response.Header
	for i, value := range values {
		if i == 0 {
			response.SetCanonical([]byte(name), []byte(value))
		} else {
			response.Add(name, value)
		}
	}
}

// readResponseHeaders adds to x.header what the response has so far. Until x is loaded
// and the program's own functions may see it, that is only what the core would look at.
func (x *exchange) readResponseHeaders() {
	found := http.Header{}
	for key, value := range x.server.Response.Header.All() {
		// fasthttp makes up a type for a response that has none.
		if x.loaded && string(key) != fiber.HeaderContentType || isQuotaHeader(key) || bytes.EqualFold(key, []byte(fiber.HeaderVary)) {
			found.Add(string(key), string(value))
		}
	}
	x.mapped = true
	for name, values := range found {
		if x.earlier[name] != nil || x.header[name] != nil {
			continue // the core has had its say
		}
		if x.earlier == nil {
			x.earlier = http.Header{}
		}
		x.earlier[name], x.header[name] = values, slices.Clone(values)
	}
}

// writeResponseHeaders applies to the response what has changed in x.header.
func (x *exchange) writeResponseHeaders() {
	for name, values := range x.earlier {
		if !slices.Equal(values, x.header[name]) {
			x.server.Response.Header.Del(name)
		} else {
			delete(x.header, name)
		}
	}
	for name, values := range x.header {
		x.send(name, values)
	}
}
