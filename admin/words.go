package weiradmin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func keyInWords(key string) string {
	switch key {
	case "ip":
		return "address"
	case "user":
		return "user id"
	case "custom":
		return "custom key"
	case "api_key":
		return "API key"
	case "bearer":
		return "bearer token"
	case global:
		return "everyone together"
	}
	return strings.Replace(key, ":", " ", 1)
}

// number groups the digits of any integer in threes.
func number(n any) string {
	digits := []byte(fmt.Sprint(n))
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = slices.Insert(digits, i, ',')
	}
	return string(digits)
}

// moment rounds up to a second, so that it is never early.
func moment(t time.Time) string {
	return t.Add(time.Second - 1).UTC().Format("2 Jan 2006, 15:04:05 MST")
}

// date is a calendar's boundary, in t's own zone.
func date(t time.Time) string { return day(t) + " " + zone(t) }

// day has the time only if that is not midnight.
func day(t time.Time) string {
	return strings.TrimSuffix(t.Format("2 Jan 2006, 15:04"), ", 00:00")
}

func zone(t time.Time) string { return "(" + t.Location().String() + ")" }

// quotaInWords returns a quota's heading, such as "5,000 a month".
func quotaInWords(c count) string {
	if _, schedule, renews := strings.Cut(c.Rate, "/calendar "); renews {
		period, _, _ := strings.Cut(schedule, " ")
		return number(c.Limit-c.Granted) + " a " + period
	}
	return "Credit"
}

func waitInWords(seconds int64) string {
	var parts []string
	for _, unit := range []struct {
		seconds int64
		name    string
	}{{86400, " d"}, {3600, " h"}, {60, " min"}, {1, " s"}} {
		if n := seconds / unit.seconds; n > 0 {
			parts = append(parts, strconv.FormatInt(n, 10)+unit.name)
		}
		seconds %= unit.seconds
	}
	return strings.Join(parts, " ")
}
