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
	limit, remaining, reset [1]string
	left, at                number
}

// hold returns a header's values in room. Their capacity is 1, so an append to
// one header cannot overwrite the next.
func hold(room *[1]string, value string) []string {
	room[0] = value
	return room[:]
}

// setHeadersIfTighter describes an allowed request, in each style that an
// earlier limiter has not filled with a tighter quota.
func (c *charge) setHeadersIfTighter(h http.Header) {
	if c.settings.styles&XRateLimit != 0 {
		if reset := c.resetTime(); len(h) == 0 || h[remainingHeader] == nil || c.tighterThan(h.Get(remainingHeader), h.Get(resetHeader), reset) {
			new(quotaValues).set(h, &c.decision, reset)
		}
	}
	if c.settings.styles&IETFDraft10 != 0 {
		if remaining, reset := readIETF(h); c.tighterThan(remaining, reset, wholeSeconds(int64(c.decision.ResetAfter))) {
			setIETF(h, c.settings.name, &c.decision)
		}
	}
}

// tighterThan compares c with the values of another limiter's headers.
func (c *charge) tighterThan(remaining, reset string, ownReset int64) bool {
	left, err := strconv.Atoi(remaining)
	if err != nil || left != c.decision.Remaining {
		return err != nil || c.decision.Remaining < left
	}
	at, _ := strconv.ParseInt(reset, 10, 64)
	return ownReset > at
}

// deleteQuotaHeaders drops earlier limiters' accounts, which a refusal outdates.
func deleteQuotaHeaders(h http.Header) {
	for _, name := range [...]string{limitHeader, remainingHeader, resetHeader, ietfHeader, ietfPolicyHeader} {
		delete(h, name)
	}
}

func (c *charge) setHeaders(h http.Header, v *quotaValues) {
	if c.decision.plan == nil {
		return
	}
	if c.settings.styles&XRateLimit != 0 {
		v.set(h, &c.decision, c.resetTime())
	}
	if c.settings.styles&IETFDraft10 != 0 {
		setIETF(h, c.settings.name, &c.decision)
	}
}

// resetTime is when more quota is available, in Unix seconds.
func (c *charge) resetTime() int64 {
	b, now := c.client.budget, c.decision.at
	if b.shared != nil && !b.clock.Given() {
		now = time.Now().UnixNano() // at is by the store's clock
	} else {
		now = b.clock.Wall(now)
	}
	return wholeSeconds(now + int64(c.decision.ResetAfter))
}

func (v *quotaValues) set(h http.Header, d *Decision, reset int64) {
	h[limitHeader] = hold(&v.limit, d.plan.limits[d.rule])
	h[remainingHeader] = hold(&v.remaining, v.left.format(int64(d.Remaining)))
	h[resetHeader] = hold(&v.reset, v.at.format(reset))
}

// wholeSeconds rounds nanoseconds up, so that a client that waits so long is not early.
func wholeSeconds(ns int64) int64 {
	return (ns + int64(time.Second) - 1) / int64(time.Second)
}
