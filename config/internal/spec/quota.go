package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/keyfile"
	weir "github.com/weir/weir/core"
)

// InMemoryCode is the finding whose silencing lets a long quota do without a store.
const InMemoryCode = "calendar-in-memory"

// InMemory says that a limiter is meant to have no store, as a trial is.
var InMemory = weir.WithoutFindings(InMemoryCode)

// A Quota is a rate that has a calendar or a total, and the line of its setting.
type Quota struct {
	Rate weir.Rate
	Line int
}

// Quotas returns those among l's own rate, its plans' and that of anonymous, each once.
func (l *Limiter) Quotas() (quotas []Quota) {
	seen := map[weir.Rate]bool{}
	add := func(rate weir.Rate, key string) {
		if seen[rate] {
			return
		}
		seen[rate] = true
		if rate.HasQuota() {
			quotas = append(quotas, Quota{rate, l.settings[key].Line})
		}
	}
	add(l.Rate(), "rate")
	for _, plan := range slices.Sorted(maps.Keys(l.Plans())) {
		add(l.Plans().Rate(plan), "plans")
	}
	add(l.settings["anonymous"].rate, "anonymous")
	return quotas
}

// RateOf returns the rate of a key's plan, with its calendars on the key's billing date. It
// is the zero Rate if l's own will do.
func (l *Limiter) RateOf(terms keyfile.Terms) (weir.Rate, error) {
	rate := l.Plans().Rate(terms.Plan)
	if terms.From == "" {
		return rate, nil
	}
	return withStart(cmp.Or(rate, l.Rate()), terms.From)
}

// calendarStart matches where a calendar has its start, or would.
var calendarStart = regexp.MustCompile(`(/calendar \w+)(?: from [^ ,]+)?`)

// withStart goes through the rate's text, where a start is local to the calendar's zone.
func withStart(rate weir.Rate, from string) (weir.Rate, error) {
	return weir.ParseRate(calendarStart.ReplaceAllString(rate.String(), "$1 from "+from))
}

// SuspendedRate returns the rate of a key that is suspended.
func (l *Limiter) SuspendedRate(terms keyfile.Terms) (weir.Rate, error) {
	if terms.Plan = keyfile.Suspended; l.Plans().Rate(terms.Plan) == (weir.Rate{}) {
		return weir.Deny(), nil
	}
	return l.RateOf(terms)
}

// countOf matches the part of a quota's text that tells its count from a client's others.
var countOf = regexp.MustCompile(`calendar \w+|total`)

// EveryCount returns a rate with a quota for each count that a client of l may have, for
// reading those of one whose plan is not known. It is the zero Rate if there are none.
func (l *Limiter) EveryCount(terms keyfile.Terms) (weir.Rate, error) {
	var parts, counts []string
	for _, q := range l.Quotas() {
		for part := range strings.SplitSeq(q.Rate.String(), ", ") {
			if count := countOf.FindString(part); count != "" && !slices.Contains(counts, count) {
				parts, counts = append(parts, part), append(counts, count)
			}
		}
	}
	if parts == nil {
		return weir.Rate{}, nil
	}
	rate, err := weir.ParseRate(strings.Join(parts, ", "))
	if err != nil || terms.From == "" {
		return rate, err
	}
	return withStart(rate, terms.From)
}

// Silences reports whether l's without_findings lists code.
func (l *Limiter) Silences(code string) bool {
	return strings.Contains(l.settings["without_findings"].Text, code)
}
