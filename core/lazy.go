package weir

import (
	"net/http"
	"strings"
)

// A LazyRouter is the [Router] of a server that is not built on net/http, where making
// a whole [http.Request] would take longer than the decision. Its request starts with
// only a context, a Method, a RemoteAddr and an empty Header, and the core asks for
// whatever else it needs.
//
// Until Load, the request is seen by none of the program's code, so its strings may be
// in buffers that the server reuses. So may the strings that a callback returns: the core
// copies any that it keeps. This interface gains no methods.
type LazyRouter interface {
	Router
	// LoadHeader puts the header of that canonical name in r.Header, if the request has it.
	LoadHeader(r *http.Request, name string)
	// Load makes r whole, in place, with strings of its own. It may be called again.
	Load(r *http.Request)
}

// load makes r fit to be shown to the program's code.
func (r Request) load() {
	if lazy, ok := r.router.(LazyRouter); ok {
		lazy.Load(r.Request)
	}
}

// loadHeaders makes sure that r has the named headers.
func (r Request) loadHeaders(names ...string) {
	if lazy, ok := r.router.(LazyRouter); ok {
		for _, name := range names {
			lazy.LoadHeader(r.Request, name)
		}
	}
}

// loadToIdentify loads all that s reads of r before the decision.
func (s *settings) loadToIdentify(lazy LazyRouter, r *http.Request) {
	hasCallback := s.skips != nil || s.keyFunc != nil || s.userFunc != nil || s.rateFor != nil || s.costFunc != nil || s.headerFunc != nil
	if hasCallback || s.reading == bodyField || s.header == "Host" {
		lazy.Load(r)
		return
	}
	if s.header != "" {
		lazy.LoadHeader(r, s.header)
	}
	if s.proxy.Count > 0 || s.proxy.Networks != nil {
		lazy.LoadHeader(r, s.proxy.Header)
	}
}

// keepable returns text, which came from r, in a form that may outlive the request.
func (r Request) keepable(text string) string {
	if _, ok := r.router.(LazyRouter); ok {
		return strings.Clone(text)
	}
	return text
}
