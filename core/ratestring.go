package weir

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/core/internal/schedule"
)

// startLayout is that of a calendar's start, in its own zone.
const startLayout = "2006-01-02T15:04:05"

var periodNames = map[Period]string{Daily: "day", Weekly: "week", Monthly: "month", Yearly: "year"}

// String writes r as [ParseRate] reads it, as in "10/s burst 20, 1000/h".
func (r Rate) String() string {
	var parts []string
	for _, rule := range r.list() {
		parts = append(parts, rule.String())
	}
	return strings.Join(parts, ", ")
}

func (r rule) String() string {
	switch r.algorithm {
	case window:
		return fmt.Sprintf("%d/%s", r.limit, formatPeriod(r.per))
	case bucket:
		return fmt.Sprintf("%d/%s burst %d", r.limit, formatPeriod(r.per), r.extra)
	case inFlight:
		return fmt.Sprintf("%d in flight", r.limit)
	case unlimited:
		return "unlimited"
	case deny:
		return "deny"
	}
	text := fmt.Sprintf("%d/calendar %s", r.limit, Period(r.per))
	if start := time.Unix(r.extra, 0).UTC(); !start.IsZero() {
		text += " from " + start.Format(startLayout)
	}
	if r.zone != (schedule.Zone{}) {
		text += " in " + r.zone.String()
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
