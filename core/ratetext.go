package weir

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/bits"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/core/internal/schedule"
)

// maxRateText is several times the longest that String writes.
const maxRateText = 4096

const (
	decimalSyntax = `\d+(?:\.\d+)?|\.\d+`
	amountSyntax  = `(?:` + decimalSyntax + `)[km]?`
	perSyntax     = `(?: ?(?:r|reqs?|requests?|calls?|hits?))?(?: ?/ ?| (?:per|an?|every) )` // 10r/s, 5 a minute
	periodSyntax  = perSyntax + `(.+?)` +
		`|-([smhd])| ?[rq]p([smhd])` // 100-M, 10 rps

	orMonth = `"calendar month" for a quota that resets, or 30d for a window that rolls`
	orYear  = `"calendar year" for a quota that resets, or 365d for a window that rolls`
)

var (
	ruleSeparator  = regexp.MustCompile(`(?i)[,;]| and `)
	countedPattern = regexp.MustCompile(`^(` + amountSyntax + `)(?:` + periodSyntax + `)(?: burst(?: | ?= ?)(` + amountSyntax + `)(?: nodelay)?)?$`)
	// The zone keeps its letter case, so this is matched before any is changed.
	calendarPattern = regexp.MustCompile(`(?i)^(` + amountSyntax + `)(?:` + perSyntax + `)calendar ([a-z]+)(?: from (\S+(?: [\d:]+)?))?(?: in (\S+))?$`)
	inFlightPattern = regexp.MustCompile(`^(\d+) in[ -]?flight$`)
	periodPattern   = regexp.MustCompile(`^(` + decimalSyntax + `)? ?([a-z]+)$`)
	groupedDigits   = regexp.MustCompile(`(?i)(^|[^\d])\d{1,3}[,._' ]\d{3}([,._' ]\d{3})*( ?[/-]| ?r| per |$)`)
	// pointedThousand is a thousand in much of the world, so it is not read as a fraction.
	pointedThousand = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

	multipliers = map[byte]int64{'k': 1e3, 'm': 1e6}
	periodUnits = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "wk": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
	calendarUnits = map[string]string{"mo": orMonth, "month": orMonth, "months": orMonth, "y": orYear, "yr": orYear, "year": orYear, "years": orYear}

	errNotARate  = errors.New(`want a whole number and a period, as in "5/min" or "10/s burst 20, 1000/h"`)
	errSeparator = errors.New("write numbers without separators, as in 1000/h")
)

// ParseRate reads a rate as people and other limiters write it, in any letter case:
//
//	5/min                  a window; also 5/m, 5 per minute, 5r/m, 5 rpm and 5-M
//	100/15m                a window of 15 minutes; also 100 per 15 minutes
//	1k/h                   1000/h, as 2M/day is two million
//	0.5/s                  1/2s, the least whole count at that pace
//	10/s burst 20          a bucket; also 10r/s burst=20
//	10/s burst 20, 1000/h  both; also with a semicolon or "and"
//	4 in flight
//	unlimited
//	deny
//	1000/calendar month    also day, week and year; from midnight UTC
//	1000/calendar day in Europe/Berlin
//	1000/calendar month from 2026-01-31T09:00:00 in +05:30
//
// The units are ms, s, m, h, d and w, or their names; M is a minute, never a
// month. A period may also be anything that [time.ParseDuration] reads.
func ParseRate(s string) (Rate, error) {
	if len(s) > maxRateText {
		return Rate{}, fmt.Errorf("weir: a rate of %d bytes is over the limit of %d", len(s), maxRateText)
	}
	text := strings.Join(strings.Fields(s), " ")
	var rate Rate
	for _, part := range ruleSeparator.Split(text, -1) {
		one, err := parseRule(strings.TrimSpace(part))
		if err != nil {
			if errors.Is(err, errNotARate) && groupedDigits.MatchString(text) {
				err = errSeparator
			}
			return Rate{}, fmt.Errorf("weir: rate %q: %w", s, err)
		}
		if err := one.check(); err != nil { // before a deny can swallow it
			return Rate{}, fmt.Errorf("weir: %q: %w", s, err)
		}
		rate = rate.And(one)
	}
	if err := rate.check(); err != nil {
		return Rate{}, fmt.Errorf("weir: %q: %w", s, err)
	}
	return rate, nil
}

