package weir

import (
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/rates"
)

// ParseRate reads a rate as people and other limiters write it, in any letter case:
//
//	5/min                  a window; also 5/m, 5 per minute, 5r/m, 5 rpm and 5-M
//	100/15m                a window of 15 minutes; also 100 per 15 minutes
//	1k/h                   1000/h, as 2M/day is two million
//	0.5/s                  1/2s, the least whole count at that pace
//	10/s burst 20          a bucket; also 10r/s burst=20
//	10/s burst 20, 1000/h  both; also with a semicolon or "and"
//	4 in flight
//	unlimited
//	deny
//	1000/calendar month    also day, week and year; from midnight UTC
//	5M/calendar month soft
//	1000 total
//	1000/calendar day in Europe/Berlin
//	1000/calendar month from 2026-01-31T09:00:00 in +05:30
//
// The units are ms, s, m, h, d and w, or their names; M is a minute, never a
// month. A period may also be anything that [time.ParseDuration] reads.
func ParseRate(s string) (Rate, error) {
	rules, err := rates.Parse(s)
	return Rate{rules}, err
}

// ParseDuration reads a length of time as Weir's configuration file and admin page
// do. It takes all that [time.ParseDuration] does, such as 1h30m, and also one number
// with any unit of [ParseRate], in any letter case: 1d, 2w, 15 minutes or 1.5 Days.
// A day is always 24 hours.
func ParseDuration(s string) (time.Duration, error) { return rates.ParseDuration(s) }

// String writes r as [ParseRate] reads it, as in "10/s burst 20, 1000/h".
func (r Rate) String() string { return r.rules.String() }

// MarshalText writes r as [Rate.String] does, and the zero Rate as empty text.
// It fails for a rate that [New] would reject, which could not be read back.
func (r Rate) MarshalText() ([]byte, error) {
	if r == (Rate{}) {
		return []byte{}, nil
	}
	if err := r.rules.Check(); err != nil {
		return nil, fmt.Errorf("weir: %w", err)
	}
	return []byte(r.String()), nil
}

// UnmarshalText reads what [ParseRate] does, and empty text as the zero Rate.
// After an error r is unchanged.
func (r *Rate) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*r = Rate{}
		return nil
	}
	rate, err := ParseRate(string(text))
	if err == nil {
		*r = rate
	}
	return err
}
