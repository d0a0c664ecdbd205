package weir

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

const (
	maxRules  = 8
	minPeriod = time.Millisecond
	maxPeriod = 366 * day
	day       = 24 * time.Hour
)

// A Rate says how many requests a client may make. Build one with [Window],
// [Bucket] or [ParseRate]. Rates are values and can be compared with ==.
//
// Counts run from 1 to 1e9 and periods from 1 ms to 366 days; [New] rejects
// anything else. The zero Rate is no rate at all, never an unlimited one.
type Rate struct {
	count int // of rules; it may exceed maxRules, which check reports
	rules [maxRules]rule
}

type algorithm int

const (
	window algorithm = iota
	bucket
)

type rule struct {
	algorithm algorithm
	limit     int
	per       time.Duration
	burst     int
}

// Window returns a sliding window, which never admits more than limit requests
// in any span of length per. A hit counts from t until, not including, t+per.
//
// It is exact up to a limit of 100. Above that, quota may return up to 1% of
// per late, never early, so that a client's memory does not grow with the limit.
func Window(limit int, per time.Duration) Rate {
	return Rate{count: 1, rules: [maxRules]rule{{window, limit, per, 0}}}
}

// Bucket returns a token bucket that starts full, gains refill tokens evenly
// over each per, and holds at most burst. A burst of 0 means refill.
func Bucket(refill int, per time.Duration, burst int) Rate {
	if burst == 0 {
		burst = refill
	}
	return Rate{count: 1, rules: [maxRules]rule{{bucket, refill, per, burst}}}
}

// And returns a rate that needs both r and other to allow a request, and
// charges both or neither. Up to 8 rates can be joined.
func (r Rate) And(other Rate) Rate {
	if r.count < maxRules {
		copy(r.rules[r.count:], other.rules[:])
	}
	r.count += other.count
	return r
}

func (r *Rate) list() []rule { return r.rules[:min(r.count, maxRules)] }

// hash is quick, and not secret: rates come from the program, not from clients.
func (r *Rate) hash() (hash uint64) {
	const spread = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	for _, rule := range r.list() {
		for _, number := range [...]int64{int64(rule.limit), int64(rule.per), int64(rule.burst)} {
			hash = (hash ^ hash>>32 ^ uint64(number)) * spread
		}
	}
	return hash
}

func (r rule) forQuota() quota.Rule {
	terms := quota.Terms{Kind: quota.Window, Limit: int64(r.limit), Per: int64(r.per), Burst: int64(r.burst)}
	if r.algorithm == bucket {
		terms.Kind = quota.Bucket
	}
	return quota.Rule{Terms: terms}
}

func (r *Rate) check() error {
	if r.count == 0 {
		return errors.New("the rate is the zero Rate; build one with Window, Bucket or ParseRate")
	}
	if r.count > maxRules {
		return fmt.Errorf("%d rates are joined; the most is %d", r.count, maxRules)
	}
	for _, rule := range r.list() {
		if err := rule.check(); err != nil {
			return fmt.Errorf("rate %v: %w", rule, err)
		}
	}
	return nil
}

func (r rule) check() error {
	count := "limit"
	if r.algorithm == bucket {
		count = "refill"
	}
	switch {
	case r.limit < 1 || r.limit > quota.MaxCount:
		return fmt.Errorf("%s %d is not between 1 and %d", count, r.limit, quota.MaxCount)
	case r.per > 0 && r.per < minPeriod:
		return fmt.Errorf("period %v is under 1ms; a bare number is nanoseconds, so did you mean %d*time.Second?", r.per, int64(r.per))
	case r.per < minPeriod || r.per > maxPeriod:
		return fmt.Errorf("period %v is not between 1ms and 366 days", r.per)
	case r.algorithm == window:
		return nil
	case r.burst < 1 || r.burst > quota.MaxCount:
		return fmt.Errorf("burst %d is not between 1 and %d", r.burst, quota.MaxCount)
	case !quota.FillsWithin(int64(r.limit), int64(r.per), int64(r.burst), quota.MaxSpan):
		return fmt.Errorf("burst %d takes over 100 years to fill", r.burst)
	}
	return nil
}
