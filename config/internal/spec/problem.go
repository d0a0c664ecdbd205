package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir/weir/config/internal/yamltree"
)

// maxProblems is about a screenful.
const maxProblems = 20

// A Problem makes a file unusable. Line is 0 if it concerns the whole file.
type Problem struct {
	File    string
	Line    int
	Message string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is an error with one line for each Problem.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Errorf returns a Problem in f.
func (f *File) Errorf(line int, format string, args ...any) error {
	return Problem{f.Name, line, fmt.Sprintf(format, args...)}
}

func (p *parser) full() bool { return len(p.problems) >= maxProblems }

// fail records err at its own line, or if it has none at line.
func (p *parser) fail(line int, where string, err error) {
	message := err.Error()
	if at := new(yamltree.Error); errors.As(err, &at) {
		line, message = at.Line, at.Message
	}
	if where != "" {
		message = where + ": " + message
	}
	if !p.full() {
		p.problems = append(p.problems, Problem{p.file.Name, line, message})
	}
}

func (p *parser) failf(line int, where, format string, args ...any) {
	p.fail(line, where, fmt.Errorf(format, args...))
}

func quote(text string) string { return strconv.Quote(yamltree.Clip(text)) }
