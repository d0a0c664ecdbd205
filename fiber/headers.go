package weirfiber

import (
	"net/http"
	"slices"
	"strings"
	"unsafe"
)

// resetHeader's values are where a gate leaves its mark for later ones to find, so they
// pass from one middleware to the next as they are, in the local resetKey.
const resetHeader = "X-Ratelimit-Reset"

type resetKey struct{}

// readResponseHeaders adds to x.header what earlier middleware has set. Until x is loaded
// and the program's own functions may see it, that is only what the core would look at.
func (x *exchange) readResponseHeaders() {
	var found http.Header
	for key, value := range x.c.Response().Header.All() {
		if x.loaded && string(key) != "Content-Type" || isCoreHeader(borrow(key)) { // fasthttp makes up a type
			if found == nil {
				found = http.Header{}
			}
			found.Add(string(key), string(value))
		}
	}
	for name, values := range found {
		if x.earlier[name] != nil || x.header[name] != nil {
			continue // the core has had its say
		}
		if x.earlier == nil {
			x.earlier = http.Header{}
		}
		x.earlier[name], x.header[name] = values, slices.Clone(values)
		if marked, _ := x.c.Locals(resetKey{}).([]string); name == resetHeader && slices.Equal(marked, values) {
			x.header[name] = marked
		}
	}
}

func isCoreHeader(name string) bool {
	hasPrefix := func(prefix string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
	}
	return hasPrefix("X-RateLimit-") || hasPrefix("RateLimit") || strings.EqualFold(name, "Vary")
}

// writeResponseHeaders applies to the response what has changed in x.header.
func (x *exchange) writeResponseHeaders() {
	response := &x.c.Response().Header
	for name, values := range x.earlier {
		if !slices.Equal(values, x.header[name]) {
			response.Del(name)
		} else if name != resetHeader {
			delete(x.header, name)
		}
	}
	for name, values := range x.header {
		for i, value := range values {
			if i == 0 {
				response.SetCanonical(unsafe.Slice(unsafe.StringData(name), len(name)), unsafe.Slice(unsafe.StringData(value), len(value)))
			} else {
				response.Add(name, value)
			}
		}
		if name == resetHeader {
			x.c.Locals(resetKey{}, values)
		}
	}
}
