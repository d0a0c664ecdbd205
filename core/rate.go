package weir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/quota"
	"github.com/weir/weir/core/internal/schedule"
)

const (
	maxRules  = 8
	minPeriod = time.Millisecond
	maxPeriod = 366 * day
	day       = 24 * time.Hour
)

// A Rate says how many requests a client may make. Build one with [Window],
// [Bucket], [Calendar], [InFlight], [Unlimited], [Deny] or [ParseRate], and join
// them with [Rate.And]. Rates are values and can be compared with ==.
//
// [New] rejects a number that is out of range. The zero Rate is no rate at all,
// never an unlimited one.
type Rate struct {
	count int // of rules; it may exceed maxRules, which check reports
	rules [maxRules]rule
}

type algorithm uint8

const (
	window algorithm = iota
	bucket
	calendar
	inFlight
	unlimited // never joined to another, and nor is deny
	deny
)

// A rule is one of the rates that are joined in a Rate, valid or not.
type rule struct {
	limit int64
	per   time.Duration // of a window or a bucket; a calendar's Period
	// extra is a bucket's burst, or the local date and time of a calendar's start.
	extra     int64
	zone      schedule.Zone // a calendar's
	algorithm algorithm
}

func (r rule) rate() Rate { return Rate{count: 1, rules: [maxRules]rule{r}} }

// Window returns a sliding window, which never admits more than limit requests
// in any span of length per. A hit counts from t until, not including, t+per.
// The limit is from 1 to 1e9, and per from 1 ms to 366 days.
//
// It is exact up to a limit of 100. Above that, quota may return up to 1% of
// per late, never early, so that a client's memory does not grow with the limit.
func Window(limit int, per time.Duration) Rate {
	return rule{algorithm: window, limit: int64(limit), per: per}.rate()
}

// Bucket returns a token bucket that starts full, gains refill tokens evenly
// over each per, and holds at most burst. A burst of 0 means refill. The ranges
// are those of [Window].
func Bucket(refill int, per time.Duration, burst int) Rate {
	if burst == 0 {
		burst = refill
	}
	return rule{algorithm: bucket, limit: int64(refill), per: per, extra: int64(burst)}.rate()
}

// A Period is the length of the periods of a [Calendar].
type Period int

// The periods of a calendar.
const (
	Daily Period = iota + 1
	Weekly
	Monthly
	Yearly
)

// String returns the period as [ParseRate] spells it, such as "month".
func (p Period) String() string {
	if name, ok := periodNames[p]; ok {
		return name
	}
	return fmt.Sprintf("Period(%d)", int(p))
}

// Calendar returns a quota that admits limit, from 1 to 1e15, in each period, and
// is whole again at each boundary. Keep it in a store, or a restart forgets it.
//
// start, cut to seconds, is any instant at which a period begins, such as a
// customer's billing date. The zero Time means UTC midnight, Mondays, the 1st and
// 1 January. Boundaries keep start's local time of day, in its location if that
// has an IANA name, and else at its offset. From 31 January come 28 February and
// 31 March.
//
// A client has one count for each kind of period. It is cleared only by a boundary
// at or after the end of the period in which it began, so no change of limit,
// start or zone hands out a period twice.
func Calendar(limit int, period Period, start time.Time) Rate {
	zone := schedule.ZoneOf(start)
	return rule{algorithm: calendar, limit: int64(limit), per: time.Duration(period), extra: zone.Local(start), zone: zone}.rate()
}

// InFlight returns a cap of n, from 1 to 10,000, on a client's requests in
// progress. A request holds one place whatever its cost. Middleware gives it back
// when the handler returns; elsewhere use [Actor.TryAcquire] and [Actor.Release].
func InFlight(n int) Rate { return rule{algorithm: inFlight, limit: int64(n)}.rate() }

// Unlimited returns a rate that counts nothing and writes no headers. A block
// still holds.
func Unlimited() Rate { return rule{algorithm: unlimited}.rate() }

// Deny returns a rate that refuses everything, as a cost that can never fit is
// refused: with no time to retry, and starting no block.
func Deny() Rate { return rule{algorithm: deny}.rate() }

// And returns a rate that needs both r and other to allow a request, and
// charges both or neither. Up to 8 rates can be joined. [Unlimited] adds nothing,
// [Deny] leaves nothing else, and of two [InFlight] the lower stays.
func (r Rate) And(other Rate) Rate {
	switch {
	case r.is(deny), other.count == 0, other.is(unlimited) && r.count > 0:
		return r
	case other.is(deny), r.is(unlimited):
		return other
	}
	for _, next := range other.list() {
		r.add(next)
	}
	r.count += other.count - len(other.list())
	return r
}

func (r *Rate) add(next rule) {
	isCap := func(r rule) bool { return r.algorithm == inFlight && r.check() == nil }
	if isCap(next) {
		if i := slices.IndexFunc(r.list(), isCap); i >= 0 {
			r.rules[i].limit = min(r.rules[i].limit, next.limit)
			return
		}
	}
	if r.count < maxRules {
		r.rules[r.count] = next
	}
	r.count++
}

func (r *Rate) is(a algorithm) bool { return r.count == 1 && r.rules[0].algorithm == a }

func (r *Rate) list() []rule { return r.rules[:min(r.count, maxRules)] }

// hash is quick, and not secret: rates come from the program, not from clients.
func (r *Rate) hash() (hash uint64) {
	const spread = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	mix := func(n int64) { hash = (hash ^ hash>>32 ^ uint64(n)) * spread }
	for i := range r.list() {
		rule := &r.rules[i]
		mix(rule.limit<<3 | int64(rule.algorithm))
		mix(int64(rule.per))
		if mix(rule.extra); rule.algorithm == calendar {
			for _, letter := range []byte(rule.zone.String()) {
				mix(int64(letter))
			}
		}
	}
	return hash
}

// forQuota returns a valid rule that counts something as package quota takes it.
func (r rule) forQuota() quota.Rule {
	out := quota.Rule{Terms: quota.Terms{Kind: quota.Window, Limit: r.limit, Per: int64(r.per)}}
	switch r.algorithm {
	case bucket:
		out.Kind, out.Burst = quota.Bucket, r.extra
	case calendar:
		out.Kind, out.Schedule = quota.Calendar, schedule.Schedule{Start: r.extra, Zone: r.zone, Period: schedule.Period(r.per)}
	case inFlight:
		out.Kind = quota.Places
	}
	return out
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
	switch r.algorithm {
	case window:
		return cmp.Or(checkCount("limit", r.limit, quota.MaxCount), checkPeriod(r.per))
	case bucket:
		err := cmp.Or(checkCount("refill", r.limit, quota.MaxCount), checkPeriod(r.per), checkCount("burst", r.extra, quota.MaxCount))
		if err == nil && !quota.FillsWithin(r.limit, int64(r.per), r.extra, quota.MaxSpan) {
			err = fmt.Errorf("burst %d takes over 100 years to fill", r.extra)
		}
		return err
	case calendar:
		if period := Period(r.per); period < Daily || period > Yearly {
			return fmt.Errorf("period %d is not Daily, Weekly, Monthly or Yearly", period)
		}
		if year := time.Unix(r.extra, 0).UTC().Year(); year < 0 || year > 9999 {
			return fmt.Errorf("the year %d of the start is not between 0 and 9999", year)
		}
		return checkCount("limit", r.limit, quota.MaxQuota)
	case inFlight:
		return checkCount("the number of places", r.limit, quota.MaxPlaces)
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
