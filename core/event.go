package weir

import (
	"errors"
	"time"
)

// An Outcome is how a decision went.
type Outcome string

// The outcomes of a decision. Later releases may add to them.
const (
	Allowed     Outcome = "allowed"
	Refused     Outcome = "refused"
	Unavailable Outcome = "unavailable" // turned away under FailClosed
)

// An Event tells an observer of one decision. It holds no secret key, so it is
// safe to log.
type Event struct {
	Limiter string
	// Outcome is what the limiter decided, or under Shadow would have.
	Outcome Outcome
	// Shadow reports that the request went ahead whatever the Outcome.
	Shadow bool
	// Degraded reports that the shared store failed and the [FailurePolicy] decided.
	Degraded bool
	Cost     int
	Decision Decision
	// StoreTime is the time spent waiting for the shared store; 0 if it was not asked.
	StoreTime time.Duration
	// Err is the store's failure, if Degraded.
	Err error

	client label
}

// Client names the client, as in "ip:203.0.113.9", "ip:2001:db8::/64" or
// "user:42". Header and custom keys may be secrets, so they are masked, as in
// "header:#3f9a0c51d2e7". A mask is the same only within one process.
func (e Event) Client() string { return e.client.String() }

func (c *client) report(s *settings, try *attempt, d *Decision, err error) {
	e := Event{
		Limiter: c.budget.name, Outcome: Refused, Shadow: s.shadow, Degraded: d.Degraded,
		Cost: int(try.Cost), Decision: *d, StoreTime: try.storeTime, client: c.key.label(),
	}
	if d.Degraded {
		e.Err = try.storeErr
	}
	if d.Allowed {
		e.Outcome = Allowed
	} else if errors.Is(err, ErrUnavailable) {
		e.Outcome = Unavailable
	}
	for _, observe := range s.observers {
		observe(e)
	}
}
