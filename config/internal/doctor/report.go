package doctor

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/config/internal/spec"
)

// A report is what -json prints. Scripts read it, so fields may only be added.
type report struct {
	File     string    `json:"file"`
	Limiters []limiter `json:"limiters"`
	Findings []finding `json:"findings"`
	Errors   []problem `json:"errors"`
}

type limiter struct {
	Name     string            `json:"name"`
	Rate     string            `json:"rate"`
	Key      string            `json:"key"`
	Plans    map[string]string `json:"plans"`
	Settings map[string]string `json:"settings"`
	Needs    []string          `json:"needs"`
}

type finding struct {
	Code    string `json:"code"`
	Limiter string `json:"limiter"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

type problem struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (r *report) status() ExitStatus {
	switch {
	case len(r.Errors) > 0:
		return exitUnusable
	case len(r.Findings) > 0:
		return exitFindings
	}
	return exitClean
}

func (r *report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r *report) writeText(stdout, stderr io.Writer) error {
	if len(r.Errors) > 0 {
		for _, p := range r.Errors {
			fmt.Fprintln(stderr, spec.Problem{File: r.File, Line: p.Line, Message: p.Message})
		}
		return nil
	}
	w := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, l := range r.Limiters {
		fmt.Fprintf(w, "%s\n  rate\t%s\n", l.Name, l.Rate)
		for _, name := range slices.Sorted(maps.Keys(l.Plans)) {
			fmt.Fprintf(w, "  plan %s\t%s\n", name, l.Plans[name])
		}
		fmt.Fprintf(w, "  key\t%s\n", l.Key)
		for _, key := range spec.Keys() {
			if text, ok := l.Settings[key]; ok {
				fmt.Fprintf(w, "  %s\t%s\n", key, text)
			}
		}
		if len(l.Needs) > 0 {
			fmt.Fprintf(w, "  needs from code\t%s\n", strings.Join(l.Needs, ", "))
		}
		fmt.Fprintln(w)
	}
	for _, f := range r.Findings {
		fmt.Fprintf(w, "%s: %s [%s]\n  fix: %s\n\n", f.Limiter, f.Message, f.Code, f.Fix)
	}
	switch len(r.Findings) {
	case 0:
		fmt.Fprintln(w, "No findings.")
	case 1:
		fmt.Fprintln(w, "1 finding.")
	default:
		fmt.Fprintf(w, "%d findings.\n", len(r.Findings))
	}
	return w.Flush()
}
