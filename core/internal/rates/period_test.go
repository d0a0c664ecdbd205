package rates_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // so that the machine needs none

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/rates"
)

func parse(t *testing.T, period int, start, zone string) driver.Rule {
	t.Helper()
	rate, err := rates.Parse("1/calendar " + rates.PeriodName(period) + " from " + start + " in " + zone)
	if err != nil {
		t.Fatal(err)
	}
	return rate.Rules()[0]
}

func around(r driver.Rule, t time.Time) (begin, end time.Time) {
	p := r.PeriodAround(t.UnixNano())
	return time.Unix(0, p.Begin), time.Unix(0, p.End)
}

func TestBoundaries(t *testing.T) {
	for name, c := range map[string]struct {
		period      int
		start, zone string
		want        string // boundaries in a row
	}{
		"the 31st returns": {driver.Monthly, "2027-01-31 09:00", "America/New_York",
			"2026-12-31T09:00:00-05:00 2027-01-31T09:00:00-05:00 2027-02-28T09:00:00-05:00 2027-03-31T09:00:00-04:00 2027-04-30T09:00:00-04:00"},
		"so does 29 February": {driver.Yearly, "2024-02-29 00:00", "UTC",
			"2026-02-28T00:00:00Z 2027-02-28T00:00:00Z 2028-02-29T00:00:00Z"},
		"a day of 23 hours": {driver.Daily, "0001-01-01 00:00", "Europe/Berlin",
			"2027-03-27T00:00:00+01:00 2027-03-28T00:00:00+01:00 2027-03-29T00:00:00+02:00"},
		"a skipped time is the end of the gap": {driver.Daily, "2027-01-01 02:30", "Europe/Berlin",
			"2027-03-27T02:30:00+01:00 2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00"},
		"also west of Greenwich": {driver.Daily, "2027-01-01 02:30", "America/New_York",
			"2027-03-13T02:30:00-05:00 2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		"a repeated time is the first": {driver.Daily, "2027-01-01 02:30", "Europe/Berlin",
			"2027-10-30T02:30:00+02:00 2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00"},
		"a start in the gap keeps its time": {driver.Monthly, "2027-03-28 02:30", "Europe/Berlin",
			"2027-03-28T03:00:00+02:00 2027-04-28T02:30:00+02:00"},
		"a skipped day has no period": {driver.Daily, "2011-01-01 00:00", "Pacific/Apia",
			"2011-12-29T00:00:00-10:00 2011-12-31T00:00:00+14:00 2012-01-01T00:00:00+14:00"},
		"the zero Time gives Mondays": {driver.Weekly, "0001-01-01 00:00", "UTC",
			"2026-12-21T00:00:00Z 2026-12-28T00:00:00Z 2027-01-04T00:00:00Z"},
		"a start in the future": {driver.Monthly, "9999-12-15 00:00", "+05:30",
			"2027-01-15T00:00:00+05:30 2027-02-15T00:00:00+05:30"},
		"the end of a leap year far ahead": {driver.Daily, "2027-01-01 12:00", "Europe/Berlin",
			"2040-12-30T12:00:00+01:00 2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
	} {
		s, previous := parse(t, c.period, c.start, c.zone), time.Time{}
		for text := range strings.FieldsSeq(c.want) {
			boundary, _ := time.Parse(time.RFC3339, text)
			for _, within := range []time.Time{previous, boundary.Add(-1)} {
				if begin, end := around(s, within); !previous.IsZero() && (!begin.Equal(previous) || !end.Equal(boundary)) {
					t.Errorf("%s: around %v is %v to %v, want %v to %v", name, within, begin.UTC(), end.UTC(), previous, boundary)
				}
			}
			previous = boundary
		}
	}
}

func TestPeriodsFollowEachOtherWithNoGap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		zone := []string{"UTC", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "-23:59"}[random.IntN(5)]
		s := parse(t, 1+random.IntN(4), "2000-01-01 00:00", zone)
		s.Start += random.Int64N(4e9) - 2e9
		now := time.Unix(random.Int64N(5.5e9), random.Int64N(1e9))
		begin, end := around(s, now)
		if next, _ := around(s, end); begin.After(now) || !end.After(now) || !next.Equal(end) {
			t.Fatalf("%+v around %v is %v to %v, and the next begins %v", s, now, begin, end, next)
		}
	}
}

func TestZones(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	summer := time.Date(2027, time.July, 1, 0, 0, 0, 0, time.UTC)
	for location, want := range map[*time.Location]string{
		time.UTC: "UTC", berlin: "Europe/Berlin", time.FixedZone("CET", 3600): "+01:00",
		time.FixedZone("", -5*3600-1800): "-05:30", time.FixedZone("x", 7): "+00:00:07", time.FixedZone("GMT", 0): "UTC",
	} {
		zone := rates.ScheduleFrom(summer.In(location)).Zone
		if parsed := parse(t, driver.Daily, "2027-01-01", want).Zone; zone.String() != want || parsed != zone {
			t.Errorf("%v is %v, and %s is %v", location, zone, want, parsed)
		}
	}
	if name := rates.ScheduleFrom(summer.Local()).Zone.String(); name != "UTC" && !strings.ContainsAny(name[:1], "+-") {
		t.Errorf("Local is %s, want an offset", name)
	}
	for _, name := range []string{"Local", "Mars/Olympus", "+24:00", "+5:30", "../etc/passwd"} {
		if _, err := rates.Parse("1/calendar day in " + name); err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
