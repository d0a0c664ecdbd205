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
func appendBody(b []byte, r *http.Request, status int, seconds int64) (contentType string, body []byte) {
	offers := programOffers
	if negotiate.FromTerminal(r) {
		offers = terminalOffers
	}
	title := http.StatusText(status)
	switch format, _ := offers.Pick(r); format {
	case offerJSON:
		code := "rate_limited"
		if status == http.StatusServiceUnavailable {
			code = "unavailable"
		}
		return "application/json", endJSON(appendAll(b, `{"error":"`, code, `","message":"`, title, `"`), seconds)
	case offerProblem:
		b = appendAll(b, `{"type":"about:blank","title":"`, title, `","status":`, strconv.Itoa(status), `,"detail":"`)
		return "application/problem+json", endJSON(append(appendRetry(b, seconds), '"'), seconds)
	case offerText:
		return offerText, append(appendRetry(appendAll(b, title, ". "), seconds), '\n')
	}
	b = appendAll(b, pageParts[0], title, pageParts[1], title, pageParts[2])
	return offerHTML, append(appendAdvice(b, seconds), pageParts[3]...)
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func endJSON(b []byte, seconds int64) []byte {
	if seconds > 0 {
		b = strconv.AppendInt(append(b, `,"retry_after":`...), seconds, 10)
	}
	return append(b, '}')
}

const neverFits = "This request is larger than the limit allows."

func appendRetry(b []byte, seconds int64) []byte {
	if seconds == 0 {
		return append(b, neverFits...)
	}
	return append(strconv.AppendInt(append(b, "Retry in "...), seconds, 10), "s."...)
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
