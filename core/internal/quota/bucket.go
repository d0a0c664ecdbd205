package quota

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
	l := c.level(r, now)
	v := Verdict{Left: r.Burst - l.used()}
	if cost > v.Left {
		v.Wait = r.timeToRefill(l.whole+cost-r.Burst, l.part)
	} else if charge {
		if cost == 1 && c.m == 0 {
			v.Backlog = c.spendOne(r, now)
		} else {
			v.Backlog, _ = mulDiv(l.whole, r.Per, l.part, r.Limit)
			c.setLevel(r, now, level{l.whole + cost, l.part, l.hidden})
		}
		v.Left -= cost
		l.whole += cost
	}
	if l.part > 0 {
		v.Reset = r.timeToRefill(0, l.part)
	} else if l.whole > 0 {
		v.Reset = r.token + min(r.tokenRem, 1)
	}
	return v
}

// spendOne is the usual charge, which needs no division.
func (c *counter) spendOne(r *Rule, now int64) (backlog int64) {
	at, rem := c.at, int64(c.n)
	if at < now {
		at, rem = now, 0
	}
	backlog = at - now
	if rem += r.tokenRem; rem >= r.Limit {
		at, rem = at+1, rem-r.Limit
	}
	c.at, c.n = at+r.token, uint32(rem)
	return backlog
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
