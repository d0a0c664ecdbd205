// Package route finds the routes of a file that a request may reach.
//
// Weir does not know how the application behind it reads a path, so it cannot pick
// one route as a router does. It tries every way:
//
//   - A reading is a rewriting of the path, such as with its dots resolved. See reading.go.
//   - A leniency is a difference between a path and a pattern that a router may
//     overlook, such as letter case. See match.go.
//   - A suffix may be read as a format or a script's argument. See suffix.go.
//   - A request may name another method than its own. See method.go.
//
// For each reading and each set of leniencies, the most specific pattern applies.
// An ordinary path has one reading and needs no leniency, and so reaches one route.
package route

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// A Pattern is one of [http.ServeMux]'s. Only [Parse] makes valid ones.
type Pattern struct {
	Method string // in upper case; "" for any
	host   string // as plainHost gives it; "" for any
	path   string // as it was written

	segments []segment // without a final "", {$} or {name...}
	ending   ending
}

// A segment is a wildcard, or the text between two slashes.
type segment struct {
	wild          bool
	text, escaped string // decoded, and as a well-behaved client spells it
}

// An ending is what follows a pattern's last segment.
type ending uint8

const (
	bare    ending = iota // "/a"
	slash                 // "/a/{$}"
	subtree               // "/a/" or "/a/{rest...}"
)

// muxPreamble is what ServeMux says before the reason that a pattern is wrong.
var muxPreamble = regexp.MustCompile(`^parsing "(?:\\.|[^"\\])*": (?:at offset \d+: )?`)

// Parse reads a pattern. It also refuses those that ServeMux accepts but that
// would never match what their writer meant.
func Parse(text string) (*Pattern, error) {
	p, rest := new(Pattern), text
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		p.Method, rest = strings.ToUpper(text[:i]), strings.TrimLeft(text[i:], " \t")
	}
	host, after, found := strings.Cut(rest, "/")
	p.host, p.path = plainHost(host), "/"+after
	switch {
	case !found:
		return nil, errors.New(`it has no path; a path begins with "/"`)
	case strings.ContainsAny(p.Method, "/,|*") || strings.ContainsAny(rest, " \t"):
		return nil, errors.New("a route has one method at most, and then one path, in which a space is %20")
	case strings.Contains(rest, "://"):
		return nil, errors.New(`leave out the scheme, as in "example.com/path"`)
	case strings.Contains(host, "*"):
		return nil, errors.New("a host cannot have a wildcard; leave it out to match every host")
	case withoutPort(host) != host:
		return nil, errors.New("leave out the port: a host matches on every port")
	case host != "" && !strings.ContainsAny(host, ".[") && p.host != "localhost":
		return nil, errors.New(`a path begins with "/"; if the first part is meant as a host, end it with a dot`)
	case strings.ContainsAny(after, "?#"):
		return nil, errors.New("a route cannot match a query or a fragment")
	case p.path != "/" && path.Clean(p.path) != strings.TrimSuffix(p.path, "/") || p.path == "//":
		return nil, errors.New(`the path has "//", "." or ".."; write it plainly, which covers those spellings too`)
	}
	if err := register(http.NewServeMux(), p); err != nil {
		return nil, errors.New(muxPreamble.ReplaceAllString(err.Error(), ""))
	}
	return p, p.split(after)
}

func (p *Pattern) split(rest string) error {
	for part := range strings.SplitSeq(rest, "/") {
		switch {
		case part == "" || strings.HasSuffix(part, "...}"):
			p.ending = subtree
		case part == "{$}":
			p.ending = slash
		case part[0] == '{':
			p.segments = append(p.segments, segment{wild: true})
		case part[0] == ':' || part[0] == '<':
			return errors.New(`write a parameter in braces, as in "/users/{id}"`)
		case strings.Contains(part, "*"):
			return errors.New(`"*" is no wildcard here; write "{name}" for one segment, or end the path with "/" for all below it`)
		default:
			text := unescape(part)
			escaped := strings.ReplaceAll((&url.URL{Path: text}).EscapedPath(), "/", "%2F")
			p.segments = append(p.segments, segment{text: text, escaped: escaped})
		}
	}
	return nil
}

// String returns the pattern as understood.
func (p *Pattern) String() string { return strings.TrimSpace(p.Method + " " + p.host + p.path) }

// Identity is equal for patterns that differ only in spelling or in their wildcards' names.
func (p *Pattern) Identity() string {
	return fmt.Sprintf("%q %q %#v %d", p.Method, p.host, p.segments, p.ending)
}

// register returns what mux panics with, which is the only way that it tells of a mistake.
func register(mux *http.ServeMux, p *Pattern) (err error) {
	defer func() {
		if why := recover(); why != nil {
			err = fmt.Errorf("%v", why)
		}
	}()
	mux.Handle(p.String(), http.NotFoundHandler())
	return nil
}

// unescape leaves a segment that is not validly escaped as it is, as ServeMux does.
func unescape(segment string) string {
	if !strings.Contains(segment, "%") {
		return segment
	}
	if text, err := url.PathUnescape(segment); err == nil {
		return text
	}
	return segment
}

// plainHost returns host in lower case, without its port and final dot.
func plainHost(host string) string {
	return strings.ToLower(strings.TrimSuffix(withoutPort(host), "."))
}

func withoutPort(host string) string {
	if i := strings.LastIndexAny(host, ":]"); i >= 0 && host[i] == ':' {
		return host[:i]
	}
	return host
}
