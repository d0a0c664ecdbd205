// Package doctor checks a file of limits without running it.
package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/spec"
	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// A Use is how a file is to be run.
type Use struct {
	Production bool // whatever the environment and the file say
	Standalone bool // by weir serve
}

// Examine checks the file at path for a use, without running it.
func Examine(path string, use Use) *Report {
	r := &Report{File: path, Limiters: []limiter{}, Findings: []finding{}, Errors: []problem{}, standalone: use.Standalone}
	content, err := yamltree.ReadFile(path)
	if err != nil {
		return r.fail(err)
	}
	file, err := spec.Parse(path, content)
	if err != nil {
		return r.fail(err)
	}
	keys, err := file.ReadKeys()
	if err != nil {
		return r.fail(err)
	}
	if use.Standalone {
		if err := file.CheckServing(); err != nil {
			r.fail(err)
		}
	} else if s := file.Serving.First; s.Key != "" {
		return r.fail(file.Errorf(s.Line, "%s is only for weir serve; check this file with weir doctor -serve", s.Key))
	}
	findings := file.Findings()
	for _, def := range file.Limiters {
		opts, needs := standIns(def)
		if use.Standalone {
			if err := file.CheckStandalone(def); err != nil {
				r.fail(err)
				continue
			}
			opts, needs = slices.Insert(opts, 0, weir.WithProduction(true)), flagsNeeded(file, def)
		}
		if use.Production {
			opts = append(opts, weir.WithProduction(true))
		}
		l, err := weir.New(def.Rate(), append(opts, weir.WithName(def.Name), file.Fixes(use.Standalone), spec.Silent, spec.InMemory)...)
		if err != nil {
			return r.fail(err)
		}
		for _, rate := range def.Plans() {
			l.Key("").At(rate.Value()) // shows the doctor the plan
		}
		findings = append(findings, l.Doctor()...)
		described := describe(def, needs)
		if keys := keys[file.KeysPath(def)]; keys != nil {
			described.KeyCount = new(int)
			*described.KeyCount = keys.Len()
		}
		r.Limiters = append(r.Limiters, described)
	}
	for _, def := range file.Routes {
		described := route{Pattern: def.Pattern.String(), Limiters: []charge{}}
		for _, c := range def.Charges {
			described.Limiters = append(described.Limiters, charge{c.Limiter, c.Cost, c.Estimate})
		}
		r.Routes = append(r.Routes, described)
	}
	for _, f := range findings {
		r.Findings = append(r.Findings, finding{f.Code, f.Limiter, f.Message, f.Fix})
	}
	return r
}

// standIns returns def's options as if the program supplied all that it needs, and those needs.
func standIns(def *spec.Limiter) (opts []weir.Option, needs []string) {
	opts, needs = def.Options(), []string{}
	opts = append(opts, def.KeyOptions(func(part string) weir.Option {
		if part == "customer" {
			return weir.ByAPIKey(func(string) string { return "" })
		} else if name, ok := strings.CutPrefix(part, "custom:"); ok {
			needs = append(needs, fmt.Sprintf("Code.Keys[%q]", name))
		}
		return weir.By(func(weir.Request) string { return "" })
	})...)
	hasKeysFile := def.Setting("keys_file").Text != ""
	if may, must := def.KnownKeys(); must || may && hasKeysFile {
		if opts = append(opts, weir.WithKnownKeys(func(string) bool { return false })); !hasKeysFile {
			needs = append(needs, "Code.KnownKeys")
		}
	}
	if len(def.Plans()) > 0 && !hasKeysFile {
		needs = append(needs, "Code.Plan")
	}
	if def.Setting("meter").Text != "" {
		needs = append(needs, "weir.Meter")
	}
	if _, ok := def.StoreSetting(true); ok || def.Quotas() != nil && !def.Silences(spec.InMemoryCode) {
		needs = append(needs, "weir.WithStore")
	}
	return opts, needs
}

// flagsNeeded returns those without which weir serve would refuse def. With none, it
// gives a store to the limiters that have a quota.
func flagsNeeded(file *spec.File, def *spec.Limiter) []string {
	noneHasQuota := !slices.ContainsFunc(file.Limiters, func(l *spec.Limiter) bool { return l.Quotas() != nil })
	if _, ok := def.StoreSetting(noneHasQuota); ok && def.Quotas() == nil {
		return []string{"-store"}
	}
	return []string{}
}

func describe(def *spec.Limiter, needs []string) limiter {
	l := limiter{Name: def.Name, Rate: def.Rate().String(), Key: "ip", Plans: map[string]string{}, Settings: map[string]string{}, Needs: needs}
	for name, rate := range def.Plans() {
		l.Plans[name] = rate.Value().String()
	}
	for _, s := range def.Settings() {
		switch s.Key {
		case "rate", "plans":
		case "key":
			l.Key = s.Text
		default:
			l.Settings[s.Key] = s.Text
		}
	}
	return l
}

func (r *Report) fail(err error) *Report {
	var problems spec.Problems
	if one := (spec.Problem{}); errors.As(err, &one) {
		problems = spec.Problems{one}
	} else if !errors.As(err, &problems) {
		if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
			err = pathErr.Err // the report has the path
		}
		problems = spec.Problems{{Message: err.Error()}}
	}
	for _, p := range problems {
		if p.File == r.File {
			p.File = ""
		}
		r.Errors = append(r.Errors, problem{p.File, p.Line, p.Message})
	}
	return r
}
