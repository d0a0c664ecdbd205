package quota

import "slices"

func (c *counter) tryWindow(r *Rule, now, cost int64, charge bool) Verdict {
	cutoff := now - r.Per
	if c.oldest() <= cutoff {
		c.dropThrough(cutoff)
	}
	var v Verdict
	if over := int64(c.n) + cost - r.Limit; over > 0 {
		v.Wait = c.timeOfHit(over) - cutoff
	} else if charge {
		if c.n > 0 && now-c.at > now%r.grain {
			c.closeRecord()
		}
		c.at, c.n, c.m = now, c.n+uint32(cost), c.m+uint32(cost)
	}
	v.Left = max(0, r.Limit-int64(c.n))
	if c.n > 0 {
		v.Reset = c.oldest() - cutoff
	}
	return v
}

// logged reports whether c has records older than its newest.
func (c *counter) logged() bool { return c.n > c.m }

func (c *counter) oldest() int64 {
	if c.logged() {
		return c.log.oldest
	}
	return c.at
}

// dropThrough forgets the hits made at or before cutoff.
func (c *counter) dropThrough(cutoff int64) {
	for c.logged() && c.log.oldest <= cutoff {
		c.n -= c.log.pop()
	}
	if c.at <= cutoff {
		c.n, c.m = 0, 0
	}
}

// closeRecord moves the newest record to the log.
func (c *counter) closeRecord() {
	c.own().log.push(record{c.at, c.m})
	c.m = 0
}

// timeOfHit returns the stamp of the nth oldest hit.
func (c *counter) timeOfHit(nth int64) int64 {
	if nth == 1 {
		return c.oldest()
	}
	if nth > int64(c.n-c.m) {
		return c.at
	}
	for rec := range c.log.all {
		if nth -= int64(rec.hits); nth <= 0 {
			return rec.at
		}
	}
	return c.at
}

// refundWindow takes a hit, made under r, out of the record that holds it.
func (c *counter) refundWindow(r *Rule, now int64, h Hit) {
	if c.n == 0 || h.At <= now-r.Per {
		return
	}
	var room [maxExact + 2]record
	records := room[:0]
	for rec := range c.log.all {
		records = append(records, rec)
	}
	records = append(records, record{c.at, c.m})

	i := slices.IndexFunc(records, func(rec record) bool { return rec.at >= h.At })
	if i < 0 || records[i].at/r.grain != h.At/r.grain {
		return // the client was reset or evicted since
	}
	records[i].hits -= min(records[i].hits, uint32(h.Cost))

	if c.logged() {
		c.log.clear()
	}
	c.n, c.m = 0, 0
	for _, rec := range records {
		if rec.hits == 0 {
			continue
		}
		if c.n > 0 {
			c.closeRecord()
		}
		c.at, c.n, c.m = rec.at, c.n+rec.hits, rec.hits
	}
}
