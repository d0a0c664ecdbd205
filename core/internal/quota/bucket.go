package quota

import "cmp"

// A level is what a bucket has spent: whole + part/Per tokens.
//
// Hidden tokens were spent under a larger burst. They do not count against the
// present one and are refilled last, but they count again if the larger burst
// returns, so that switching between two rates hands out nothing.
type level struct {
	whole, part, hidden int64
}

// used rounds the level up to the tokens that cannot be taken.
func (l level) used() int64 { return l.whole + min(l.part, 1) }

// level reads c as r sees it. Until now, c has refilled under its own rule.
func (c *counter) level(r *Rule, now int64) level {
	if c.at < now {
		return level{}
	}
	var l level
	l.whole, l.part = mulDiv(c.at-now, c.rule.Limit, int64(c.n), r.Per)
	hidden := int64(c.m)
	if !r.equals(c.rule) {
		hidden = max(0, l.used()-r.Burst)
	}
	if l.whole < hidden {
		return level{hidden: l.whole}
	}
	return level{l.whole - hidden, l.part, min(hidden, r.maxHidden)}
}

func (c *counter) setLevel(r *Rule, now int64, l level) {
	span, rem := mulDiv(l.whole+l.hidden, r.Per, l.part, r.Limit)
	c.at, c.n, c.m = now+span, uint32(rem), uint32(l.hidden)
}

// timeToRefill is how long whole + part/Per tokens take, rounded up.
func (r *Rule) timeToRefill(whole, part int64) int64 {
	span, _ := mulDiv(whole, r.Per, part+r.Limit-1, r.Limit)
	return span
}

func (c *counter) tryBucket(r *Rule, now, cost int64, charge bool) Verdict {
	// Usually one token is asked for, it refills in whole nanoseconds and none
	// are hidden. Then one division gives what the general way below does.
	if charge && cost == 1 && r.tokenRem == 0 && c.n == 0 && c.m == 0 {
		backlog := max(c.at-now, 0)
		whole, part := int64(uint64(backlog)/uint64(r.token)), int64(uint64(backlog)%uint64(r.token))
		left, reset := r.Burst-whole, r.token
		if part > 0 {
			left, reset = left-1, part
		}
		if left == 0 {
			return Verdict{Wait: reset, Reset: reset}
		}
		c.at = now + backlog + r.token
		return Verdict{Left: left - 1, Reset: reset, Backlog: backlog}
	}

	l := c.level(r, now)
	v := Verdict{Left: r.Burst - l.used()}
	if cost > v.Left {
		v.Wait = r.timeToRefill(l.whole+cost-r.Burst, l.part)
	} else if charge {
		v.Backlog, _ = mulDiv(l.whole, r.Per, l.part, r.Limit)
		v.Left -= cost
		l.whole += cost
		c.setLevel(r, now, l)
	}
	if l.used() > 0 {
		v.Reset = r.timeToRefill(0, cmp.Or(l.part, r.Per))
	}
	return v
}

// refundBucket returns the part of a hit that has not been refilled. Tokens
// come back in the order they were spent, so a hit's own start to once the
// backlog ahead of it has.
func (c *counter) refundBucket(now int64, h Hit) {
	r := c.rule
	cost := min(h.Cost, r.Burst)
	refilling := max(0, now-h.At-h.Backlog)
	if refilling >= r.timeToRefill(cost, 0) {
		return
	}
	l := c.level(r, now)
	whole, part := mulDiv(refilling, r.Limit, l.part, r.Per)
	l.whole, l.part = l.whole+whole-cost, part
	if l.whole < 0 {
		l.whole, l.part = 0, 0
	}
	c.setLevel(r, now, l)
}
