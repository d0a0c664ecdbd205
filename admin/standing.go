package weiradmin

import (
	"context"
	"time"

	weir "github.com/weir/weir/core"
)

// A standing is where a client stands at one moment. If that is unknown, it has
// only the rate, and Quota is nil: the failure policy's guess is never shown.
type standing struct {
	Quota        *quota      `json:"quota,omitempty"`
	Time         time.Time   `json:"time,omitzero"`
	BlockedUntil time.Time   `json:"blocked_until,omitzero"`
	Rates        []rateUsage `json:"rates,omitempty"` // those that count

	rate     weir.Rate
	onRecord bool // it has spent something, holds a place or is blocked
}

// A quota is what a request would be told: the figures of the tightest rate.
type quota struct {
	Limited    bool  `json:"limited"`
	Limit      int   `json:"limit"`
	Remaining  int   `json:"remaining"`
	ResetAfter int64 `json:"reset_after"` // seconds, rounded up
	Unlimited  bool  `json:"unlimited,omitempty"`
}

type rateUsage struct {
	Rate      string    `json:"rate"`
	Limit     int       `json:"limit"`
	Used      int       `json:"used"`
	Remaining int       `json:"remaining"`
	ResetAt   time.Time `json:"reset_at"`
	FullAt    time.Time `json:"full_at"`
	InFlight  bool      `json:"in_flight,omitempty"`
}

// read takes the quota from Peek, which gives what a request would be told, and the rest from Usage.
func (h *handler) read(ctx context.Context, a weir.Actor) (s standing) {
	usage, err := a.Usage(ctx)
	for _, u := range usage.Rates {
		s.rate = s.rate.And(u.Rate)
	}
	if err != nil {
		return s
	}
	d, err := a.Peek(ctx)
	if err != nil || d.Degraded {
		return s
	}
	// In shadow mode, Allowed is always true.
	s.Quota = &quota{!d.Allowed || d.Remaining == 0, d.Limit, d.Remaining, wholeSeconds(d.ResetAfter), s.rate == weir.Unlimited()}
	s.Time, s.BlockedUntil = usage.At, usage.BlockedUntil
	s.onRecord = s.blocked()
	for _, u := range usage.Rates {
		if counts(u.Rate) {
			s.onRecord = s.onRecord || u.Used > 0
			s.Rates = append(s.Rates, rateUsage{u.Rate.String(), u.Limit, u.Used, u.Remaining, u.ResetAt, u.FullAt, u.Rate == weir.InFlight(u.Limit)})
		}
	}
	return s
}

func (s standing) blocked() bool { return !s.BlockedUntil.IsZero() }

func counts(rate weir.Rate) bool { return rate != weir.Unlimited() && rate != weir.Deny() }

// wholeSeconds rounds up, so that whoever waits so long is not early.
func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
