package weir

import (
	"net/http"
	"strconv"
	"time"
)

// Canonical spellings, so that the map can be used directly.
const (
	limitHeader     = "X-Ratelimit-Limit"
	remainingHeader = "X-Ratelimit-Remaining"
	resetHeader     = "X-Ratelimit-Reset"
)

// quotaValues holds the X-RateLimit values of one response in one allocation.
type quotaValues struct {
	limit, remaining             [1]string
	reset                        [2]string // and, beyond the header's length, a trail's mark
	remainingDigits, resetDigits number
}

// hold returns a header's values in room. Their capacity ends with it, so an
// append to one header cannot overwrite the next.
func hold(room *[1]string, value string) []string {
	room[0] = value
	return room[:]
}

// A standing is what a style of headers tells of one quota.
type standing struct {
	remaining int
	reset     int64 // in the style's own terms
}

func (s standing) tighterThan(other standing) bool {
	return s.remaining < other.remaining || s.remaining == other.remaining && s.reset > other.reset
}

// yieldsTo reports whether headers that are already there, with the given values,
// are to stay. The limiters of one middleware are compared by their decisions,
// but earlier middleware, Weir's or not, has left nothing else behind.
func (s standing) yieldsTo(remaining, reset string) bool {
	var earlier standing
	var err error
	earlier.remaining, err = strconv.Atoi(remaining)
	earlier.reset, _ = strconv.ParseInt(reset, 10, 64)
	return err == nil && !s.tighterThan(earlier)
}

// shows reports whether c has a quota to describe in style.
func (c *charge) shows(style HeaderStyle) bool {
	return c.settings.styles&style != 0 && c.hasQuota()
}

func (c *charge) hasQuota() bool {
	return c.decision.counted && c.decision.rate.limits != nil && !c.settings.shadow
}

func (c *charge) standing(style HeaderStyle) standing {
	d, e := &c.decision, c.engine
	var from int64 // the IETF fields count from now, and X-RateLimit-Reset from 1970
	switch {
	case style == IETFDraft10:
	case c.settings.store == nil || d.outage != 0:
		from = e.clock.Wall(d.at)
	case e.clock.Given():
		from = d.at
	case d.algorithm() == calendar && d.cause == byRule:
		from = d.at - int64(time.Second/2) // a boundary is a whole second, so this rounds to it
	default:
		from = time.Now().UnixNano() // d.at is by the store's clock
	}
	return standing{d.Remaining, wholeSeconds(from + int64(d.ResetAfter))}
}

// tightest returns the charge with the least left among those that show style, or nil.
func tightest(charges []charge, style HeaderStyle) (best *charge, its standing) {
	for i := range charges {
		if c := &charges[i]; c.shows(style) {
			if s := c.standing(style); best == nil || s.tighterThan(its) {
				best, its = c, s
			}
		}
	}
	return best, its
}

// describeAdmission tells of the tightest quota, in each style.
func describeAdmission(out responseHeader, charges []charge, t *trail) {
	h := out.Header
	c, s := tightest(charges, XRateLimit)
	mark := t.own
	if len(h) > 0 && h[remainingHeader] != nil {
		if mark = t.follow(h, charges); c != nil && s.yieldsTo(h.Get(remainingHeader), h.Get(resetHeader)) {
			c = nil
		}
	}
	if c != nil {
		out.setQuota(&c.decision, s, mark)
	}
	if len(charges) == 1 && charges[0].settings.styles&IETFDraft10 == 0 {
		return
	}
	if c, s = tightest(charges, IETFDraft10); c != nil {
		if s.yieldsTo(readIETF(h)) {
			c = nil
		}
		describeIETF(h, c, charges)
	}
}

// describeRefusal tells of the quota that refused, which outdates what earlier
// middleware has said.
func describeRefusal(out responseHeader, values *quotaValues, refusing *charge, charges []charge) {
	h := out.Header
	stacked := len(h) > 0
	if stacked {
		for _, name := range [...]string{limitHeader, remainingHeader, resetHeader, ietfHeader} {
			delete(h, name)
		}
	}
	if refusing.shows(XRateLimit) {
		values.set(out, &refusing.decision, refusing.standing(XRateLimit))
	}
	if refusing.shows(IETFDraft10) {
		describeIETF(h, refusing, charges)
	} else if stacked {
		delete(h, ietfPolicyHeader)
	}
}

// callHeaderFuncs tells each limiter's own function of its decision. After a refusal
// that has again what was refunded.
func callHeaderFuncs(h http.Header, charges []charge, refused bool) {
	for i := range charges {
		c := &charges[i]
		if c.settings.headerFunc == nil || !c.hasQuota() {
			continue
		}
		d := c.decision
		if refused && d.algorithm() != inFlight {
			if d.Remaining += int(d.charged); d.Remaining == d.Limit {
				d.full = 0
			}
		} else if refused && d.place != nil {
			d.Remaining++
		}
		d.charged, d.place = 0, nil // they are the middleware's to settle
		c.settings.headerFunc(h, d)
	}
}

func (v *quotaValues) set(h responseHeader, d *Decision, s standing) {
	h.set(limitHeader, hold(&v.limit, d.rate.limits[d.rule]))
	h.set(remainingHeader, hold(&v.remaining, v.remainingDigits.format(int64(s.remaining))))
	v.reset[0] = v.resetDigits.format(s.reset)
	h.set(resetHeader, v.reset[:1])
}

// describeIETF lists the policies of all the charges, and unless described is
// nil, gives the state of that one.
func describeIETF(h http.Header, described *charge, charges []charge) {
	policies := readPolicies(h)
	for i := range charges {
		if c := &charges[i]; c.shows(IETFDraft10) {
			policies = policies.add(c.engine.name, &c.decision, c == described)
		}
	}
	policies.write(h)
	if described != nil {
		writeIETF(h, described.engine.name, &described.decision)
	}
}
