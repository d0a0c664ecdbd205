package quota

import (
	"math/bits"

	"github.com/weir/weir/core/driver"
)

// The Values of a bucket.
const (
	endsFraction = iota // in parts of 1/Limit
	hiddenTokens        // see level
	debtAbove           // the tokens spent, hidden or not, above which the rest are debt; 0 for no debt
)

// maxAboveSpan bounds how long a bucket remembers spending above its burst.
const maxAboveSpan = driver.MaxSpan / 10

func init() { kinds[driver.Bucket] = bucket{} }

// A bucket's counter is the time at which it is full again, Ends and a fraction of a
// nanosecond, so that it refills without being written.
type bucket struct{}

// A level is what a bucket has spent: whole + part/Per tokens.
//
// Hidden tokens were spent under a larger burst. They do not count against the
// present one and are refilled last, but they count again if the larger burst
// returns, so that switching between two rates hands out nothing.
//
// Debt is the part of the level that was forced past the burst. It is refilled
// first, and no change of rate hides it. Together they are at most maxAbove.
type level struct {
	whole, part, hidden, debt int64
}

// used rounds the level up to the tokens that cannot be taken.
func (l level) used() int64 { return l.whole + min(l.part, 1) }

// hiding sets tokens apart from a level that has none hidden.
func (l level) hiding(tokens int64) level {
	if l.whole < tokens {
		return level{hidden: l.whole}
	}
	return level{l.whole - tokens, l.part, tokens, l.debt}
}

// total is all that c has spent, hidden or not.
func (bucket) total(c *Counter, now int64) (l level) {
	if c.Ends >= now {
		l.whole, l.part = mulDiv(c.Ends-now, c.Limit, c.Values[endsFraction], c.Per)
	}
	return l
}

// level reads c with the given number of tokens hidden.
func (b bucket) level(c *Counter, now, hidden int64) level {
	l := b.total(c, now)
	if c.Values[debtAbove] > 0 {
		l.debt = max(0, l.used()-c.Values[debtAbove])
	}
	return l.hiding(hidden)
}

func (bucket) setLevel(c *Counter, now int64, l level) {
	span, fraction := mulDiv(l.whole+l.hidden, c.Per, l.part, c.Limit)
	c.Ends, c.Values[endsFraction], c.Values[hiddenTokens], c.Values[debtAbove] = now+span, fraction, l.hidden, 0
	if l.debt > 0 {
		c.Values[debtAbove] = l.used() + l.hidden - l.debt
	}
}

// timeToRefill is how long whole + part/Per tokens take, rounded up.
func timeToRefill(terms *driver.Terms, whole, part int64) int64 {
	span, _ := mulDiv(whole, terms.Per, part+terms.Limit-1, terms.Limit)
	return span
}

// FillsWithin reports whether refill tokens in each per add up to burst within span.
func FillsWithin(refill, per, burst, span int64) bool {
	needHigh, needLow := bits.Mul64(uint64(burst), uint64(per))
	haveHigh, haveLow := bits.Mul64(uint64(refill), uint64(span))
	return needHigh < haveHigh || needHigh == haveHigh && needLow <= haveLow
}

// maxAbove is the most that a bucket remembers above its burst.
func maxAbove(terms *driver.Terms) int64 {
	if FillsWithin(terms.Limit, terms.Per, driver.MaxCount, maxAboveSpan) {
		return driver.MaxCount
	}
	tokens, _ := mulDiv(maxAboveSpan, terms.Limit, 0, terms.Per)
	return tokens
}

// adopt keeps what was spent. Until now, the bucket has refilled at the old pace.
func (b bucket) adopt(c *Counter, terms *driver.Terms, at Time) {
	l, most := b.level(c, at.Now, 0), maxAbove(terms)
	if l.debt > most {
		l.whole, l.debt = l.whole-(l.debt-most), most
	}
	l = l.hiding(max(0, l.used()-l.debt-terms.Burst))
	l.hidden = min(l.hidden, most-l.debt)
	c.Terms = *terms
	b.setLevel(c, at.Now, l)
}

func (b bucket) try(c *Counter, _ *driver.Rule, at Time, d demand) (v driver.Verdict) {
	l := b.total(c, at.Now)
	if c.Values[hiddenTokens]|c.Values[debtAbove] != 0 {
		l = b.level(c, at.Now, c.Values[hiddenTokens])
	}
	v.Left = c.Burst - l.used()
	if d.cost > v.Left {
		v.Wait = timeToRefill(&c.Terms, l.whole+d.cost-c.Burst, l.part)
	} else if d.record {
		if v.Backlog = max(0, c.Ends-at.Now); l.hidden > 0 {
			v.Backlog, _ = mulDiv(l.whole, c.Per, l.part, c.Limit)
		}
		v.Left -= d.cost
		l.whole += d.cost
		b.setLevel(c, at.Now, l)
	}
	if part := l.part; l.used() > 0 {
		if part == 0 {
			part = c.Per
		}
		v.Reset = timeToRefill(&c.Terms, 0, part)
	}
	return v
}

func (b bucket) force(c *Counter, _ *driver.Rule, at Time, cost, age int64) {
	l, most := b.level(c, at.Now, c.Values[hiddenTokens]), maxAbove(&c.Terms)
	cost = min(cost, c.Burst+most)
	if age >= timeToRefill(&c.Terms, cost, 0) {
		return
	}
	refilled, _ := mulDiv(age, c.Limit, 0, c.Per)
	l.whole += min(cost-refilled, c.Burst+most-l.used())
	l.debt = max(l.debt, l.used()-c.Burst)
	l.hidden = min(l.hidden, most-l.debt)
	b.setLevel(c, at.Now, l)
}

// refund returns the part of a hit that has not been refilled. Tokens come back
// in the order they were spent, so a hit's own start to once the backlog ahead
// of it has, and those that are kept come back first.
func (b bucket) refund(c *Counter, _ *driver.Rule, at Time, h hit) {
	cost, refilling := min(h.cost, c.Burst), max(0, at.Now-h.at-h.backlog)
	if h.keep >= cost || refilling >= timeToRefill(&c.Terms, cost, 0) {
		return
	}
	l := b.level(c, at.Now, c.Values[hiddenTokens])
	before, stays := l.used(), h.keep
	if refilling >= timeToRefill(&c.Terms, h.keep, 0) {
		stays, l.part = mulDiv(refilling, c.Limit, l.part, c.Per)
	}
	if l.whole += stays - cost; l.whole < 0 {
		l.whole, l.part = 0, 0
	}
	l.debt = max(0, l.debt-(before-l.used()))
	b.setLevel(c, at.Now, l)
}

func (b bucket) untilFull(c *Counter, _ *driver.Rule, at Time) int64 {
	if c.Values[hiddenTokens] == 0 {
		return b.lasts(c, at)
	}
	l := b.level(c, at.Now, c.Values[hiddenTokens])
	return timeToRefill(&c.Terms, l.whole, l.part)
}

func (bucket) lasts(c *Counter, at Time) int64 {
	return c.Ends + min(c.Values[endsFraction], 1) - at.Now
}

func (b bucket) spent(c *Counter, at Time) int64 {
	return b.level(c, at.Now, c.Values[hiddenTokens]).used()
}

func (bucket) span(terms *driver.Terms) int64 { return timeToRefill(terms, terms.Burst, 0) }
