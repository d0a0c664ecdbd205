// Package accesslog reads web servers' access logs as one series of requests, in
// order of time.
//
// Each line is taken by itself, so a log may change its format half way, and its lines may
// be in any order. Clients wrote much of a log, so nothing that comes out of this package
// is safe to print as it is.
package accesslog

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"
)

// Formats names what can be read, for messages.
const Formats = "the common and combined formats, nginx's with a last field of X-Forwarded-For, " +
	"Caddy's and Traefik's JSON, HAProxy's httplog, and the defaults of Envoy, ALB and CloudFront, each plain or in gzip"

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

// Want says what to keep of each line. The less that is, the less room it takes to
// put the lines in order.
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
	// Messages are the server's own, which many mix with requests.
	Messages int
	// Unreadable lines are neither.
	Unreadable Lines
}

// Requests is the number of lines that were not left out.
func (s Summary) Requests() int { return s.Lines - s.Messages - s.Unreadable.Count }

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

// A Series is the requests of some logs. It may hold a temporary file until it is closed.
type Series struct {
	Summary
	sorter sorter
}

// Read reads the logs to their ends. It is an error if most of a log's lines are left
// out, or if no log has any.
func Read(logs []Log, want Want) (*Series, error) {
	s := new(Series)
	for _, log := range logs {
		if err := s.read(log, want); err != nil {
			s.Close()
			return nil, err
		}
	}
	if s.Lines == 0 {
		return nil, errors.New("the log is empty")
	}
	return s, nil
}

// Each calls visit for every request, the earliest first. The Entry is reused, and its
// strings are parts of larger ones, so clone what is to be kept. All times are in the zone
// of the first line.
func (s *Series) Each(visit func(*Entry)) error { return s.sorter.each(visit) }

// Close removes the temporary file.
func (s *Series) Close() { s.sorter.close() }

func (s *Series) read(log Log, want Want) error {
	from, p := newSource(log), parser{want: want}
	for e := new(Entry); ; {
		err := from.scan()
		switch {
		case errors.Is(err, io.EOF):
			return from.verdict()
		case err == nil:
			err = p.parse(from.line, e)
		case !errors.Is(err, errTooLong):
			return fmt.Errorf("%s: after line %d: %w", from.name, from.number, err)
		}
		s.Lines++
		switch {
		case err == nil:
			from.requests++
			if err := s.sorter.add(e); err != nil {
				return err
			}
		case errors.Is(err, errMessage):
			from.messages.add(from, err)
			s.Messages++
		default:
			from.unreadable.add(from, err)
			s.Unreadable.add(from, err)
		}
	}
}
