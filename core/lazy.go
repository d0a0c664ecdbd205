package weir

import (
	"net/http"
	"net/netip"
	"strings"
	"sync"

	"github.com/weir/weir/core/internal/clientip"
)

// A LazyRouter is the [Router] of a server that is not built on net/http, where making
// a whole [http.Request] would take longer than the decision. Its request starts with
// only a context, a Method, an empty Header and a RemoteAddr with any port. While its
// RequestURI is empty, the core asks for whatever else it needs. Other adapters have no
// use for this.
//
// Until Load, none of the program's code sees the request, so its strings may be in
// buffers that the server reuses. So may the strings that a callback returns: the core
// copies any that it keeps. This interface gains no methods.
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

// loadSignsOfProxy loads what clientip.LooksProxied reads.
func (r Request) loadSignsOfProxy(peer netip.Addr) {
	if lazy := r.lazy(); lazy != nil && clientip.MayBeProxy(peer) {
		for _, name := range clientip.ForwardingHeaders {
			lazy.LoadHeader(r.Request, name)
		}
	}
}

// keepable returns text, which came from r, in a form that may outlive the request.
func (r Request) keepable(text string) string {
	if _, ok := r.router.(LazyRouter); ok {
		return strings.Clone(text)
	}
	return text
}

// A responseHeader is the map given to Gate.Check, and a way round it. Filling a map only
// to copy it to a server's own headers would take as long as the rest of the request.
type responseHeader struct {
	http.Header
	lazy LazyRouter // may be nil
}

func (h responseHeader) set(name string, values []string) {
	if h.lazy == nil {
		h.Header[name] = values
	} else {
		h.lazy.SetHeader(name, values)
	}
}

// lentValues can be reused because SetHeader keeps nothing that it is given.
var lentValues = sync.Pool{New: func() any { return new(quotaValues) }}

// setQuota sets the X-RateLimit headers of an admission, with a trail's mark.
func (h responseHeader) setQuota(d *Decision, s standing, mark string) {
	var v *quotaValues
	if h.lazy == nil {
		v = new(quotaValues)
	} else {
		v = lentValues.Get().(*quotaValues)
	}
	v.reset[1] = mark
	if v.set(h, d, s); h.lazy != nil {
		lentValues.Put(v)
	}
}