// parseRule reads one of the joined rates. Its text has single spaces, and the
// letter case in which it was written.
func parseRule(text string) (Rate, error) {
	if m := calendarPattern.FindStringSubmatch(text); m != nil {
		return parseCalendar(strings.ToLower(m[1]), strings.ToLower(m[2]), m[3], m[4])
	}
	text = strings.ToLower(text)
	if m := countedPattern.FindStringSubmatch(text); m != nil {
		return parseCounted(m[1], cmp.Or(m[2], m[3], m[4]), m[5])
	}
	if m := inFlightPattern.FindStringSubmatch(text); m != nil {
		places, _, err := parseAmount("count", m[1])
		return InFlight(places), err
	}
	switch text {
	case "unlimited":
		return Unlimited(), nil
	case "deny":
		return Deny(), nil
	}
	return Rate{}, errNotARate
}

func parseCalendar(countText, periodText, startText, zoneText string) (Rate, error) {
	limit, parts, err := parseAmount("count", countText)
	if err != nil {
		return Rate{}, err
	}
	if parts != 1 {
		return Rate{}, fmt.Errorf("count %s is not a whole number", countText)
	}
	r := rule{algorithm: calendar, limit: int64(limit)}
	for period, name := range periodNames {
		if name == periodText {
			r.per = time.Duration(period)
		}
	}
	if r.per == 0 {
		return Rate{}, fmt.Errorf("a calendar has no %q, only day, week, month and year", periodText)
	}
	if r.extra, err = parseStart(startText); err == nil && zoneText != "" {
		r.zone, err = schedule.ParseZone(zoneText)
	}
	return r.rate(), err
}

// parseStart reads a local date and time, whose seconds or time may be left out.
func parseStart(text string) (local int64, err error) {
	if text == "" {
		return time.Time{}.Unix(), nil
	}
	whole := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, rest := range []string{"", ":00", "T00:00:00"} {
		if start, err := time.Parse(startLayout, whole+rest); err == nil {
			return start.Unix(), nil
		}
	}
	return 0, fmt.Errorf(`start %q is not a date and time such as 2026-01-31T09:00:00; its zone comes apart, after "in"`, text)
}

// parseCounted reads a window, or with a burst a bucket.
func parseCounted(countText, periodText, burstText string) (Rate, error) {
	limit, periods, err := parseAmount("count", countText)
	if err != nil {
		return Rate{}, err
	}
	per, err := parsePeriod(periodText)
	if err != nil {
		return Rate{}, err
	}
	if int64(periods) > int64(maxPeriod/per) {
		return Rate{}, fmt.Errorf("count %s takes over 366 days to come to a whole number", countText)
	}
	per *= time.Duration(periods)
	if burstText == "" {
		return Window(limit, per), nil
	}
	burst, parts, err := parseAmount("burst", burstText)
	if err == nil && parts != 1 {
		err = fmt.Errorf("burst %s is not a whole number", burstText)
	}
	return Bucket(limit, per, burst), err
}

// parseAmount reads text, which matches amountSyntax, as a fraction in its lowest terms.
func parseAmount(what, text string) (numerator, denominator int, err error) {
	if pointedThousand.MatchString(text) {
		return 0, 0, errSeparator
	}
	amount := scaled(strings.TrimRight(text, "km"), cmp.Or(multipliers[text[len(text)-1]], 1))
	switch {
	case amount.Denom().BitLen() >= bits.UintSize || amount.Num().BitLen() >= bits.UintSize && !amount.IsInt():
		return 0, 0, fmt.Errorf("%s %s has too many digits", what, text)
	case amount.Num().BitLen() >= bits.UintSize:
		return 0, 0, fmt.Errorf("%s %s is too large", what, text)
	}
	return int(amount.Num().Int64()), int(amount.Denom().Int64()), nil
}

// scaled multiplies a decimal exactly, as a float would not.
func scaled(decimal string, factor int64) *big.Rat {
	product, _ := new(big.Rat).SetString(decimal) // it matches decimalSyntax
	return product.Mul(product, big.NewRat(factor, 1))
}

func parsePeriod(text string) (time.Duration, error) {
	per, err := time.ParseDuration(text)
	if err != nil {
		m := periodPattern.FindStringSubmatch(text)
		if m != nil && calendarUnits[m[2]] != "" {
			return 0, fmt.Errorf("period %q has no fixed length; write %s", text, calendarUnits[m[2]])
		}
		if m == nil || periodUnits[m[2]] == 0 {
			return 0, fmt.Errorf("period %q is not one such as s, min, h, day, 15m or 30d", text)
		}
		length := scaled(cmp.Or(m[1], "1"), int64(periodUnits[m[2]]))
		if whole := new(big.Int).Quo(length.Num(), length.Denom()); whole.IsInt64() {
			per = time.Duration(whole.Int64())
		}
	}
	if per < minPeriod || per > maxPeriod {
		return 0, fmt.Errorf("period %q is not between 1ms and 366 days", text)
	}
	return per, nil
}
