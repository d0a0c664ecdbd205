// Package quota is the arithmetic of rate limiting: what one client has spent
// under sliding windows, token buckets and blocks. It has no locks and no
// clock. Times are nanoseconds, given by the caller, and must not step back.
package quota

import (
	"cmp"
	"math/bits"
	"time"
)

const (
	// MaxCount is the largest limit, refill or burst.
	MaxCount = 1_000_000_000
	// MaxSpan is 100 years: the longest block, and the longest a bucket takes to fill.
	MaxSpan = 36525 * int64(24*time.Hour)
	// MaxTime is in the year 2144, which leaves room in an int64 for MaxSpan and maxHiddenSpan.
	MaxTime = 5_500_000_000_000_000_000

	// maxHiddenSpan bounds how long a bucket remembers spending above its burst.
	maxHiddenSpan = MaxSpan / 10
	// maxExact is the largest limit at which a window records each hit apart.
	maxExact = 100
)

// A Rule is one window or bucket. Set Limit, Per and Burst, and call [Prepare].
type Rule struct {
	Limit int64 // hits in a window, or tokens refilled, in each Per
	Per   int64
	Burst int64 // 0 for a window

	Capacity int64 // the most admitted at one instant; set by Prepare

	// try judges cost under the rule. With charge, which needs the counter to
	// have adopted the rule, it also records a cost that fits.
	try func(c *counter, r *Rule, now, cost int64, charge bool) Verdict

	slot      int64 // rules with equal slots share a counter
	grain     int64 // window: hits within one grain share a record
	token     int64 // bucket: one token takes token + tokenRem/Limit to refill
	tokenRem  int64
	maxHidden int64 // bucket: the tokens refilled in maxHiddenSpan
	bare      links // shared by all counters that need no links of their own
}

// Prepare readies rules that apply together. They must not be copied afterwards.
func Prepare(rules []Rule) {
	for i := range rules {
		r := &rules[i]
		r.bare.rule, r.try = r, (*counter).tryWindow
		r.Capacity, r.slot = cmp.Or(r.Burst, r.Limit), r.Per<<4
		switch {
		case r.isBucket():
			r.slot, r.try = r.slot|8, (*counter).tryBucket
			r.token, r.tokenRem = r.Per/r.Limit, r.Per%r.Limit
			r.maxHidden = MaxCount
			if FillsWithin(r.Limit, r.Per, MaxCount, maxHiddenSpan) {
				break
			}
			r.maxHidden, _ = mulDiv(maxHiddenSpan, r.Limit, 0, r.Per)
		case r.Limit > maxExact:
			r.grain = r.Per / 100
		default:
			r.grain = 1
		}
		// Joined rules of one algorithm and period each need a counter.
		for j := range i {
			if rules[j].slot == r.slot {
				r.slot++
			}
		}
	}
}

// Span is how long r takes to give back its whole capacity.
func (r *Rule) Span() int64 {
	if r.isBucket() {
		return r.timeToRefill(r.Burst, 0)
	}
	return r.Per
}

func (r *Rule) isBucket() bool { return r.Burst != 0 }

// equals compares r with a rule of the same slot.
func (r *Rule) equals(other *Rule) bool { return r.Limit == other.Limit && r.Burst == other.Burst }

// FillsWithin reports whether refill tokens each per add up to burst within span.
func FillsWithin(refill, per, burst, span int64) bool {
	needHi, needLo := bits.Mul64(uint64(burst), uint64(per))
	haveHi, haveLo := bits.Mul64(uint64(refill), uint64(span))
	return needHi < haveHi || needHi == haveHi && needLo <= haveLo
}

// mulDiv divides a*b+c, which may need 128 bits, by d. The quotient must fit.
func mulDiv(a, b, c, d int64) (quo, rem int64) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(c), 0)
	q, r := bits.Div64(hi+carry, lo, uint64(d))
	return int64(q), int64(r)
}
