package rates

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weir/weir/core/driver"
)

// zones has each zone that was asked for, so that those of one name compare equal. UTC is nil.
var zones = xsync.NewMapOf[string, *time.Location]()

var offsetText = regexp.MustCompile(`^([+-])([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$`)

// parseZone reads an IANA name, or an offset such as +05:30.
func parseZone(name string) (*time.Location, error) {
	if zone, known := zones.Load(name); known {
		return zone, nil
	}
	if m := offsetText.FindStringSubmatch(name); m != nil {
		seconds := 0
		for _, part := range m[2:] {
			n, _ := strconv.Atoi(part) // 0 for seconds that are left out
			seconds = 60*seconds + n
		}
		if m[1] == "-" {
			seconds = -seconds
		}
		return fixed(seconds), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("time zone %q is neither a name that this machine knows, such as Europe/Berlin, nor an offset such as +05:30", name)
	}
	if t := time.Unix(0, 0).In(zone); neverChanges(t) {
		_, offset := t.Zone()
		zone = fixed(offset)
	}
	zone, _ = zones.LoadOrStore(name, zone)
	return zone, nil
}

// ScheduleFrom returns the Schedule on which a period begins at start.
func ScheduleFrom(start time.Time) driver.Schedule {
	zone := zoneOf(start)
	_, offset := start.In(cmp.Or(zone, time.UTC)).Zone()
	return driver.Schedule{Start: start.Unix() + int64(offset), Zone: zone}
}

// zoneOf returns t's location if that has an IANA name, and else its offset at t.
func zoneOf(t time.Time) *time.Location {
	// A fixed zone may borrow a name, such as CET, that has daylight saving.
	if name := t.Location().String(); name != "Local" && !neverChanges(t) {
		if zone, err := parseZone(name); err == nil {
			return zone
		}
	}
	_, offset := t.Zone()
	return fixed(offset)
}

func neverChanges(t time.Time) bool {
	start, end := t.ZoneBounds()
	return start.IsZero() && end.IsZero()
}

func fixed(offset int) *time.Location {
	if offset %= int(day / time.Second); offset == 0 {
		return nil
	}
	sign, size := '+', offset
	if offset < 0 {
		sign, size = '-', -offset
	}
	name := fmt.Sprintf("%c%02d:%02d", sign, size/3600, size/60%60)
	if size%60 != 0 {
		name += fmt.Sprintf(":%02d", size%60)
	}
	zone, _ := zones.LoadOrCompute(name, func() *time.Location { return time.FixedZone(name, offset) })
	return zone
}
