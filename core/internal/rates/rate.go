// Package rates is what stands behind weir.Rate: joining rules and checking them, their
// text, and their form for use.
package rates

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/quota"
)

const (
	maxRules  = 8
	minPeriod = time.Millisecond
	maxPeriod = 366 * day
	day       = 24 * time.Hour
)

// These kinds count nothing, so they are in no Plan, and never joined to another.
const (
	Unlimited driver.Kind = 254
	Deny      driver.Kind = 255
)

// A Rate is rules that are joined, valid or not. Equal rates compare equal.
type Rate struct {
	count int // of rules; it may exceed maxRules, which Check reports
	rules [maxRules]driver.Rule
}

// Of returns the Rate of one rule.
func Of(terms driver.Terms, schedule driver.Schedule) Rate {
	return Rate{count: 1, rules: [maxRules]driver.Rule{{Terms: terms, Schedule: schedule}}}
}

// Counted returns a Rate of any kind but a calendar.
func Counted(kind driver.Kind, limit int, per time.Duration, burst int) Rate {
	if kind == driver.Bucket && burst == 0 {
		burst = limit
	}
	return Of(driver.Terms{Kind: kind, Limit: int64(limit), Per: int64(per), Burst: int64(burst)}, driver.Schedule{})
}

// Soften makes r's quotas soft.
func (r *Rate) Soften() {
	for i := range r.Rules() {
		r.rules[i].Soft = r.rules[i].IsQuota()
	}
}

// Rules returns none for the zero Rate.
func (r *Rate) Rules() []driver.Rule { return r.rules[:min(r.count, maxRules)] }

// Part returns the Rate of one of r's rules.
func (r *Rate) Part(index int) Rate {
	return Rate{count: 1, rules: [maxRules]driver.Rule{r.rules[index]}}
}

// Is reports whether r is one rule of that kind.
func (r *Rate) Is(kind driver.Kind) bool { return r.count == 1 && r.rules[0].Kind == kind }

// Join adds other to r.
func (r *Rate) Join(other *Rate) {
	switch {
	case r.Is(Deny), other.count == 0, other.Is(Unlimited) && r.count > 0:
	case other.Is(Deny), r.Is(Unlimited):
		*r = *other
	default:
		for _, next := range other.Rules() {
			r.add(next)
		}
		r.count += other.count - len(other.Rules())
	}
}

func (r *Rate) add(next driver.Rule) {
	isCap := func(r driver.Rule) bool { return r.Kind == driver.InFlight && check(&r) == nil }
	if i := slices.IndexFunc(r.Rules(), isCap); i >= 0 && isCap(next) {
		r.rules[i].Limit = min(r.rules[i].Limit, next.Limit)
		return
	}
	if r.count < maxRules {
		r.rules[r.count] = next
	}
	r.count++
}

// Check returns what is wrong with r, if anything.
func (r *Rate) Check() error {
	if r.count == 0 {
		return errors.New("the rate is the zero Rate; build one with Window, Bucket or ParseRate")
	}
	if r.count > maxRules {
		return fmt.Errorf("%d rates are joined; the most is %d", r.count, maxRules)
	}
	for i := range r.Rules() {
		if err := check(&r.rules[i]); err != nil {
			return fmt.Errorf("rate %s: %w", format(&r.rules[i]), err)
		}
		for j := range i {
			if a, b := &r.rules[j], &r.rules[i]; a.Kind == driver.Calendar && b.Kind == a.Kind && a.Per == b.Per && a.Schedule != b.Schedule {
				return fmt.Errorf("rates %s and %s share a count, so they need the same start and zone", format(a), format(b))
			}
		}
	}
	return nil
}

func check(r *driver.Rule) error {
	switch r.Kind {
	case driver.Window:
		return cmp.Or(checkCount("limit", r.Limit, driver.MaxCount), checkPeriod(time.Duration(r.Per)))
	case driver.Bucket:
		err := cmp.Or(checkCount("refill", r.Limit, driver.MaxCount), checkPeriod(time.Duration(r.Per)), checkCount("burst", r.Burst, driver.MaxCount))
		if err == nil && !quota.FillsWithin(r.Limit, r.Per, r.Burst, driver.MaxSpan) {
			err = fmt.Errorf("burst %d takes over 100 years to fill", r.Burst)
		}
		return err
	case driver.Calendar:
		if r.Per < driver.Daily || r.Per > driver.Yearly {
			return fmt.Errorf("period %d is not Daily, Weekly, Monthly or Yearly", r.Per)
		}
		if year := time.Unix(r.Start, 0).UTC().Year(); year < 0 || year > 9999 {
			return fmt.Errorf("the year %d of the start is not between 0 and 9999", year)
		}
		return checkCount("limit", r.Limit, driver.MaxQuota)
	case driver.Total:
		if r.Limit < 0 || r.Limit > driver.MaxQuota {
			return fmt.Errorf("limit %d is not between 0 and %d", r.Limit, int64(driver.MaxQuota))
		}
	case driver.InFlight:
		return checkCount("the number of places", r.Limit, driver.MaxPlaces)
	}
	return nil
}

func checkCount(what string, count, most int64) error {
	if count < 1 || count > most {
		return fmt.Errorf("%s %d is not between 1 and %d", what, count, most)
	}
	return nil
}

func checkPeriod(per time.Duration) error {
	switch {
	case per > 0 && per < minPeriod:
		return fmt.Errorf("period %v is under 1ms; a bare number is nanoseconds, so did you mean %d*time.Second?", per, int64(per))
	case per < minPeriod || per > maxPeriod:
		return fmt.Errorf("period %v is not between 1ms and 366 days", per)
	}
	return nil
}
