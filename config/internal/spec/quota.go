package spec

import (
	"maps"
	"slices"
	"strings"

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

// Quotas returns those among l's own rate and its plans', each once.
func (l *Limiter) Quotas() (quotas []Quota) {
	seen := map[weir.Rate]bool{}
	add := func(rate weir.Rate, key string) {
		if seen[rate] {
			return
		}
		seen[rate] = true
		if text := rate.String(); strings.Contains(text, "/calendar ") || strings.Contains(text, " total") {
			quotas = append(quotas, Quota{rate, l.settings[key].Line})
		}
	}
	add(l.Rate(), "rate")
	for _, plan := range slices.Sorted(maps.Keys(l.Plans())) {
		add(l.Plans().Rate(plan), "plans")
	}
	return quotas
}

// Silences reports whether l's without_findings lists code.
func (l *Limiter) Silences(code string) bool {
	return strings.Contains(l.settings["without_findings"].Text, code)
}
