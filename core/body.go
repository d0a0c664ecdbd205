package weir

import (
	_ "embed" // for the page
	"net/http"
	"strconv"
	"strings"
	"sync"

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

// maxBody fits the page, the longest body.
const maxBody = 1024

// bodies can be reused because a writer may not keep what it is given.
var bodies = sync.Pool{New: func() any { return new([maxBody]byte) }}

// appendBody appends the body that r prefers. No part of it comes from r.
// retryAfter is seconds as text, or "" for a cost that never fits.
func appendBody(b []byte, r *http.Request, status int, seconds int64, retryAfter string) (contentType string, body []byte) {
	offers := programOffers
	if negotiate.FromTerminal(r) {
		offers = terminalOffers
	}
	format, _ := offers.Pick(r)
	if format == offerJSON {
		start := `{"error":"rate_limited","message":"Too Many Requests"`
		if status == http.StatusServiceUnavailable {
			start = `{"error":"unavailable","message":"Service Unavailable"`
		}
		return "application/json", endJSON(append(b, start...), retryAfter)
	}
	switch title := http.StatusText(status); format {
	case offerProblem:
		b = appendAll(b, `{"type":"about:blank","title":"`, title, `","status":`, strconv.Itoa(status), `,"detail":"`)
		return "application/problem+json", endJSON(append(appendRetry(b, retryAfter), '"'), retryAfter)
	case offerText:
		return offerText, append(appendRetry(appendAll(b, title, ". "), retryAfter), '\n')
	default:
		b = appendAll(b, pageParts[0], title, pageParts[1], title, pageParts[2])
		return offerHTML, append(appendAdvice(b, seconds), pageParts[3]...)
	}
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func endJSON(b []byte, retryAfter string) []byte {
	if retryAfter != "" {
		b = append(append(b, `,"retry_after":`...), retryAfter...)
	}
	return append(b, '}')
}

const neverFits = "This request is larger than the limit allows."

func appendRetry(b []byte, retryAfter string) []byte {
	if retryAfter == "" {
		return append(b, neverFits...)
	}
	return appendAll(b, "Retry in ", retryAfter, "s.")
}

// appendAdvice tells a person how long to wait, rounded up.
func appendAdvice(b []byte, seconds int64) []byte {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	unit, name := int64(1), "seconds"
	switch {
	case seconds == 0:
		return append(b, neverFits...)
	case seconds == 1:
		name = "second"
	case seconds >= 2*day:
		unit, name = day, "days"
	case seconds >= 2*hour:
		unit, name = hour, "hours"
	case seconds >= 2*minute:
		unit, name = minute, "minutes"
	}
	b = strconv.AppendInt(append(b, "Please try again in <strong>"...), (seconds+unit-1)/unit, 10)
	return appendAll(b, " ", name, "</strong>.")
}
