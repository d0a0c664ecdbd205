package weirconfig

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/spec"
	"github.com/weir/weir/config/internal/yamltree"
)

// endMarker is YAML's optional mark for the end of a document.
var endMarker = regexp.MustCompile(`(?m)^\.\.\.(\s|$)`)

// isMarked ignores zeros, of which UTF-16 has one beside each of these characters.
func isMarked(content []byte) bool { return endMarker.Match(bytes.ReplaceAll(content, []byte{0}, nil)) }

const shrunk = "the file looks half written: it has shrunk and stops within a line; if it is complete, end it with a line break"

const markIt = `so the file may be half written; if it is complete, end it with the line "..."`

// checkComplete refuses a version that may be only the start of what was being written.
func checkComplete(running, next *version, old, content []byte) error {
	err := errors.Join(checkEnding(next.File, old, content), checkNothingLost(running.File, next.File, isMarked(content)))
	if lost, isStart := bytes.CutPrefix(old, content); err == nil && isStart && !isMarked(content) && len(bytes.Trim(lost, " \t\r\n\x00")) > 0 {
		err = next.Errorf(0, "the text is only the start of the one in force, %s", markIt)
	}
	for path, keys := range next.keys {
		err = errors.Join(err, checkKeysEnding(path, running.keys[path], keys))
	}
	return err
}

// checkEnding refuses a file that was probably cut short but is still valid YAML.
func checkEnding(next *spec.File, old, content []byte) error {
	if isMarked(old) && !isMarked(content) {
		return next.Errorf(0, `the file looks half written: it lacks the closing "..." line of the one in force`)
	}
	// Editors often leave the line break off an added line, so only a loss is suspect.
	shrank := len(content) < len(bytes.TrimRight(old, " \t\r\n"))
	if shrank && !endsLine(content) && !isMarked(content) && (endsLine(old) || bytes.HasPrefix(old, content)) {
		return next.Errorf(1+bytes.Count(content, []byte("\n")), shrunk)
	}
	return nil
}

func endsLine(content []byte) bool {
	return bytes.HasSuffix(bytes.TrimSuffix(content, []byte{0}), []byte("\n")) // UTF-16 has a zero after it
}

// checkKeysEnding refuses a keys file that was probably cut short, perhaps within a key.
// One that lost only its last keys passes, since that is also how they are revoked.
func checkKeysEnding(path string, old, keys *keyfile.Keys) error {
	switch {
	case old == nil:
	case keys.StopsBefore(old):
		return spec.Problem{File: path, Message: `the file looks half written: it has lost all its keys; if that is meant, add a new comment, such as "# all revoked"`}
	case old.EndsLine && !keys.EndsLine && keys.Size < old.Size-int64(len("\r\n")):
		return spec.Problem{File: path, Message: shrunk}
	}
	return nil
}

// checkNothingLost refuses a file that drops what is in force, unless it is marked as complete.
func checkNothingLost(running, next *spec.File, marked bool) error {
	switch {
	case (running.Node == nil) != (next.Node == nil):
		return next.Errorf(0, "a change between a list of limiters and a gateway's node takes a restart")
	case next.Node != nil:
		return checkNode(running.Node, next)
	case marked:
		return nil
	}
	var errs []error
	for _, name := range droppedLimiters(running, next) {
		errs = append(errs, next.Errorf(0, "limiter %q is missing, %s", name, markIt))
	}
	kept := map[string]bool{}
	for _, r := range next.Routes {
		kept[r.Pattern.Identity()] = true
	}
	if i := slices.IndexFunc(running.Routes, func(r spec.Route) bool { return !kept[r.Pattern.Identity()] }); i >= 0 {
		errs = append(errs, next.Errorf(0, "route %q is missing, %s", running.Routes[i].Pattern, markIt))
	}
	return errors.Join(errs...)
}

func droppedLimiters(running, next *spec.File) []string {
	return slices.DeleteFunc(running.Names(), func(name string) bool { return next.Limiter(name) != nil })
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
