package response

import (
	"cmp"
	_ "embed" // for the page
	"net/http"
	"strconv"
	"strings"

	"github.com/weir/weir/negotiate"
)

// With a charset, so that they match an Accept that names one.
const (
	offerJSON    = "application/json; charset=utf-8"
	offerProblem = "application/problem+json; charset=utf-8"
	offerText    = "text/plain; charset=utf-8"
	offerHTML    = "text/html; charset=utf-8"
)

var (
	programOffers  = negotiate.Offer(offerJSON, offerProblem, offerText, offerHTML)
	terminalOffers = negotiate.Offer(offerText, offerJSON, offerProblem, offerHTML)

	//go:embed refusal.html
	page string
	// pageParts surround the title, the heading and the advice.
	pageParts = strings.Split(page, "{{}}")
)

// words are what a body says of a reason for a refusal, apart from the wait.
type words struct {
	reason  string // for JSON, or "" to leave it out
	heading string // of the page, or "" for the status
	cause   string // a sentence, or ""
}

func wordsFor(reason string, seconds int64) words {
	switch reason {
	case "cost":
		return words{cause: "This request is larger than the limit allows."}
	case "unknown_key":
		return words{reason: reason, cause: "This request needs a valid key or a sign-in."}
	case "quota":
		if seconds == 0 {
			return words{reason, "Quota Used Up", "The quota is used up."}
		}
		return words{reason, "Quota Used Up", "The quota for this period is used up."}
	case "in_flight":
		return words{reason: reason, cause: "Too many requests are in progress at once."}
	case "denied":
		return words{reason, "Access Denied", "This client is denied access."}
	}
	return words{}
}

// appendBody appends the body that r prefers. No part of it comes from r.
// seconds is the wait, or 0 if waiting would not help.
func appendBody(b []byte, r *http.Request, status int, w words, seconds int64) (contentType string, body []byte) {
	offers := programOffers
	if negotiate.FromTerminal(r) {
		offers = terminalOffers
	}
	format, _ := offers.Pick(r)
	if format == offerJSON {
		start := `{"error":"rate_limited","message":"Too Many Requests"`
		switch status {
		case http.StatusServiceUnavailable:
			start = `{"error":"unavailable","message":"Service Unavailable"`
		case http.StatusUnauthorized:
			start = `{"error":"unauthorized","message":"Unauthorized"`
		}
		return "application/json", w.endJSON(append(b, start...), seconds)
	}
	switch title := http.StatusText(status); format {
	case offerProblem:
		b = appendAll(b, `{"type":"about:blank","title":"`, title, `","status":`, strconv.Itoa(status), `,"detail":"`)
		return "application/problem+json", w.endJSON(append(w.appendDetail(b, seconds), '"'), seconds)
	case offerText:
		return offerText, append(w.appendDetail(appendAll(b, title, ". "), seconds), '\n')
	default:
		title = cmp.Or(w.heading, title)
		b = w.appendCause(appendAll(b, pageParts[0], title, pageParts[1], title, pageParts[2]), seconds)
		if seconds > 0 {
			b = appendAdvice(b, seconds)
		}
		return offerHTML, append(b, pageParts[3]...)
	}
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func (w *words) endJSON(b []byte, seconds int64) []byte {
	if w.reason != "" {
		b = appendAll(b, `,"reason":"`, w.reason, `"`)
	}
	if seconds > 0 {
		b = strconv.AppendInt(append(b, `,"retry_after":`...), seconds, 10)
	}
	return append(b, '}')
}

func (w *words) appendCause(b []byte, seconds int64) []byte {
	if b = append(b, w.cause...); w.cause != "" && seconds > 0 {
		b = append(b, ' ')
	}
	return b
}

func (w *words) appendDetail(b []byte, seconds int64) []byte {
	if b = w.appendCause(b, seconds); seconds == 0 {
		return b
	}
	return append(strconv.AppendInt(append(b, "Retry in "...), seconds, 10), "s."...)
}

// A timeUnit is one in which the page gives a wait.
type timeUnit struct {
	seconds int64
	name    string
}

var timeUnits = [...]timeUnit{{24 * 60 * 60, "day"}, {60 * 60, "hour"}, {60, "minute"}, {1, "second"}}

func (u timeUnit) appendCount(b []byte, n int64) []byte {
	if b = appendAll(strconv.AppendInt(b, n, 10), " ", u.name); n != 1 {
		b = append(b, 's')
	}
	return b
}

// appendAdvice tells a person how long to wait, in the largest unit of which there
// are two and the next one down. It rounds up, so that nobody comes back early.
func appendAdvice(b []byte, seconds int64) []byte {
	const last = len(timeUnits) - 1
	i := 0
	for i < last && seconds < 2*timeUnits[i].seconds {
		i++
	}
	large, small := timeUnits[i], timeUnits[min(i+1, last)]
	seconds += small.seconds - 1
	b = large.appendCount(append(b, "Please try again in <strong>"...), seconds/large.seconds)
	if rest := seconds % large.seconds / small.seconds; rest > 0 {
		b = small.appendCount(append(b, " and "...), rest)
	}
	return append(b, "</strong>."...)
}
