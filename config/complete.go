package weirconfig

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/weir/weir/config/internal/spec"
	"github.com/weir/weir/config/internal/yamltree"
)

// endMarker is YAML's optional mark for the end of a document.
var endMarker = regexp.MustCompile(`(?m)^\.\.\.(\s|$)`)

// checkEnding refuses a file that was probably cut short but is still valid YAML.
func checkEnding(next *spec.File, old, content []byte) error {
	if endMarker.Match(old) && !endMarker.Match(content) {
		return next.Errorf(0, `the file looks half written: it lacks the closing "..." line of the one in force`)
	}
	// Editors often leave the line break off an added line, so only a loss is suspect.
	shrank := len(content) < len(bytes.TrimRight(old, " \t\r\n"))
	if shrank && !endsLine(content) && !endMarker.Match(content) && (endsLine(old) || bytes.HasPrefix(old, content)) {
		return next.Errorf(1+bytes.Count(content, []byte("\n")),
			"the file looks half written: it has shrunk and stops within a line; if it is complete, end it with a line break")
	}
	return nil
}

func endsLine(content []byte) bool {
	return bytes.HasSuffix(bytes.TrimSuffix(content, []byte{0}), []byte("\n")) // UTF-16 has a zero after it
}

// checkNothingLost refuses a file that drops what is in force.
func checkNothingLost(running, next *spec.File) error {
	if (running.Node == nil) != (next.Node == nil) {
		return next.Errorf(0, "a change between a list of limiters and a gateway's node takes a restart")
	}
	if next.Node != nil {
		return checkNode(running.Node, next)
	}
	var errs []error
	for _, name := range running.Names() {
		if next.Limiter(name) == nil {
			errs = append(errs, next.Errorf(0,
				"limiter %q is missing, but routes may still use it; removing it takes a restart, and shadow: true stops it refusing", name))
		}
	}
	return errors.Join(errs...)
}

// checkNode prefers the limits in force to the defaults that a new node would fall back on.
func checkNode(running *spec.Node, next *spec.File) error {
	var errs []error
	for _, e := range next.Node.Unusable {
		if !slices.ContainsFunc(running.Unusable, func(old yamltree.Entry) bool { return old.Key == e.Key }) {
			errs = append(errs, next.Errorf(e.Line, "%s cannot use %v", e.Key, e.Value))
		}
	}
	if errs == nil && next.Node.Bare && !running.Bare {
		return next.Errorf(0, "the file looks half written: the node has lost all its settings")
	}
	return errors.Join(errs...)
}
