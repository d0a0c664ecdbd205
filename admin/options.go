package weiradmin

import (
	"context"
	"log/slog"
	"time"
)

// An Option configures [New].
type Option func(*handler)

// WithLookup has fn complete each client that staff name, before it is read or
// changed. It may set Rate to the plan that [weir.WithRateFor] would choose, and
// rewrite ID as the key function would, as by folding its case. An error stops the
// action and is shown to the operator, with the ID masked. It is called concurrently,
// once for each limiter. A limiter's [weir.WithRateLookup] is used without this option.
func WithLookup(fn func(context.Context, *Client) error) Option {
	mustHave(fn != nil, "WithLookup: the function is nil")
	return func(h *handler) { h.lookup = fn }
}

// WithCustomers has fn name the customers, so that staff can search for them and list
// their quotas. It is called when a page needs them, never twice at once, and for more
// than 1,000 customers at most once a minute. The page keeps the slice.
func WithCustomers(fn func(context.Context) ([]Customer, error)) Option {
	mustHave(fn != nil, "WithCustomers: the function is nil")
	return func(h *handler) { h.customers = &directory{list: fn} }
}

// WithLogger sets where changes are logged, at level Info. The default is
// [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	mustHave(logger != nil, "WithLogger: the logger is nil")
	return func(h *handler) { h.logger = func() *slog.Logger { return logger } }
}

// WithClock times the traffic figures by now, which is called concurrently.
func WithClock(now func() time.Time) Option {
	mustHave(now != nil, "WithClock: the function is nil")
	return func(h *handler) {
		h.now = now
		h.since = func(t time.Time) time.Duration { return now().Sub(t) }
	}
}

func mustHave(ok bool, mistake string) {
	if !ok {
		panic("weiradmin: " + mistake)
	}
}
