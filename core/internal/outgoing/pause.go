// Package outgoing follows the response to a call to another API: how long that wants
// to be left alone, and when the body is closed.
package outgoing

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Max is the longest pause, whatever a response says.
const Max = time.Hour

// A reset of at least these is a Unix time, in seconds or in milliseconds. Both are in
// 1973, and no API asks for a wait of three years.
const unixSeconds, unixMilliseconds = 1e8, 1e11

// A dialect is two headers: what is left, and when there is more.
type dialect struct {
	remaining string
	resets    []string // the first that tells of a wait counts
}

var dialects = []dialect{
	{"X-Ratelimit-Remaining", []string{"X-Ratelimit-Reset-After", "X-Ratelimit-Reset"}}, // Discord; GitHub, Envoy, Weir
	{"X-Rate-Limit-Remaining", []string{"X-Rate-Limit-Reset"}},                          // X
	{"Ratelimit-Remaining", []string{"Ratelimit-Reset"}},                                // older IETF drafts
	{"X-Ratelimit-Remaining-Requests", []string{"X-Ratelimit-Reset-Requests"}},          // OpenAI
	{"X-Ratelimit-Remaining-Tokens", []string{"X-Ratelimit-Reset-Tokens"}},
	{"Anthropic-Ratelimit-Requests-Remaining", []string{"Anthropic-Ratelimit-Requests-Reset"}},
	{"Anthropic-Ratelimit-Tokens-Remaining", []string{"Anthropic-Ratelimit-Tokens-Reset"}},
}

// Pause returns the pause, from 0 to [Max], that a response which arrived at now asks for.
// A refusal's Retry-After comes first, since a reset may be the time until a budget
// is whole. Otherwise it is the longest wait for a budget with nothing left.
func Pause(status int, h http.Header, now time.Time) (pause time.Duration) {
	if status == http.StatusTooManyRequests || status == http.StatusForbidden || status == http.StatusServiceUnavailable {
		text := field(h, "Retry-After")
		if n, ok := number(text); ok {
			pause = seconds(n)
		} else {
			pause = until(text, h, now)
		}
		if pause > 0 {
			return pause
		}
	}
	for _, d := range dialects {
		if !isZero(field(h, d.remaining)) {
			continue
		}
		for _, name := range d.resets {
			if wait := until(field(h, name), h, now); wait > 0 {
				pause = max(pause, wait)
				break
			}
		}
	}
	return max(pause, ofIETF(h))
}

// field is Get for a name that is canonical already.
func field(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return strings.TrimSpace(values[0])
	}
	return ""
}

// until reads a length of time or an instant. It returns 0 for the past and for junk.
func until(text string, h http.Header, now time.Time) time.Duration {
	if text == "" {
		return 0
	}
	if n, ok := number(text); ok {
		if n >= unixMilliseconds {
			n /= 1000
		}
		if n >= unixSeconds {
			sent := serverTime(h, now)
			n = n - float64(sent.Unix()) - float64(sent.Nanosecond())/1e9
		}
		return seconds(n)
	}
	wait, err := time.ParseDuration(text)
	if err != nil {
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			if at, err = http.ParseTime(text); err != nil {
				return 0
			}
		}
		wait = at.Sub(serverTime(h, now))
	}
	return min(max(wait, 0), Max)
}

// serverTime is now by the server's clock. Date is cut to seconds, so this process's
// clock is the better one while it agrees. A cache adds Age and leaves Date alone.
func serverTime(h http.Header, now time.Time) time.Time {
	date, err := http.ParseTime(field(h, "Date"))
	if err != nil {
		return now
	}
	if age, err := strconv.ParseUint(field(h, "Age"), 10, 32); err == nil {
		date = date.Add(time.Duration(age) * time.Second)
	}
	if now.Before(date) || now.Sub(date) >= time.Second {
		return date
	}
	return now
}

// number reads digits with an optional fraction. Too many of them are infinity.
func number(text string) (n float64, ok bool) {
	if strings.Trim(text, ".") == "" || strings.Trim(text, "0123456789.") != "" || strings.Count(text, ".") > 1 {
		return 0, false
	}
	n, _ = strconv.ParseFloat(text, 64)
	return n, true
}

func isZero(text string) bool {
	n, ok := number(text)
	return ok && n == 0
}

func seconds(n float64) time.Duration {
	return time.Duration(min(max(n, 0), Max.Seconds()) * float64(time.Second)).Round(time.Microsecond)
}
