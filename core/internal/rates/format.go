package rates

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/core/driver"
)

// startLayout is that of a calendar's start, in its own zone.
const startLayout = "2006-01-02T15:04:05"

var periodNames = []string{driver.Daily: "day", driver.Weekly: "week", driver.Monthly: "month", driver.Yearly: "year"}

// PeriodName returns a kind of period as Parse spells it.
func PeriodName(period int) string {
	if period < driver.Daily || period > driver.Yearly {
		return fmt.Sprintf("Period(%d)", period)
	}
	return periodNames[period]
}

// String writes r as Parse reads it.
func (r *Rate) String() string {
	var parts []string
	for i := range r.Rules() {
		if parts = append(parts, format(&r.rules[i])); r.rules[i].Soft {
			parts[i] += " soft"
		}
	}
	return strings.Join(parts, ", ")
}

func format(r *driver.Rule) string {
	switch r.Kind {
	case driver.Window:
		return fmt.Sprintf("%d/%s", r.Limit, formatPeriod(time.Duration(r.Per)))
	case driver.Bucket:
		return fmt.Sprintf("%d/%s burst %d", r.Limit, formatPeriod(time.Duration(r.Per)), r.Burst)
	case driver.InFlight:
		return fmt.Sprintf("%d in flight", r.Limit)
	case driver.Total:
		return fmt.Sprintf("%d total", r.Limit)
	case Unlimited:
		return "unlimited"
	case Deny:
		return "deny"
	}
	text := fmt.Sprintf("%d/calendar %s", r.Limit, PeriodName(int(r.Per)))
	if start := time.Unix(r.Start, 0).UTC(); !start.IsZero() {
		text += " from " + start.Format(startLayout)
	}
	if r.Zone != nil {
		text += " in " + r.Zone.String()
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
