package accesslog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is many times what a server lets a request's head be.
const maxLine = 1 << 20

var errTooLong = errors.New("it is longer than 1 MiB")

// A source is one log as it is being read.
type source struct {
	name       string
	text       *bufio.Scanner
	line       []byte // the present one, trimmed; the next scan overwrites it
	number     int
	inLongLine bool

	requests             int
	unreadable, messages Lines
}

func newSource(log Log) *source {
	s := &source{name: log.Name, text: bufio.NewScanner(transform.NewReader(newUnzipper(log.Content), unicode.BOMOverride(transform.Nop)))}
	s.text.Buffer(nil, 2*maxLine)
	s.text.Split(s.split)
	return s
}

// split ends a line at LF, CRLF or CR. Of one that is too long it gives the start, and drops the rest.
func (s *source) split(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	line, _, ended := bytes.Cut(data, []byte("\n"))
	if cr := bytes.IndexByte(line, '\r'); cr >= 0 && cr < len(line)-1 {
		line, ended = line[:cr], true
	}
	if len(data) == 0 || !ended && !atEOF && len(line) <= maxLine {
		return 0, nil, nil
	}
	advance = min(len(line)+1, len(data))
	if s.inLongLine {
		line, s.number = line[:0], s.number-1
	}
	s.inLongLine = !ended
	return advance, line, nil
}

// padding includes the byte-order mark of a file that was joined to another, and the zeros
// that start a log which was truncated while its server had it open.
const padding = " \t\r\x00\ufeff"

// scan moves to the next line that is not blank. Reading may go on after errTooLong.
func (s *source) scan() error {
	for s.text.Scan() {
		s.number++
		if s.line = bytes.Trim(s.text.Bytes(), padding); len(s.text.Bytes()) > maxLine {
			return errTooLong
		} else if len(s.line) > 0 {
			return nil
		}
	}
	return cmp.Or(s.text.Err(), io.EOF)
}

func (s *source) problem(reason error) Problem {
	return Problem{Log: s.name, Line: s.number, Reason: reason.Error(), Start: string(s.line[:min(len(s.line), startKept)])}
}

// verdict judges a log that has ended. A server's own messages do not count against
// it, as long as there are requests among them.
func (s *source) verdict() error {
	lines, bad := s.requests+s.unreadable.Count+s.messages.Count, s.unreadable
	if s.requests == 0 && bad.Count == 0 {
		bad = s.messages
	}
	if bad.Count <= s.requests {
		return nil
	}
	p := bad.First[0]
	return fmt.Errorf("%s: %d of %d lines cannot be read as requests\nthe first is line %d, where %s: %q\nthe formats are %s",
		s.name, lines-s.requests, lines, p.Line, p.Reason, p.Start, Formats)
}
