package weir

import (
	"net/http"
	"strings"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/response"
)

// A LazyRouter is the [Router] of a server that is not built on net/http, where making
// a whole [http.Request] would take longer than the decision. Its request starts with
// only a context, a Method, an empty Header and a RemoteAddr with any port. While its
// RequestURI is empty, the core asks for whatever else it needs. Other adapters have no
// use for this.
//
// Until Load, none of the program's code sees the request, so its strings may be in
// buffers that the server reuses. So may the strings that a callback returns: the core
// copies any that it keeps.
//
// If its server does not cancel the context when a client hangs up, it may also have the method
// HungUp() bool. Another goroutine calls that now and then, while the request waits in line.
type LazyRouter interface {
	Router
	// LoadHeader puts the header of that canonical name in r.Header, if the request has it.
	LoadHeader(r *http.Request, name string)
	// Load makes r whole, in place, with strings of its own, and puts the response's
	// headers in the map given to [Gate.Check].
	Load(r *http.Request)
	// SetHeader sets a response header, and must copy the values that it keeps. If the map
	// given to Gate.Check began empty and Load has not been called, it may write straight to
	// the server, where it must add to Vary and not replace it. Otherwise it writes to the map.
	SetHeader(name string, values []string)
}

// lazy returns nil for a request that is whole. Looking at RequestURI first spares other
// adapters the type assertion, and it lies beside RemoteAddr, which is read anyway.
func (r Request) lazy() (lazy LazyRouter) {
	if r.Request != nil && r.RequestURI == "" {
		lazy, _ = r.router.(LazyRouter)
	}
	return lazy
}

// load makes r fit to be shown to the program's code.
func (r Request) load() {
	if lazy := r.lazy(); lazy != nil {
		lazy.Load(r.Request)
	}
}

// loadToIdentify loads all that s reads of r before the decision.
func (s *settings) loadToIdentify(lazy LazyRouter, r *http.Request) {
	hasCallback := s.skips != nil || s.further != nil || s.keyFunc != nil || s.userFunc != nil || s.rateFor != nil || s.costFunc != nil || s.headerFunc != nil
	if hasCallback || s.source.Reading == clientkey.BodyField || s.source.Header == "Host" {
		lazy.Load(r)
		return
	}
	if s.source.Header != "" {
		lazy.LoadHeader(r, s.source.Header)
	}
	if s.proxy.Count > 0 || s.proxy.Networks != nil {
		lazy.LoadHeader(r, s.proxy.Header)
	}
}

// isBorrowed reports whether what r came with may be used again for another request.
func (r Request) isBorrowed() bool {
	_, lazy := r.router.(LazyRouter)
	return lazy
}

// keepable returns text, which came from r, in a form that may outlive the request.
func (r Request) keepable(text string) string {
	if r.isBorrowed() {
		return strings.Clone(text)
	}
	return text
}

// responseHeader returns the way to set the headers of r's response, whose map is h.
func (r Request) responseHeader(h http.Header) response.Header {
	if lazy := r.lazy(); lazy != nil {
		return response.Header{Header: h, Server: lazy}
	}
	return response.Header{Header: h}
}
