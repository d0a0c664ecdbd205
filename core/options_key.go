package weir

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"

	"github.com/weir/weir/core/internal/clientkey"
)

// ByIP gives each client address a budget. It is the default. Behind a proxy,
// add [WithTrustedProxies] or [WithTrustedNetworks].
func ByIP() Option {
	return func(s *settings) error {
		s.kind = clientkey.Address
		return nil
	}
}

// ByUser gives each user a budget, and a request with no user that of its
// address. Mount the limiter after authentication. See [Request.User].
func ByUser() Option {
	return func(s *settings) error {
		s.kind = clientkey.User
		return nil
	}
}

// ByHeader gives each value of a header a budget, and a request without the
// header that of its address. A client can make values up, so authenticate
// first or add [WithKnownKeys].
func ByHeader(name string) Option {
	return func(s *settings) (err error) {
		s.kind = clientkey.Header
		s.header, err = headerName("ByHeader", name)
		return err
	}
}

// By gives each result of fn a budget, and a request for which it returns ""
// that of its address. It runs for refused requests too, so if it reads the
// body, cap the body first.
func By(fn func(Request) string) Option {
	return func(s *settings) error {
		s.kind, s.keyFunc = clientkey.Custom, fn
		return nilFunc("By", fn == nil)
	}
}

// WithKnownKeys sends the [ByHeader] values that known rejects to the budget
// of their address, so that made-up keys earn nothing.
func WithKnownKeys(known func(string) bool) Option {
	return func(s *settings) error {
		s.knownKey = known
		return nilFunc("WithKnownKeys", known == nil)
	}
}

// WithUserKey names the context key that holds the user's id, a string, whole
// number or UUID. Where it holds none, an id given to SetUser still counts.
func WithUserKey(key any) Option {
	return func(s *settings) error {
		if key == nil || !reflect.ValueOf(key).Comparable() {
			return fmt.Errorf("WithUserKey(%T): a context key must be comparable and not nil", key)
		}
		s.userKey, s.userFunc = key, nil
		return nil
	}
}

// WithUser finds the user's id by calling fn, which returns "" for nobody. It
// must return only ids that have been verified.
func WithUser(fn func(Request) string) Option {
	return func(s *settings) error {
		s.userKey, s.userFunc = nil, fn
		return nilFunc("WithUser", fn == nil)
	}
}

// WithPerRoute gives each client a budget for each method and route pattern.
// HEAD counts as GET. Non-standard methods share one budget, and so do
// requests that match no route. An [Actor] found by id has no route: it reaches
// none of these budgets, and its Reset and Block are errors.
func WithPerRoute() Option {
	return func(s *settings) error {
		s.perRoute = true
		return nil
	}
}

var headerToken = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

func headerName(option, name string) (string, error) {
	if !headerToken.MatchString(name) {
		return "", fmt.Errorf("%s(%q): not a header name", option, name)
	}
	return http.CanonicalHeaderKey(name), nil
}
