// Package response writes what a client is told: the headers that describe its quota, and
// the body of a refusal.
package response

import (
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/rates"
)

// The styles of headers, which package weir documents.
const (
	XRateLimit = 1 << iota
	IETF
)

// Canonical spellings, so that the map can be used directly.
const (
	limitHeader     = "X-Ratelimit-Limit"
	remainingHeader = "X-Ratelimit-Remaining"
	resetHeader     = "X-Ratelimit-Reset"
)

// A Quota is where a request's client stands with one limiter.
type Quota struct {
	Limiter   string
	Rate      *rates.Prepared
	Rule      int // the one that the rest is about
	Remaining int
	Granted   int // what grants add to its limit
	// More is available ResetAfter from At, which is Unix time. Both are nanoseconds.
	At, ResetAfter int64
	Styles         uint8 // the set to describe it in; with none, nothing else need be set
}

// Seconds rounds nanoseconds up, so that a client that waits so long is not early.
func Seconds(ns int64) int64 { return (ns + int64(time.Second) - 1) / int64(time.Second) }

// A Server takes headers that would otherwise be put in a map only to be copied out of
// it, which takes as long as the rest of a request. It keeps nothing that it is given.
type Server interface {
	SetHeader(name string, values []string)
}

// A Header is that of one response.
type Header struct {
	http.Header
	Server Server // may be nil
}

func (h Header) set(name string, values []string) {
	if h.Server == nil {
		h.Header[name] = values
	} else {
		h.Server.SetHeader(name, values)
	}
}

// Described reports whether earlier middleware has set X-RateLimit headers.
func (h Header) Described() bool { return len(h.Header) > 0 && h.Header[remainingHeader] != nil }

func (m *room) describe(h Header, q *Quota) {
	v, limit := m.take(h, 3), q.Rate.Limits[q.Rule]
	if q.Granted != 0 {
		limit = m.text(int64(q.Rate.Capacities[q.Rule] + q.Granted))
	}
	h.set(limitHeader, v.hold(0, limit))
	h.set(remainingHeader, v.hold(1, m.text(int64(q.Remaining))))
	if q.resets() {
		h.set(resetHeader, v.hold(2, secondText(q.reset(XRateLimit))))
	} else {
		delete(h.Header, resetHeader)
	}
}

func (q *Quota) resets() bool {
	return q.ResetAfter > 0 || q.Rate.Plan.Rules[q.Rule].Kind != driver.Total
}

// reset is in a style's own terms: the IETF fields count from now, and X-RateLimit from 1970.
func (q *Quota) reset(style uint8) int64 {
	if style == IETF {
		return Seconds(q.ResetAfter)
	}
	return Seconds(q.At + q.ResetAfter)
}

func (q *Quota) tighterThan(style uint8, remaining int, reset int64) bool {
	return q.Remaining < remaining || q.Remaining == remaining && q.reset(style) > reset
}

// yieldsTo reports whether headers that are already there, with the given values, are to
// stay. Earlier middleware, Weir's or not, has left nothing else to compare.
func (q *Quota) yieldsTo(style uint8, remaining, reset string) bool {
	left, err := strconv.Atoi(remaining)
	until, _ := strconv.ParseInt(reset, 10, 64)
	return err == nil && !q.tighterThan(style, left, until)
}

// tightest returns the quota with the least left among those that have style, or nil.
func tightest(quotas []Quota, style uint8) (best *Quota) {
	for i := range quotas {
		if q := &quotas[i]; q.Styles&style != 0 && (best == nil || q.tighterThan(style, best.Remaining, best.reset(style))) {
			best = q
		}
	}
	return best
}

// Admit tells of the tightest quota, in each style.
func (h Header) Admit(quotas []Quota) {
	var styles uint8
	for i := range quotas {
		styles |= quotas[i].Styles
	}
	if q := tightest(quotas, XRateLimit); q != nil && (!h.Described() || !q.yieldsTo(XRateLimit, h.Get(remainingHeader), h.Get(resetHeader))) {
		m := rooms.Get().(*room)
		m.describe(h, q)
		rooms.Put(m)
	}
	if styles&IETF != 0 {
		q := tightest(quotas, IETF)
		if remaining, reset := readIETF(h.Header); q.yieldsTo(IETF, remaining, reset) {
			q = nil
		}
		describeIETF(h.Header, q, quotas)
	}
}
