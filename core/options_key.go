package weir

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/headervalue"
)

// ByIP gives each client address a budget. It is the default. Behind a proxy,
// add [WithTrustedProxies] or [WithTrustedNetworks].
func ByIP() Option { return from(clientkey.Source{}, nil) }

// from returns the option of a source of keys, or of what is wrong with it.
func from(source clientkey.Source, err error) Option {
	return func(s *settings) error {
		s.source = source
		return err
	}
}

// ByUser gives each user a budget, and a request with no user that of its
// address. Mount the limiter after authentication. See [Request.User].
func ByUser() Option { return from(clientkey.Source{Kind: clientkey.User}, nil) }

// ByHeader gives each value of a header a budget, and a request without the
// header that of its address. A client can make values up, so authenticate
// first or add [WithKnownKeys].
//
// Spellings that the header's grammar makes equal are one value: those of the
// scheme in Authorization and Proxy-Authorization, and of the host in Host,
// X-Forwarded-Host and Origin. A credential keeps its case.
func ByHeader(name string) Option {
	header, err := headervalue.Name("ByHeader", name)
	return from(clientkey.HeaderSource(header), err)
}

// ByBearer gives each token of "Authorization: Bearer" a budget, and any other
// request that of its address. It is a header key: [WithKnownKeys] and
// [Limiter.Header] take the token.
func ByBearer() Option {
	return from(clientkey.Source{Kind: clientkey.Header, Reading: clientkey.BearerToken, Header: "Authorization"}, nil)
}

// ByAPIKey is [ByBearer] for [Request.APIKey], with the same budgets. With a customerOf, the
// keys for which it gives a name share that customer's budget, which [Limiter.Client] finds.
func ByAPIKey(customerOf func(key string) string) Option {
	return from(clientkey.APIKeySource(customerOf), nil)
}

// AndBy gives each client a budget for each value of a further key, as in AndBy(ByIP()), and
// one for its requests that have none. As under [WithPerRoute], no id reaches those. Repeats add up.
func AndBy(key Option) Option {
	return func(s *settings) error {
		s.further = append(s.further, new(settings))
		return s.further[len(s.further)-1].apply([]Option{key})
	}
}

// ByField gives a budget to each value of a field in a form, multipart or JSON
// body, such as a login's account, and a request without the field that of its
// address. The name may be in any letter case. The value loses its spaces and is put
// in lower case, also by [Limiter.Key]. The handler still gets the whole body, which
// is read only once the middleware's other limiters have admitted the request.
//
// A request is ambiguous if the handler might read another value: its body is over
// 64 KiB, compressed or malformed, or has the field twice, in the query or under a name
// such as "email[]". Each address has a budget for those, and all share 20 times that.
func ByField(name string) Option {
	var err error
	if name == "" || name != strings.TrimSpace(name) {
		err = fmt.Errorf("ByField(%q): a field's name must not be empty or have spaces around it", name)
	}
	return from(clientkey.Source{Kind: clientkey.Custom, Reading: clientkey.BodyField, Field: name}, err)
}

// Global makes all clients share one budget, which every [Actor] is. It is
// charged after the other limiters of a middleware, so their refusals cost it
// nothing. It ignores a [WithBlockFor] or [WithRateFor] among a registry's
// defaults, and one of its own is an error.
func Global() Option { return from(clientkey.Source{Kind: clientkey.Everyone}, nil) }

// By gives each result of fn a budget, and a request for which it returns ""
// that of its address. It runs for refused requests too, so if it reads the
// body, cap the body first.
func By(fn func(Request) string) Option {
	return func(s *settings) error {
		s.source, s.keyFunc = clientkey.Source{Kind: clientkey.Custom}, fn
		return nilFunc("By", fn == nil)
	}
}

// WithKnownKeys sends the [ByHeader] values and [ByBearer] tokens that known
// rejects to their address, at the rate of [WithAnonymous], so that made-up keys earn nothing.
// A value with many spellings passes if known accepts the usual one or the one sent.
func WithKnownKeys(known func(string) bool) Option {
	return func(s *settings) error {
		s.knownKey = known
		return nilFunc("WithKnownKeys", known == nil)
	}
}

// WithRateForKey holds the requests of one header key to a rate, such as [Deny] for a key
// that is suspended, whatever its customer's plan. The zero Rate says nothing.
func WithRateForKey(fn func(key string) Rate) Option {
	return func(s *settings) error {
		s.keyRate = fn
		return nilFunc("WithRateForKey", fn == nil)
	}
}

// WithUserKey names the context key that holds the user's id, a string, whole
// number or UUID. It replaces the key "user". Where it holds none, an id given to SetUser
// still counts.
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
