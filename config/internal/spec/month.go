package spec

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// capitalM is a period such as 1M: a minute here, and a month to other limiters.
// 100-M is left out, being a minute to them too.
var capitalM = regexp.MustCompile(`(?:/|\s(?i:per|an?|every)\s)\s*[\d.]*\s*M\b`)

// mayMeanMonths returns v, a rate, if it has such a period.
func mayMeanMonths(v yamltree.Value, text string) []yamltree.Value {
	if capitalM.MatchString(text) {
		return []yamltree.Value{v}
	}
	return nil
}

// monthFindings returns a finding for each rate of a limiter that may mean months.
func (f *File) monthFindings() (findings []weir.Finding) {
	for _, l := range f.Limiters {
		for _, v := range slices.Concat(l.settings["rate"].months, l.settings["plans"].months, l.settings["anonymous"].months) {
			if len(findings) == maxFindings {
				return findings
			}
			findings = append(findings, weir.Finding{
				Code: "rate-ambiguous", Limiter: l.Name,
				Message: fmt.Sprintf("line %d: the M in %v is read as minutes, though other limiters mean months by it", v.Line, v),
				Fix:     "write min for minutes, or calendar month or 30d for a month",
			})
		}
	}
	return findings
}
