package weiradmin

import (
	"context"
	"slices"
	"strings"
	"time"

	weir "github.com/weir/weir/core"
)

// A standing is where a client stands under one limiter at one moment. Unless Time is
// set it has only the rate: the failure policy's guess is never shown.
type standing struct {
	Time         time.Time `json:"time,omitzero"`
	BlockedUntil time.Time `json:"blocked_until,omitzero"`
	Rates        []count   `json:"rates,omitempty"` // those that count
	// UnknownKey means that the client has no budget, and rate is what its address gets.
	UnknownKey bool `json:"unknown_key,omitempty"`

	rate weir.Rate
}

// A count is where a client stands under one of its rates.
type count struct {
	Rate        string    `json:"rate"`
	Limit       int       `json:"limit"`
	Used        int       `json:"used"`
	Remaining   int       `json:"remaining"`
	ResetAt     time.Time `json:"reset_at,omitzero"`
	FullAt      time.Time `json:"full_at,omitzero"`
	InFlight    bool      `json:"in_flight,omitempty"`
	Quota       bool      `json:"quota,omitempty"`
	Soft        bool      `json:"soft,omitempty"`
	Granted     int       `json:"granted,omitempty"`
	PeriodStart time.Time `json:"period_start,omitzero"` // in the calendar's zone
	Previous    int       `json:"previous,omitempty"`
}

func (b budget) read(ctx context.Context) (s standing) {
	if b.failed != nil {
		return s
	}
	rate, known, err := b.actor.Rate(ctx)
	if s.rate, s.UnknownKey = rate, !known; err != nil || !known {
		return s
	}
	usage, err := b.actor.At(rate).Usage(ctx)
	if err != nil {
		return s
	}
	s.Time, s.BlockedUntil = usage.At, usage.BlockedUntil
	for _, u := range usage.Rates {
		if text := u.Rate.String(); counts(u.Rate) {
			s.Rates = append(s.Rates, count{
				Rate: text, Limit: u.Limit, Used: u.Used, Remaining: u.Remaining, ResetAt: u.ResetAt, FullAt: u.FullAt,
				InFlight: strings.HasSuffix(text, " in flight"), Quota: u.Rate.HasQuota(), Soft: strings.HasSuffix(text, " soft"),
				Granted: u.Granted, PeriodStart: u.PeriodStart, Previous: u.Previous,
			})
		}
	}
	return s
}

func counts(rate weir.Rate) bool { return rate != weir.Unlimited() && rate != weir.Deny() }

// Answered reports whether the figures are there.
func (s standing) Answered() bool { return !s.Time.IsZero() }

func (s standing) Blocked() bool { return !s.BlockedUntil.IsZero() }

func (s standing) Denied() bool { return s.rate == weir.Deny() && (s.Answered() || s.UnknownKey) }

func (s standing) Quotas() []count {
	return slices.DeleteFunc(slices.Clone(s.Rates), func(c count) bool { return !c.Quota })
}

func (s standing) Throttles() []count {
	return slices.DeleteFunc(slices.Clone(s.Rates), func(c count) bool { return c.Quota })
}

// QuotaUsed returns the highest count of a quota.
func (s standing) QuotaUsed() (used int) {
	for _, c := range s.Quotas() {
		used = max(used, c.Used)
	}
	return used
}

// limited reports whether a request would be refused, but for shadow mode.
func (s standing) limited() bool {
	return s.Blocked() || s.Denied() || slices.ContainsFunc(s.Rates, count.Refuses)
}

// throttled reports whether Unthrottle has anything to clear.
func (s standing) throttled() bool {
	return s.Blocked() || slices.ContainsFunc(s.Throttles(), count.onRecord)
}

func (s standing) counted() bool { return slices.ContainsFunc(s.Rates, count.onRecord) }

func (s standing) onRecord() bool { return s.Blocked() || s.counted() }

func (c count) onRecord() bool { return c.Used > 0 || c.Granted > 0 || c.Previous > 0 }

func (c count) Refuses() bool { return c.Remaining == 0 && !c.Soft }

// PeriodEnd is in the calendar's zone.
func (c count) PeriodEnd() time.Time { return c.ResetAt.In(c.PeriodStart.Location()) }

// share is above 1 for an overage. Credit that was never granted nor used has a share of 0.
func (c count) share() float64 { return float64(c.Used) / float64(max(c.Limit, 1)) }

// Percent rounds down, so that 100 means that nothing is left.
func (c count) Percent() int64 { return int64(float64(c.Used) * 100 / float64(max(c.Limit, 1))) }

// Filled is the width of a bar, in percent.
func (c count) Filled() int64 { return min(c.Percent(), 100) }

// wholeSeconds rounds up, so that whoever waits so long is not early.
func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
