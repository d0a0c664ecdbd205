package weir

import (
	"cmp"
	"net/http"
	"net/netip"

	"github.com/weir/weir/core/internal/bodyfield"
	"github.com/weir/weir/core/internal/clientkey"
)

// A Request is an HTTP request with what its router knows of it, so that one
// key function works under every router. Adapters make them.
//
// Inside a limiter's callbacks, User and ClientIP follow that limiter's
// options. Elsewhere they give the adapter's default user and the socket's address.
type Request struct {
	*http.Request

	router   Router    // may be nil
	settings *settings // nil outside callbacks
}

// A Router tells the core what only an adapter can know about a request.
type Router interface {
	// Route returns the pattern of the route that r matches, or "" if there is
	// none. It must never be the raw path, which the client chooses.
	Route(r *http.Request) string
	// User returns the id given to the adapter's SetUser, or "".
	User(r *http.Request) string
	// Value returns what the router's own context holds under key, or nil.
	Value(r *http.Request, key any) any
}

// NewRequest returns the Request for r, for use by an adapter. With a nil
// router, it has no route and no default user.
func NewRequest(r *http.Request, router Router) Request {
	return Request{Request: r, router: router}
}

// Route returns the pattern of the matched route, in the router's own syntax,
// or "" if there is none.
func (r Request) Route() string {
	if r.router == nil {
		return ""
	}
	return r.router.Route(r.Request)
}

// Value returns the value under key in the router's context, else in the request's.
func (r Request) Value(key any) any {
	if r.router != nil {
		if v := r.router.Value(r.Request, key); v != nil {
			return v
		}
	}
	return r.Context().Value(key)
}

// Field returns a field of the body, as [ByField] reads it, or "" if it is absent. It
// reports false if the body is ambiguous. The query plays no part.
func (r Request) Field(name string) (value string, certain bool) {
	value, result := bodyfield.ReadBody(r.Request, name)
	return value, result != bodyfield.Ambiguous
}

// APIKey returns the bearer token, X-Api-Key or X-Goog-Api-Key, or "" if two of them differ.
func (r Request) APIKey() string { return r.keepable(clientkey.APIKey(r.Request, r.lazy())) }

// noSettings are those of a Request outside callbacks.
var noSettings = new(settings)

// ClientIP returns the client's address, or the zero Addr if it has none. An
// IPv4 client that arrives over IPv6, as through NAT64, has its IPv4 address.
func (r Request) ClientIP() netip.Addr {
	addr, _ := cmp.Or(r.settings, noSettings).proxy.Resolve(r.Request)
	return addr
}

// User returns the id of the signed-in user, or "". By default it is the one
// given to the adapter's SetUser, else a string, whole number or UUID under
// "user" in the router's context.
func (r Request) User() string {
	id, _ := r.user()
	return id
}

// user also returns what it found in place of an id, if anything.
func (r Request) user() (id string, stray any) {
	s := cmp.Or(r.settings, noSettings)
	if s.userFunc != nil {
		r.settings = s.inUserFunc
		return s.userFunc(r), nil
	}
	if s.userKey != nil {
		if id, stray = clientkey.UserID(r.Value(s.userKey)); id != "" {
			return id, nil
		}
	}
	if r.router == nil {
		return "", stray
	}
	if id = r.router.User(r.Request); id != "" {
		return id, nil
	}
	if s.userKey != nil {
		return "", stray
	}
	return clientkey.UserID(r.router.Value(r.Request, "user"))
}
