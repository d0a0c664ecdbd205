package outgoing

import (
	"cmp"
	"fmt"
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

// A dialect is the headers for one budget: what is left, and when there is more.
type dialect struct {
	remaining string
	resets    []string // the first that tells of a wait counts
	// A budget that refills steadily has a header for its limit, and its reset is when it is
	// whole again. The pause is then the time in which enough for a call comes back.
	limit  string
	enough float64
}

// enoughTokens is a guess at a call. Anthropic also rounds what remains to thousands.
const enoughTokens = 1000

var dialects = []dialect{
	{remaining: "X-Ratelimit-Remaining", resets: []string{"X-Ratelimit-Reset-After", "X-Ratelimit-Reset"}}, // Discord; GitHub, Envoy, Weir
	{remaining: "X-Rate-Limit-Remaining", resets: []string{"X-Rate-Limit-Reset"}},                          // X
	{remaining: "Ratelimit-Remaining", resets: []string{"Ratelimit-Reset"}},                                // older IETF drafts

	refilling("X-Ratelimit-%s-Requests", 1), // OpenAI
	refilling("X-Ratelimit-%s-Tokens", enoughTokens),
	refilling("Anthropic-Ratelimit-Requests-%s", 1),
	refilling("Anthropic-Ratelimit-Tokens-%s", enoughTokens),
	refilling("Anthropic-Ratelimit-Input-Tokens-%s", enoughTokens),
	refilling("Anthropic-Ratelimit-Output-Tokens-%s", enoughTokens),
}

func refilling(format string, enough float64) dialect {
	return dialect{fmt.Sprintf(format, "Remaining"), []string{fmt.Sprintf(format, "Reset")}, fmt.Sprintf(format, "Limit"), enough}
}

// Pause returns the pause, from 0 to [Max], that a response which arrived at now asks for, and
// whether it tells of one. A refusal's Retry-After comes first. Otherwise it is the longest
// wait for a budget with nothing left.
func Pause(status int, h http.Header, now time.Time) (pause time.Duration, told bool) {
	if status == http.StatusTooManyRequests || status == http.StatusForbidden || status == http.StatusServiceUnavailable {
		if pause, told = retryAfter(h, now); pause > 0 {
			return min(pause, Max), true
		}
	}
	for _, d := range dialects {
		pause = max(pause, d.wait(h, now))
	}
	pause = min(max(pause, ofIETF(h)), Max)
	return pause, told || pause > 0
}

// retryAfter tells of no pause if the header is missing, junk or past, but does for 0.
func retryAfter(h http.Header, now time.Time) (pause time.Duration, told bool) {
	if n, ok := number(field(h, "Retry-After-Ms")); ok {
		return seconds(n / 1000), true
	}
	if n, ok := number(field(h, "Retry-After")); ok {
		return seconds(n), true
	}
	pause = until(field(h, "Retry-After"), h, now)
	return pause, pause > 0
}

func (d *dialect) wait(h http.Header, now time.Time) (wait time.Duration) {
	if !isZero(field(h, d.remaining)) {
		return 0
	}
	for _, name := range d.resets {
		wait = cmp.Or(wait, until(field(h, name), h, now))
	}
	if limit, _ := number(field(h, d.limit)); d.limit != "" && limit > d.enough {
		return seconds(wait.Seconds() * d.enough / limit)
	}
	return wait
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
	return max(wait, 0)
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

// seconds stops at a year, which is long enough for any reset and far from overflowing.
func seconds(n float64) time.Duration {
	return time.Duration(min(max(n, 0), 366*24*60*60) * float64(time.Second)).Round(time.Microsecond)
}
