package replay

import (
	"cmp"
	"slices"
	"time"
)

// steps are the lengths that a timeline's periods can have. Each divides the next.
var steps = [...]struct {
	length time.Duration
	name   string
}{{time.Minute, "minute"}, {10 * time.Minute, "ten minutes"}, {time.Hour, "hour"}, {24 * time.Hour, "day"}}

// maxPeriods is how many a chart shows.
const maxPeriods = 12

// A timeline counts refusals in the shortest periods of which a chart has room for all
// that have any, or else in days. The zero timeline is empty.
type timeline struct {
	step    int
	periods []period // in order
}

// add takes a time that is no earlier than the last, and in the same zone.
func (t *timeline) add(at time.Time) {
	t.count(at, 1)
	for len(t.periods) > maxPeriods && t.step < len(steps)-1 {
		finer := t.periods
		t.step, t.periods = t.step+1, nil
		for _, p := range finer {
			t.count(p.Start, p.Refused)
		}
	}
}

func (t *timeline) count(at time.Time, refused int) {
	length := steps[t.step].length
	if n := len(t.periods); n == 0 || at.Sub(t.periods[n-1].Start) >= length {
		_, offset := at.Zone()
		shift := time.Duration(offset) * time.Second // so that a day starts at the log's midnight
		t.periods = append(t.periods, period{Start: at.Add(shift).Truncate(length).Add(-shift), Seconds: int(length.Seconds())})
	}
	t.periods[len(t.periods)-1].Refused += refused
}

// worst returns those of the periods that a chart has room for, in order.
func worst(periods []period) []period {
	most := slices.SortedStableFunc(slices.Values(periods), func(a, b period) int { return cmp.Compare(b.Refused, a.Refused) })
	most = most[:min(len(most), maxPeriods)]
	slices.SortFunc(most, func(a, b period) int { return a.Start.Compare(b.Start) })
	return most
}
