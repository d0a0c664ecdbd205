// Package accesslog reads web servers' access logs as one series of requests, in
// order of time.
//
// Each line is taken by itself, so a log may change its format half way. A line that
// starts with a brace is Caddy's or Traefik's JSON, and any other is the common format
// or one that extends it. Clients wrote much of a log, so nothing that comes out of
// this package is safe to print as it is.
package accesslog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"
)

// Formats names what can be read, for messages.
const Formats = "the common and combined formats, nginx's with a last field of X-Forwarded-For, " +
	"and Caddy's and Traefik's JSON, each plain or in gzip"

// ForwardedFor is the one header that is kept without being asked for.
const ForwardedFor = "X-Forwarded-For"

// A Log is the content of one file, and the name by which messages call it.
type Log struct {
	Name    string
	Content io.Reader
}

// An Entry is one request. What its line does not tell is zero.
type Entry struct {
	Time time.Time
	// Peer is the address from which the server got the request. If the server looked
	// it up, there is a PeerName instead. On a unix socket there is neither.
	Peer     netip.Addr
	PeerName string
	Status   int
	Headers  []Header

	// These are the details, which are kept only if they are wanted.
	Method, Host, Target, User string
}

// Has reports whether e has the header of that canonical name.
func (e *Entry) Has(name string) bool {
	return slices.ContainsFunc(e.Headers, func(h Header) bool { return h.Name == name })
}

// A Header is one line of a request's header, under its canonical name.
type Header struct{ Name, Value string }

// Want says what to keep of each line. The less that is, the more lines can wait to
// be put in order.
type Want struct {
	Details bool
	Headers []string // canonical names
	// Addresses asks for any header in which a proxy may have named the client.
	Addresses bool
}

func (w *Want) header(name string) bool {
	return name == ForwardedFor || slices.Contains(w.Headers, name)
}

// jsonHeader is header for a log that may have any.
func (w *Want) jsonHeader(name, value []byte) bool {
	return w.header(string(name)) || w.Addresses && (string(name) == "Forwarded" || mayEndInAddress(value))
}

// A Summary accounts for every line that is not blank.
type Summary struct {
	Lines int
	// Messages are the server's own, which Caddy and Traefik can mix with requests.
	Messages int
	// Unreadable lines are neither. Late ones are requests, but came after later
	// ones had been handed on.
	Unreadable, Late Lines
	// Crowded reports that the lines of [Disorder] did not always fit in memory, so
	// that a line may be late by less.
	Crowded bool
}

// Lines is a count of lines that were left out, with the first few of them.
type Lines struct {
	Count int
	First []Problem
}

// A Problem is a line that was left out.
type Problem struct {
	Log    string
	Line   int
	Reason string
	Start  string // of its text
}

const problemsKept, startKept = 5, 72

func (l *Lines) add(s *source, reason error) {
	if l.Count++; len(l.First) < problemsKept {
		l.First = append(l.First, s.problem(reason))
	}
}

// Read calls each for every request in the logs, the earliest first. The Entry is
// reused, and its strings are parts of larger ones, so clone what is to be kept. All
// times are in the zone of the first line.
//
// It is an error if most of a log's lines are left out, or if no log has any.
func Read(logs []Log, want Want, each func(*Entry)) (Summary, error) {
	r := reading{parser: parser{want: want}, sorter: newSorter(each)}
	sources := make([]*source, len(logs))
	for i, log := range logs {
		var err error
		if sources[i], err = newSource(log); err != nil {
			return Summary{}, fmt.Errorf("%s: %w", log.Name, err)
		}
	}
	// The source that is furthest behind comes first, and is the one to be read. That
	// merges the logs, and leaves a rotated one alone until its time comes.
	for len(sources) > 0 {
		s := sources[0]
		if err := r.advance(s); errors.Is(err, io.EOF) {
			sources = sources[1:]
			continue
		} else if err != nil {
			return Summary{}, err
		}
		for i := 1; i < len(sources) && sources[i].position() < s.position(); i++ {
			sources[i-1], sources[i] = sources[i], s
		}
		r.sorter.release(sources[0].position() - int64(Disorder/time.Second))
	}
	if r.summary.Lines == 0 {
		return Summary{}, errors.New("the log is empty")
	}
	r.sorter.release(lastTime.Unix())
	r.summary.Crowded = r.sorter.crowded
	return r.summary, nil
}

// A reading is one call of Read.
type reading struct {
	parser  parser
	sorter  *sorter
	entry   Entry
	summary Summary
}

var errLate = errors.New("it is too far out of order")

// advance takes one line from s. At the end of a good log it returns [io.EOF].
func (r *reading) advance(s *source) error {
	err := s.scan()
	switch {
	case errors.Is(err, io.EOF):
		return cmp.Or(s.verdict(), err)
	case err == nil:
		err = r.parser.parse(s.line, &r.entry)
	case !errors.Is(err, errTooLong):
		return fmt.Errorf("%s: after line %d: %w", s.name, s.number, err)
	}
	r.summary.Lines++
	switch {
	case errors.Is(err, errMessage):
		s.messages.add(s, err)
		r.summary.Messages++
	case err != nil:
		s.unreadable.add(s, err)
		r.summary.Unreadable.add(s, err)
	case r.sorter.add(&r.entry):
		s.saw(r.entry.Time)
	default:
		s.late.add(s, errLate)
		r.summary.Late.add(s, errLate)
	}
	return nil
}
