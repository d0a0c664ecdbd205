package spec

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	countAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-z]+)$`)
	word         = regexp.MustCompile(`[a-z]+`)
	// notUnits matches a calendar's start and zone, and the "in" of "in flight".
	notUnits = regexp.MustCompile(`\sfrom\s[^,;]*|\sin\s+(?:\S*/\S*)?`)

	// units are those of a rate's period.
	units = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

func parseDuration(text string) (time.Duration, bool) {
	text = strings.ToLower(text)
	if m := countAndUnit.FindStringSubmatch(text); m != nil && units[m[2]] != 0 {
		n, _ := strconv.ParseFloat(m[1], 64) // at worst infinite
		ns := math.Round(n * float64(units[m[2]]))
		return time.Duration(ns), ns < math.MaxInt64
	}
	d, err := time.ParseDuration(text)
	return d, err == nil
}

func formatDuration(d time.Duration) string {
	for _, unit := range []string{"d", "h", "m", "s"} {
		if d%units[unit] == 0 {
			return fmt.Sprintf("%d%s", d/units[unit], unit)
		}
	}
	return d.String()
}

// adviseUnit returns an end for a message, if a word of a rate or duration is misspelled.
func adviseUnit(text string) string {
	valid := append(slices.Sorted(maps.Keys(units)), "per", "burst", "calendar", "month", "year", "flight", "unlimited", "deny")
	for _, w := range word.FindAllString(notUnits.ReplaceAllString(strings.ToLower(text), " "), 32) {
		if best := Nearest(w, valid); len(best) > 2 && best != w {
			return fmt.Sprintf("; did you mean %q?", best)
		}
	}
	return ""
}
