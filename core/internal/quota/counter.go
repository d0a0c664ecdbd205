package quota

// A counter is what a client has spent under one rule. It is 24 bytes, so that
// with its lock the usual client fits one 32-byte allocation.
//
//	        at                 n                   m
//	window  its newest record  hits in the window  hits in the newest record
//	bucket  full again at      ... plus n/Limit    tokens spent above the burst
//	block   its end
type counter struct {
	*links
	at   int64
	n, m uint32
}

// links holds what most counters can share: they point at their rule's bare
// links until they need a successor or a log, and call own before writing.
type links struct {
	rule *Rule
	next *counter
	log  hitLog
}

func (c *counter) own() *links {
	if c.links == &c.rule.bare {
		c.links = &links{rule: c.rule}
	}
	return c.links
}

// A Verdict is one rule's answer to a cost.
type Verdict struct {
	Left    int64
	Wait    int64 // until the cost fits; 0 if it does
	Reset   int64 // until more is left; 0 if nothing is spent
	Backlog int64 // bucket: until what was spent before this cost is refilled
}

// outranks reports whether v rather than w is the one to tell the client.
func (v Verdict) outranks(w Verdict) bool {
	if v.Wait != w.Wait {
		return v.Wait > w.Wait
	}
	if v.Left != w.Left {
		return v.Left < w.Left
	}
	return v.Reset > w.Reset
}

// adopt moves c to r, a rule of the same slot.
func (c *counter) adopt(r *Rule, now int64) {
	if c.rule == r {
		return
	}
	if r.isBucket() && !r.equals(c.rule) {
		c.setLevel(r, now, c.level(r, now))
	}
	if c.links == &c.rule.bare {
		c.links = &r.bare
	} else {
		c.rule = r
	}
}

// expiry is the time from which c holds nothing.
func (c *counter) expiry() int64 {
	switch {
	case c.rule == blockRule:
		return c.at
	case c.rule.isBucket():
		return c.at + int64(min(c.n, 1))
	case c.n == 0:
		return 0
	}
	return c.at + c.rule.Per
}
