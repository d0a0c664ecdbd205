package weir

import (
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/rates"
)

// A Rate says how many requests a client may make. Build one with [Window],
// [Bucket], [Calendar], [Total], [InFlight], [Unlimited], [Deny] or [ParseRate], and join
// them with [Rate.And]. Rates are values and can be compared with ==.
//
// [New] rejects a number that is out of range. The zero Rate is no rate at all,
// never an unlimited one.
type Rate struct{ rules rates.Rate }

// Window returns a sliding window, which never admits more than limit requests
// in any span of length per. A hit counts from t until, not including, t+per.
// The limit is from 1 to 1e9, and per from 1 ms to 366 days.
//
// It is exact up to a limit of 100. Above that, quota may return up to 1% of
// per late, never early, so that a client's memory does not grow with the limit.
func Window(limit int, per time.Duration) Rate {
	return Rate{rates.Counted(driver.Window, limit, per, 0)}
}

// Bucket returns a token bucket that starts full, gains refill tokens evenly
// over each per, and holds at most burst. A burst of 0 means refill. The ranges
// are those of [Window].
func Bucket(refill int, per time.Duration, burst int) Rate {
	return Rate{rates.Counted(driver.Bucket, refill, per, burst)}
}

// A Period is the length of the periods of a [Calendar].
type Period int

// The periods of a calendar.
const (
	Daily   Period = driver.Daily
	Weekly  Period = driver.Weekly
	Monthly Period = driver.Monthly
	Yearly  Period = driver.Yearly
)

// String returns the period as [ParseRate] spells it, such as "month".
func (p Period) String() string { return rates.PeriodName(int(p)) }

// Calendar returns a quota that admits limit, from 1 to 1e15, in each period, and
// is whole again at each boundary. A monthly or yearly one needs [WithStore].
//
// start, cut to seconds, is any instant at which a period begins, such as a
// customer's billing date. The zero Time means UTC midnight, Mondays, the 1st and
// 1 January. Boundaries keep start's local time of day, in its location if that
// has an IANA name, and else at its offset. From 31 January come 28 February and
// 31 March.
//
// A client has one count for each kind of period, which the first boundary after its
// last charge clears. A new start or zone can bring that forward once in a period.
func Calendar(limit int, period Period, start time.Time) Rate {
	return Rate{rates.Of(driver.Terms{Kind: driver.Calendar, Limit: int64(limit), Per: int64(period)}, rates.ScheduleFrom(start))}
}

// Total returns a quota that admits limit, from 0 to 1e15, and never renews. Prepaid
// credit is Total(0) and [Actor.Grant]. It needs [WithStore].
func Total(limit int) Rate { return Rate{rates.Counted(driver.Total, limit, 0, 0)} }

// InFlight returns a cap of n, from 1 to 10,000, on a client's requests in
// progress. A request holds one place whatever its cost. Middleware gives it back
// when the handler returns; elsewhere use [Actor.TryAcquire] and [Actor.Release].
func InFlight(n int) Rate { return Rate{rates.Counted(driver.InFlight, n, 0, 0)} }

// Unlimited returns a rate that counts nothing and writes no headers. A block
// still holds.
func Unlimited() Rate { return Rate{rates.Counted(rates.Unlimited, 0, 0, 0)} }

// Deny returns a rate that refuses everything, as a cost that can never fit is
// refused: with no time to retry, and starting no block.
func Deny() Rate { return Rate{rates.Counted(rates.Deny, 0, 0, 0)} }

// And returns a rate that needs both r and other to allow a request, and
// charges both or neither. Up to 8 rates can be joined. [Unlimited] adds nothing,
// [Deny] leaves nothing else, and of two [InFlight] the lower stays.
func (r Rate) And(other Rate) Rate {
	r.rules.Join(&other.rules)
	return r
}

// Soft returns r with quotas that count and never refuse, for selling overage.
func (r Rate) Soft() Rate {
	r.rules.Soften()
	return r
}

// HasQuota reports whether r is, or has among its joined rates, a [Calendar] or a [Total].
func (r Rate) HasQuota() bool {
	return slices.ContainsFunc(r.rules.Rules(), func(rule driver.Rule) bool { return rule.IsQuota() })
}
