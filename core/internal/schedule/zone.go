package schedule

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/puzpuzpuz/xsync/v3"
)

// A Zone is an IANA time zone or a fixed offset. Zones of one name compare equal,
// and the zero Zone is UTC.
type Zone struct {
	location *time.Location // from zones
}

// zones has each Zone that was asked for, by name.
var zones = xsync.NewMapOf[string, Zone]()

var offsetText = regexp.MustCompile(`^([+-])([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$`)

// ParseZone reads an IANA name, or an offset such as +05:30.
func ParseZone(name string) (Zone, error) {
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
	location, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return Zone{}, fmt.Errorf("time zone %q is neither a name that this machine knows, such as Europe/Berlin, nor an offset such as +05:30", name)
	}
	zone := Zone{location}
	if t := time.Unix(0, 0).In(location); neverChanges(t) {
		_, offset := t.Zone()
		zone = fixed(offset)
	}
	zone, _ = zones.LoadOrStore(name, zone)
	return zone, nil
}

// ZoneOf returns t's location if that has an IANA name, and else its offset at t.
func ZoneOf(t time.Time) Zone {
	// A fixed zone may borrow a name, such as CET, that has daylight saving.
	if name := t.Location().String(); name != "Local" && !neverChanges(t) {
		if zone, err := ParseZone(name); err == nil {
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

func fixed(offset int) Zone {
	if offset %= secondsPerDay; offset == 0 {
		return Zone{}
	}
	sign, size := '+', offset
	if offset < 0 {
		sign, size = '-', -offset
	}
	name := fmt.Sprintf("%c%02d:%02d", sign, size/3600, size/60%60)
	if size%60 != 0 {
		name += fmt.Sprintf(":%02d", size%60)
	}
	zone, _ := zones.LoadOrCompute(name, func() Zone { return Zone{time.FixedZone(name, offset)} })
	return zone
}

// String returns the name that ParseZone reads.
func (z Zone) String() string { return z.location.String() }

// Local returns what z's clocks show at t, as a [Schedule.Start].
func (z Zone) Local(t time.Time) int64 { return t.Unix() + z.offset(t.Unix()) }

func (z Zone) offset(unix int64) int64 {
	if z.location == nil {
		return 0
	}
	_, offset := time.Unix(unix, 0).In(z.location).Zone()
	return int64(offset)
}
