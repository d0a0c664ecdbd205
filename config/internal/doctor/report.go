package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/config/internal/spec"
)

// A Report is what -json prints. Scripts read it, so fields may only be added.
type Report struct {
	File     string    `json:"file"`
	Limiters []limiter `json:"limiters"`
	Routes   []route   `json:"routes,omitempty"`
	Findings []finding `json:"findings"`
	Errors   []problem `json:"errors"`

	standalone bool
}

type limiter struct {
	Name     string            `json:"name"`
	Rate     string            `json:"rate"`
	Key      string            `json:"key"`
	Plans    map[string]string `json:"plans"`
	Settings map[string]string `json:"settings"`
	Needs    []string          `json:"needs"`
	KeyCount *int              `json:"key_count,omitempty"` // of its keys file
}

type route struct {
	Pattern  string   `json:"pattern"`
	Limiters []charge `json:"limiters"`
}

type charge struct {
	Name     string `json:"name"`
	Cost     int    `json:"cost,omitempty"`
	Estimate bool   `json:"estimate,omitempty"`
}

type finding struct {
	Code    string `json:"code"`
	Limiter string `json:"limiter"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

type problem struct {
	File    string `json:"file,omitempty"` // if it is a keys file
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// JSON returns the report for scripts.
func (r *Report) JSON() string {
	text, _ := json.MarshalIndent(r, "", "  ") // it holds only text and integers
	return string(text) + "\n"
}

// Text returns the report for people.
func (r *Report) Text() string {
	var text strings.Builder
	for _, p := range r.Errors {
		fmt.Fprintln(&text, spec.Problem{File: cmp.Or(p.File, r.File), Line: p.Line, Message: p.Message})
	}
	if len(r.Errors) > 0 {
		return text.String()
	}
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, l := range r.Limiters {
		fmt.Fprintf(w, "%s\n  rate\t%s\n", l.Name, explain(l.Rate))
		for _, name := range slices.Sorted(maps.Keys(l.Plans)) {
			fmt.Fprintf(w, "  plan %s\t%s\n", name, explain(l.Plans[name]))
		}
		fmt.Fprintf(w, "  key\t%s\n", l.Key)
		for _, key := range spec.Keys() {
			if text, ok := l.Settings[key]; ok {
				fmt.Fprintf(w, "  %s\t%s\n", key, text)
			}
		}
		if l.KeyCount != nil {
			fmt.Fprintf(w, "  keys listed\t%d\n", *l.KeyCount)
		}
		if len(l.Needs) > 0 && r.standalone {
			fmt.Fprintf(w, "  needs the flag\t%s\n", strings.Join(l.Needs, ", "))
		} else if len(l.Needs) > 0 {
			fmt.Fprintf(w, "  needs from code\t%s\n", strings.Join(l.Needs, ", "))
		}
		fmt.Fprintln(w)
	}
	if len(r.Routes) > 0 {
		fmt.Fprintln(w, "Routes")
		for _, route := range r.Routes {
			fmt.Fprintf(w, "  %s\t%s\n", route.Pattern, route.charges())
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
	_ = w.Flush() // a Builder never fails
	return text.String()
}

func (r route) charges() string {
	var texts []string
	for _, c := range r.Limiters {
		if c.Cost > 0 {
			c.Name += fmt.Sprintf(" (cost %d)", c.Cost)
		} else if c.Estimate {
			c.Name += " (cost estimated)"
		}
		texts = append(texts, c.Name)
	}
	return cmp.Or(strings.Join(texts, ", "), "not limited")
}

// explain says after each part of a rate how its quota comes back, since 1000/d is
// easily taken for a count that starts again at midnight.
func explain(rate string) string {
	parts := strings.Split(rate, ", ")
	for i, part := range parts {
		_, period, isCalendar := strings.Cut(part, "/calendar ")
		switch period, _, _ = strings.Cut(period, " "); {
		case strings.HasSuffix(part, " soft"):
			parts[i] += " (counts, and never refuses)"
		case strings.HasSuffix(part, " total"):
			parts[i] += " (never resets)"
		case isCalendar:
			parts[i] += " (resets each " + period + ")"
		case strings.Contains(part, " burst "):
			parts[i] += " (rolls: refills steadily)"
		case strings.Contains(part, "/"):
			parts[i] += " (rolls)"
		case strings.HasSuffix(part, " in flight"):
			parts[i] += " (frees as requests end)"
		}
	}
	return strings.Join(parts, ", ")
}
