package weir

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxRateText is several times the longest that String writes.
const maxRateText = 4096

var (
	rulePattern   = regexp.MustCompile(`^(\d+)(?: ?/ ?| per )(.+?)(?: burst (\d+))?$`)
	periodPattern = regexp.MustCompile(`^(\d*) ?([a-z]+)$`)
	groupedDigits = regexp.MustCompile(`(^|[^\d])\d{1,3}[,._' ]\d{3}([,._' ]\d{3})*( ?/| per |$)`)

	periodUnits = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// ParseRate reads a rate as people write it, in any letter case:
//
//	5/min                  a window; also 5/m and 5 per minute
//	100/15m                a window of 15 minutes; also 100 per 15 minutes
//	10/s burst 20          a bucket
//	10/s burst 20, 1000/h  both
//
// The units are ms, s, m, h, d and w, or their names. A period may also be
// anything that [time.ParseDuration] reads.
func ParseRate(s string) (Rate, error) {
	if len(s) > maxRateText {
		return Rate{}, fmt.Errorf("weir: a rate of %d bytes is over the limit of %d", len(s), maxRateText)
	}
	text := strings.Join(strings.Fields(strings.ToLower(s)), " ")
	var rate Rate
	for part := range strings.SplitSeq(text, ",") {
		one, err := parseRule(strings.TrimSpace(part))
		if err != nil {
			if groupedDigits.MatchString(text) {
				err = errors.New("write numbers without separators, as in 1000/h")
			}
			return Rate{}, fmt.Errorf("weir: rate %q: %w", s, err)
		}
		rate = rate.And(one)
	}
	if err := rate.check(); err != nil {
		return Rate{}, fmt.Errorf("weir: %q: %w", s, err)
	}
	return rate, nil
}

func parseRule(text string) (Rate, error) {
	m := rulePattern.FindStringSubmatch(text)
	if m == nil {
		return Rate{}, errors.New(`want a whole number and a period, as in "5/min" or "10/s burst 20, 1000/h"`)
	}
	limit, err := strconv.Atoi(m[1])
	if err != nil {
		return Rate{}, fmt.Errorf("count %s is too large", m[1])
	}
	per, err := parsePeriod(m[2])
	if err != nil {
		return Rate{}, err
	}
	if m[3] == "" {
		return Window(limit, per), nil
	}
	burst, err := strconv.Atoi(m[3])
	if err != nil {
		return Rate{}, fmt.Errorf("burst %s is too large", m[3])
	}
	return Bucket(limit, per, burst), nil
}

func parsePeriod(text string) (time.Duration, error) {
	var per time.Duration
	if m := periodPattern.FindStringSubmatch(text); m != nil && periodUnits[m[2]] != 0 {
		unit, n := periodUnits[m[2]], int64(1)
		if m[1] != "" {
			n, _ = strconv.ParseInt(m[1], 10, 64) // saturates
		}
		per = time.Duration(min(n, int64(maxPeriod/unit)+1)) * unit
	} else {
		var err error
		if per, err = time.ParseDuration(text); err != nil {
			return 0, fmt.Errorf("period %q is not one such as s, min, h, day, 15m or 30d", text)
		}
	}
	if per < minPeriod || per > maxPeriod {
		return 0, fmt.Errorf("period %q is not between 1ms and 366 days", text)
	}
	return per, nil
}

// String writes r as [ParseRate] reads it, as in "10/s burst 20, 1000/h".
func (r Rate) String() string {
	var parts []string
	for _, rule := range r.list() {
		parts = append(parts, rule.String())
	}
	return strings.Join(parts, ", ")
}

func (r rule) String() string {
	text := fmt.Sprintf("%d/%s", r.limit, formatPeriod(r.per))
	if r.algorithm == bucket {
		text += fmt.Sprintf(" burst %d", r.burst)
	}
	return text
}

func formatPeriod(per time.Duration) string {
	for _, unit := range []struct {
		size      time.Duration
		one, many string
	}{{day, "day", "d"}, {time.Hour, "h", "h"}, {time.Minute, "min", "m"}, {time.Second, "s", "s"}, {time.Millisecond, "ms", "ms"}} {
		if per == unit.size {
			return unit.one
		}
		if per > 0 && per%unit.size == 0 {
			return fmt.Sprintf("%d%s", per/unit.size, unit.many)
		}
	}
	return per.String()
}
