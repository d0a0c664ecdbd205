package spec

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	word = regexp.MustCompile(`[a-z]+`)
	// notUnits matches a calendar's start and zone, and the "in" of "in flight".
	notUnits = regexp.MustCompile(`\sfrom\s[^,;]*|\sin\s+(?:\S*/\S*)?`)

	// rateWords are those that a rate or a duration may have.
	rateWords = strings.Fields(`d day days h hour hours hr hrs m millisecond milliseconds min mins minute minutes ms
		s sec second seconds secs w week weeks per burst calendar month year flight unlimited deny`)
)

func formatDuration(d time.Duration) string {
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if d%unit == 0 {
			return fmt.Sprintf("%d%c", d/unit, "dhms"[i])
		}
	}
	return d.String()
}

// adviseUnit returns an end for a message, if a word of a rate or duration is misspelled.
func adviseUnit(text string) string {
	for _, w := range word.FindAllString(notUnits.ReplaceAllString(strings.ToLower(text), " "), 32) {
		if best := Nearest(w, rateWords); len(best) > 2 && best != w {
			return fmt.Sprintf("; did you mean %q?", best)
		}
	}
	return ""
}
