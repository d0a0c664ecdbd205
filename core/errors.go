package weir

import (
	"errors"
	"fmt"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/response"
)

var (
	// ErrRateLimited matches every [RefusedError].
	ErrRateLimited = errors.New("weir: rate limited")
	// ErrCostTooHigh matches the error for a cost that no wait would make fit.
	ErrCostTooHigh = errors.New("weir: the cost can never fit the rate")
	// ErrUnavailable matches the error for a shared store that did not answer, or for
	// a client whose rate is unknown.
	ErrUnavailable = errors.New("weir: the store is unavailable")
	// ErrNotApplied is for a [Store] to wrap in its error for a call that certainly
	// changed nothing, such as one that was never sent. After any other error
	// the limiter sends again what the call did to quotas, but not to throttles.
	ErrNotApplied = driver.ErrNotApplied
	// ErrClientState is for a [Store] to wrap in its error when its server answered,
	// but what it holds for that one client could not be used and was left alone. The
	// [FailurePolicy] decides that call, and no other client is affected.
	ErrClientState = driver.ErrClientState
)

const refusedCode = "RATE_LIMITED"

// A RefusedError is a refusal on its way along a router's error path. It
// matches [ErrRateLimited], and [ErrCostTooHigh] if that was the reason.
type RefusedError struct {
	Decision Decision
	Code     string // always "RATE_LIMITED"
	Limiter  string // the name of the limiter that refused, if it has one

	cause error
}

// Error says how long to wait. It never names the client.
func (e *RefusedError) Error() string {
	if e.Decision.RetryAfter == 0 {
		return ErrRateLimited.Error()
	}
	return fmt.Sprintf("%v, retry in %ds", ErrRateLimited, response.Seconds(int64(e.Decision.RetryAfter)))
}

// Is reports whether target is [ErrRateLimited].
func (e *RefusedError) Is(target error) bool { return target == ErrRateLimited }

// Unwrap returns the reason for a refusal that waiting does not cure, or nil.
func (e *RefusedError) Unwrap() error { return e.cause }

// unavailable returns the error, if any, for a change that the store did not take.
func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

// named prefixes err with the package and, if it has one, the limiter's name.
func named(limiter string, err error) error {
	if limiter == "" {
		return fmt.Errorf("weir: %w", err)
	}
	return fmt.Errorf("weir: limiter %q: %w", limiter, err)
}
