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
// With no report, or if the call fails, the estimate stands.
//
// The host is in lower case, with its port unless that is 80 or 443. [weir.WithRateLookup]
// is given the call's key, or else its host. The options for addresses, proxies, routes and
// responses have no effect.
//
// A window counts a call from its response, which adds the response time to each period and
// two changes to the store to each call. It counts from the call's leaving under
// [weir.WithMeter] or [weir.WithCountOnly], or if the response takes a whole period, or over
// both a second and a tenth of the period.
//
// # Pauses
//
// A response may say to stop: by a 429, by Retry-After on a 403 or 503, or by headers that
// tell of nothing remaining until a reset. That client then pauses, for an hour at most,
// on all replicas that share its store. The response is returned as it came, and no request
// is ever repeated. These headers are read, and the longest wait applies:
//
//   - X-RateLimit-Remaining, with X-RateLimit-Reset-After or X-RateLimit-Reset.
//   - X-Rate-Limit-Remaining and RateLimit-Remaining, each with its -Reset.
//   - The IETF's RateLimit, with r and t or with remaining and reset, unless its policy
//     is for concurrent requests.
//   - OpenAI's X-RateLimit-Remaining-Requests and -Tokens, and Anthropic's
//     Anthropic-RateLimit-Requests-Remaining and those for tokens, input tokens and output
//     tokens. Their reset is when the budget is whole again, so where they give its limit,
//     the pause is the share of that time which brings back a request or 1,000 tokens.
//
// A reset may be seconds from now, a Unix time in seconds or milliseconds, a length such as
// 6m0s, or an RFC 3339 time. One that is past or unreadable is ignored. If the response's
// Date disagrees with this machine's clock, times are read by the server's.
//
// If X-RateLimit-Resource (GitHub) or X-RateLimit-Bucket (Discord) names the spent budget,
// only the calls that spend it pause, in each channel, guild or webhook apart. GitHub's
// secondary limits and Discord's global one pause the whole client. Each process learns which
// routes spend which budget, remembers 4,096, and tries a new one once. A call on a known
// route asks the store once more. To end such a pause, Unblock a key such as
// "api.github.com/search", followed by a space and the call's key if it has one; under a
// Global limiter alone, use Clear.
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
