package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const repository = "github.com/weir/weir/"

// An event is a line of go test -json.
type event struct{ Action, Package, Test, Output string }

// A report prints each package's outcome as it comes, and keeps the skips for the end.
type report struct {
	out            io.Writer
	running        map[string]map[string][]string // output, by package and test
	passed, failed int
	missing, other map[string]skips // by program, and by message
}

// skips are the names of skipped tests, by package.
type skips map[string][]string

// summarize turns the events of go test -json into a report.
func summarize(events io.Reader, out io.Writer) error {
	r := report{out: out, running: map[string]map[string][]string{}, missing: map[string]skips{}, other: map[string]skips{}}
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) != nil {
			e = event{Output: string(line)}
		}
		if r.add(e); errors.Is(err, io.EOF) {
			r.finish()
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *report) add(e event) {
	if e.Package == "" { // from the build
		fmt.Fprint(r.out, e.Output)
		return
	}
	if r.running[e.Package] == nil {
		r.running[e.Package] = map[string][]string{}
	}
	tests := r.running[e.Package]
	switch ended := e.Action == "pass" || e.Action == "fail" || e.Action == "skip"; {
	case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
		tests[e.Test] = append(tests[e.Test], e.Output)
	case ended && e.Test == "":
		r.endPackage(e, tests)
		delete(r.running, e.Package)
	case ended:
		r.endTest(e, strings.Join(tests[e.Test], ""))
		delete(tests, e.Test)
	}
}

func (r *report) endPackage(e event, tests map[string][]string) {
	switch own := tests[""]; {
	case e.Action == "pass" && len(own) > 0:
		fmt.Fprint(r.out, own[len(own)-1])
	case e.Action == "fail":
		// A crash or a timeout leaves tests unfinished. The package's own lines go last.
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(tests))) {
			fmt.Fprint(r.out, strings.Join(tests[name], ""))
		}
	}
}

var (
	logged    = regexp.MustCompile(`(?m)^\s+\S+\.go:\d+: (.+)$`)
	notOnPath = regexp.MustCompile(`^(.+?) is not on PATH`)
)

func (r *report) endTest(e event, output string) {
	switch e.Action {
	case "pass":
		r.passed++
	case "fail":
		r.failed++
		fmt.Fprint(r.out, output)
	default:
		groups, reason := r.other, "no reason was given"
		if messages := logged.FindAllStringSubmatch(output, -1); messages != nil {
			reason = messages[len(messages)-1][1]
		}
		if m := notOnPath.FindStringSubmatch(reason); m != nil {
			groups, reason = r.missing, m[1]
		}
		if groups[reason] == nil {
			groups[reason] = skips{}
		}
		name := strings.TrimPrefix(e.Package, repository)
		groups[reason][name] = append(groups[reason][name], e.Test)
	}
}

func (r *report) finish() {
	skipped := r.list("Skipped by the test or by a flag", r.other) + r.list("Skipped for want of a program", r.missing)
	fmt.Fprintf(r.out, "\n%d passed, %d failed and %d skipped, counting subtests.\n", r.passed, r.failed, skipped)
}

// list gives each package one line under each reason, and returns the number of tests.
func (r *report) list(heading string, groups map[string]skips) (total int) {
	if len(groups) > 0 {
		fmt.Fprintf(r.out, "\n%s:\n", heading)
	}
	for _, reason := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(r.out, "  %s\n", reason)
		for _, name := range slices.Sorted(maps.Keys(groups[reason])) {
			tests := groups[reason][name]
			total += len(tests)
			fmt.Fprintf(r.out, "    %s: %s", name, slices.Min(tests))
			if len(tests) > 1 {
				fmt.Fprintf(r.out, " and %d more", len(tests)-1)
			}
			fmt.Fprintln(r.out)
		}
	}
	return total
}
