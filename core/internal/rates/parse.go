package rates

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core/driver"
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
	totalPattern    = regexp.MustCompile(`^(` + amountSyntax + `) total$`)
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

// Parse is weir.ParseRate.
func Parse(s string) (Rate, error) {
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
		if err := one.Check(); err != nil { // before a deny can swallow it
			return Rate{}, fmt.Errorf("weir: %q: %w", s, err)
		}
		rate.Join(&one)
	}
	if err := rate.Check(); err != nil {
		return Rate{}, fmt.Errorf("weir: %q: %w", s, err)
	}
	return rate, nil
}

// parseRule reads one of the joined rates. Its text has single spaces, and the
// letter case in which it was written.
func parseRule(text string) (Rate, error) {
	if end := len(text) - len(" soft"); end > 0 && strings.EqualFold(text[end:], " soft") {
		rate, err := parseRule(text[:end])
		if rate.Soften(); err == nil && !rate.rules[0].Soft {
			err = errors.New("only a calendar or a total can be soft")
		}
		return rate, err
	}
	if m := calendarPattern.FindStringSubmatch(text); m != nil {
		return parseCalendar(strings.ToLower(m[1]), strings.ToLower(m[2]), m[3], m[4])
	}
	text = strings.ToLower(text)
	if m := countedPattern.FindStringSubmatch(text); m != nil {
		return parseCounted(m[1], cmp.Or(m[2], m[3], m[4]), m[5])
	}
	if m := inFlightPattern.FindStringSubmatch(text); m != nil {
		places, err := parseWhole("count", m[1])
		return Counted(driver.InFlight, places, 0, 0), err
	}
	if m := totalPattern.FindStringSubmatch(text); m != nil {
		limit, err := parseWhole("count", m[1])
		return Counted(driver.Total, limit, 0, 0), err
	}
	switch text {
	case "unlimited":
		return Counted(Unlimited, 0, 0, 0), nil
	case "deny":
		return Counted(Deny, 0, 0, 0), nil
	}
	return Rate{}, errNotARate
}

func parseCalendar(countText, periodText, startText, zoneText string) (Rate, error) {
	limit, err := parseWhole("count", countText)
	if err != nil {
		return Rate{}, err
	}
	period := slices.Index(periodNames, periodText)
	if period < 0 {
		return Rate{}, fmt.Errorf("a calendar has no %q, only day, week, month and year", periodText)
	}
	var schedule driver.Schedule
	if schedule.Start, err = parseStart(startText); err == nil && zoneText != "" {
		schedule.Zone, err = parseZone(zoneText)
	}
	return Of(driver.Terms{Kind: driver.Calendar, Limit: int64(limit), Per: int64(period)}, schedule), err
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
		return Counted(driver.Window, limit, per, 0), nil
	}
	burst, err := parseWhole("burst", burstText)
	return Counted(driver.Bucket, limit, per, burst), err
}

func parseWhole(what, text string) (int, error) {
	n, parts, err := parseAmount(what, text)
	if err == nil && parts != 1 {
		err = fmt.Errorf("%s %s is not a whole number", what, text)
	}
	return n, err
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
	per, ok := readDuration(text)
	switch m := periodPattern.FindStringSubmatch(text); {
	case m != nil && calendarUnits[m[2]] != "":
		return 0, fmt.Errorf("period %q has no fixed length; write %s", text, calendarUnits[m[2]])
	case !ok:
		return 0, fmt.Errorf("period %q is not one such as s, min, h, day, 15m or 30d", text)
	case per < minPeriod || per > maxPeriod:
		return 0, fmt.Errorf("period %q is not between 1ms and 366 days", text)
	}
	return per, nil
}
