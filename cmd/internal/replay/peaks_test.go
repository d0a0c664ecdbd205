package replay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// naivePeak is the most of the sorted times that lie in any span.
func naivePeak(times []time.Duration, span time.Duration) (peak int) {
	for i, at := range times {
		oldest, _ := slices.BinarySearch(times, at-span+1)
		peak = max(peak, i+1-oldest)
	}
	return peak
}

func traefik(peer string, at time.Duration) string {
	return fmt.Sprintf(`{"ClientHost":%q,"StartUTC":%q}`+"\n", peer, noon.Add(at).Format(time.RFC3339Nano))
}

func TestAPeakIsExactUpTo500AndThenWithinAHundredthOfItsSpan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, pace := range []time.Duration{time.Millisecond, 50 * time.Millisecond, 2 * time.Second, time.Minute, 10 * time.Minute, 30 * time.Hour} {
		for _, grain := range []time.Duration{1, time.Second} {
			var log strings.Builder
			times, at := make([]time.Duration, 2500), time.Duration(0)
			for i := range times {
				at += time.Duration(random.ExpFloat64() * float64(pace))
				times[i] = at.Truncate(grain)
				log.WriteString(traefik(ann, times[i]))
			}
			for _, p := range run(t, save(t, log.String())).Peaks {
				span := time.Duration(p.Seconds) * time.Second
				least, most := naivePeak(times, span), naivePeak(times, span+span/100)
				if least <= 500 {
					most = least
				}
				if p.Max < least || p.Max > most {
					t.Errorf("a line every %v, to %v: the peak in %v is %d, want %d to %d", pace, grain, span, p.Max, least, most)
				}
			}
		}
	}
}

// crowd has 200 clients. In their busiest minute 100 make 1 request, 97 make 3, and the rest 20, 50 and 51.
func crowd() string {
	var log strings.Builder
	for i, n := range slices.Concat(slices.Repeat([]int{1}, 100), slices.Repeat([]int{3}, 97), []int{20, 50, 51}) {
		for j := range n {
			log.WriteString(gets(1, fmt.Sprint("192.0.2.", i), i*60+j))
		}
	}
	return log.String()
}

func TestPercentilesAreNearestRanksAndTheSuggestionHolds(t *testing.T) {
	log := save(t, crowd())
	r := run(t, log)
	minute := r.Peaks[1]
	equal(t, "seconds, p50, p99 and max", [4]int{minute.Seconds, minute.P50, minute.P99, minute.Max}, [4]int{60, 1, 20, 51})
	equal(t, "the suggestion", fmt.Sprint(minute.Suggested), "{50/min 1}")
	equal(t, "the suggestion for a day, from three hours", r.Peaks[3].Suggested.Rate, "")
	for _, p := range r.Peaks[:3] {
		equal(t, "clients refused at "+p.Suggested.Rate, run(t, "-rate", p.Suggested.Rate, log).Limiters[0].ClientsRefused, p.Suggested.ClientsRefused)
	}
}
