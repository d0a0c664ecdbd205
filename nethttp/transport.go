package weirhttp

import (
	"net/http"

	weir "github.com/weir/weir/core"
)

// Transport paces calls to someone else's API. It sends them through base, or
// [http.DefaultTransport] if that is nil. It panics if there are no limiters, one is
// nil, or two spend the same budget.
//
// A call's client is the host in its URL, together with the limiter's header, user or
// custom key if it has one. Each call waits, as in [weir.Actor.Acquire], until all the
// limiters admit it at its cost. One that would wait beyond its deadline fails at once
// with a [*weir.RefusedError]. It holds its place until the response's body is closed.
// Report its true cost to [weir.Meter] with the context of the response's Request.
//
// A response may say to stop: by a 429, by Retry-After on a 403 or 503, or by headers that
// tell of nothing remaining until a reset. That client then pauses, for an hour at most,
// on all replicas that share its store. If the response names a GitHub resource or a
// Discord bucket, only the calls that spend it pause. The response is returned as it
// came, and no request is ever repeated.
func Transport(base http.RoundTripper, limiters ...*weir.Limiter) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return &transport{weir.NewGate(limiters...), base}
}

type transport struct {
	gate *weir.Gate
	base http.RoundTripper
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.gate.Send(t.base, Request(r))
}

// CloseIdleConnections is what the method of that name in http.Client looks for.
func (t *transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base}).CloseIdleConnections()
}
