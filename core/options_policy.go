package weir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/core/driver"
)

// WithRateFor picks the rate for each request, as by the customer's plan. The
// zero Rate means the limiter's own. An invalid one counts as a lookup that has failed.
//
// When a client's rate changes, a window of the same length keeps its hits and
// a bucket or calendar of the same period keeps what it has spent. Anything else
// starts afresh.
func WithRateFor(fn func(Request) Rate) Option {
	return func(s *settings) error {
		s.rateFor = fn
		return nilFunc("WithRateFor", fn == nil)
	}
}

// WithAnonymous sets the rate of requests that fall back to their address for want of a
// user or a known key. [Deny] answers them 401. The default is the limiter's own rate, or
// Deny if that has a quota and the limiter has [WithKnownKeys].
func WithAnonymous(rate Rate) Option {
	return func(s *settings) (err error) {
		if s.anonymous, err = rate.rules.Prepare(); err != nil {
			return fmt.Errorf("WithAnonymous: %w", err)
		}
		return nil
	}
}

// WithRateLookup finds a customer's rate by calling fn, as in a database, and
// remembers it for ttl. The id is the user id, header value or custom key; a client
// keyed on its address is not looked up. It serves requests and Actors alike, after
// [Actor.At] and [WithRateFor]. The zero Rate means the limiter's own: return it for
// an id that is nobody's.
//
// There is one call at a time for each client, with the request's values but not its
// cancellation. A stale rate is used while it is refreshed, and stands after an error, a
// panic or an invalid rate. With none known, or one of twice the ttl, a request waits a
// second at most. If there is still none it gets a 503, or under [FailOpen] the throttles
// of the limiter's own rate, unless that is [Deny].
func WithRateLookup(fn func(ctx context.Context, id string) (Rate, error), ttl time.Duration) Option {
	lookup := &rateLookup{fn, ttl}
	return func(s *settings) error {
		if ttl <= 0 || int64(ttl) > driver.MaxSpan {
			return fmt.Errorf("WithRateLookup: the time to live %v must be longer than zero and at most 100 years", ttl)
		}
		s.lookup = lookup
		return cmp.Or(nilFunc("WithRateLookup", fn == nil), checkUnit("WithRateLookup", ttl))
	}
}

// WithMeter makes what a request is charged at first an estimate. When its handler
// returns, the charge becomes the sum of what was reported to [Meter] for the unit,
// as by [Actor.Settle]. After a panic, or with an unknown status, the higher of the
// two stands.
//
// A status that [WithCountOnly] does not count refunds everything, unless the
// client has hung up.
func WithMeter(unit string) Option {
	return func(s *settings) error {
		if strings.TrimSpace(unit) == "" {
			return fmt.Errorf("WithMeter(%q): the unit is empty", unit)
		}
		s.meter = unit
		return nil
	}
}

// WithCost weighs each request. A result below 1 counts as 1.
func WithCost(fn func(Request) int) Option {
	return func(s *settings) error {
		s.costFunc = fn
		return nilFunc("WithCost", fn == nil)
	}
}

// WithSkip lets the requests for which fn is true through uncounted, with no
// headers. Repeats add up.
func WithSkip(fn func(Request) bool) Option {
	return func(s *settings) error {
		s.skips = append(s.skips, fn)
		return nilFunc("WithSkip", fn == nil)
	}
}

// WithCountOnly counts only the responses whose status counts accepts, such as
// failed logins. Each request is charged first and refunded afterwards, so
// parallel guesses cannot slip through. A panic always counts, and so does an
// error whose status is not yet known. A request that would be refused waits up
// to two seconds for those of its client that this process is still serving; 128 may wait.
//
// gRPC, gRPC-Web and Connect are judged by the status that matches their code, except under
// Fiber. A hijacked connection is judged by the status that was set before, or 200.
func WithCountOnly(counts func(status int) bool) Option {
	return func(s *settings) error {
		s.counts = counts
		return nilFunc("WithCountOnly", counts == nil)
	}
}

// WithBlockFor makes a client's first refusal start a block of d, which later
// refusals do not extend. With [WithCountOnly], the block starts instead when a
// counted response leaves too little for another like it, so that parallel
// successes block nobody; [Actor.Take], which has no response, starts none.
// A client with failures then takes up two keys in the store.
func WithBlockFor(d time.Duration) Option {
	return func(s *settings) error {
		if err := checkBlock(d); err != nil {
			return fmt.Errorf("WithBlockFor(%v): %w", d, err)
		}
		s.blockFor = d
		return checkUnit("WithBlockFor", d)
	}
}

// WithShadow counts and reports to observers, but refuses nothing and writes
// no headers: a way to try a limit on real traffic. Its quotas count on past their limits.
func WithShadow() Option {
	return func(s *settings) error {
		s.shadow = true
		return nil
	}
}

func checkBlock(d time.Duration) error {
	if d <= 0 || int64(d) > driver.MaxSpan {
		return errors.New("a block must be longer than zero and at most 100 years")
	}
	return nil
}

// checkUnit catches a number that was meant as seconds or milliseconds.
func checkUnit(option string, d time.Duration) error {
	if d < 100*time.Microsecond {
		return fmt.Errorf("%s(%v): too short; a bare number is nanoseconds, so multiply it by a unit such as time.Second", option, d)
	}
	return nil
}
