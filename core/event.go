package weir

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
)

// An Outcome is how a decision went.
type Outcome string

// The outcomes of a decision. Later releases may add to them.
const (
	Allowed     Outcome = "allowed"
	Refused     Outcome = "refused"
	Unavailable Outcome = "unavailable" // turned away by the FailurePolicy
)

// An Event tells an observer of one decision. It holds no secret key, so it is
// safe to log.
type Event struct {
	Limiter string
	// Outcome is what the limiter decided, or under Shadow would have.
	Outcome Outcome
	// Shadow reports that the request went ahead whatever the Outcome.
	Shadow bool
	// Degraded reports that the shared store or the rate lookup failed, and the
	// [FailurePolicy] decided.
	Degraded bool
	Cost     int
	Decision Decision
	// StoreTime is the time spent waiting for the shared store; 0 if it was not asked.
	StoreTime time.Duration
	// Err is the failure of the store or the lookup, if Degraded.
	Err error

	client clientkey.Label
	ctx    context.Context
}

// Context returns that of the request or of the Actor's call, for tracing.
func (e Event) Context() context.Context { return cmp.Or(e.ctx, context.Background()) }

// Client names the client, as in "ip:203.0.113.9", "ip:2001:db8::/64" or
// "user:42". Header and custom keys may be secrets, so they are masked, as in
// "header:#3f9a0c51d2e7". A mask is the same only within one process.
func (e Event) Client() string { return e.client.String() }
