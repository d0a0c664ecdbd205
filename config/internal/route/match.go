package route

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// A leniency is a set of differences between a request and a pattern that some
// routers overlook and others do not.
type leniency uint8

const (
	letterCase     leniency = 1 << iota
	needlessEscape          // "%61" for "a"
	finalSlash
	emptyWildcard // Gin, Echo and chi let one match between two slashes
	longWildcard  // Echo lets the last one take the rest of the path
	methodCase
)

// A query is one request's questions to a Table.
type query struct {
	*Table
	method, host string
	matched      func() string
	covers       func(route, other int) bool // may be nil
	dotted       bool                        // the path may have a dot

	// Unless matching sets one of these, no other method would make a POST pay more.
	otherMethod   bool // a pattern on the way is for another method
	methodDecides bool // one for POST stands before another that it does not cover
}

// A part is a segment of a path: as it came, decoded, and that folded. The last is ""
// until it is needed, which for an id in mixed case it seldom is.
type part struct{ raw, text, folded string }

func (p *part) key() string {
	if p.folded == "" {
		p.folded = fold(p.text)
	}
	return p.folded
}

// A splitPath is a path without its final slashes, as far as any pattern looks.
type splitPath struct {
	parts   []part // at most one more than the longest pattern has
	slashes int    // at the end
}

// A candidate is a pattern that matches, if a router has all the leniencies that it needs.
type candidate struct {
	route int
	needs leniency
}

// match adds to routes those that one reading reaches under any set of leniencies.
func (q *query) match(routes []int, path string) []int {
	trimmed := strings.TrimRight(path, "/")
	split := splitPath{make([]part, 0, 8), len(path) - len(trimmed)}
	for rest := trimmed; rest != "" && len(split.parts) <= q.depth; {
		split.parts = append(split.parts, part{})
		rest = split.parts[len(split.parts)-1].cut(rest)
	}
	routes = q.winners(routes, &split)
	if split.slashes > 0 && trimmed != "" {
		// Some routers strip the slash from the path, though not from their patterns.
		split.slashes = 0
		routes = q.winners(routes, &split)
	}
	if q.dotted {
		routes = q.beforeSuffix(routes, split.parts)
	}
	return routes
}

// winners adds to routes each candidate that no other outranks.
func (q *query) winners(routes []int, path *splitPath) []int {
	candidates := q.collect(make([]candidate, 0, 8), &q.root, 0, path)
	for _, c := range candidates {
		if len(candidates) > 1 && q.covers != nil && q.patterns[c.route].Method == http.MethodPost {
			for _, wider := range candidates {
				q.methodDecides = q.methodDecides || wider.route != c.route && !q.covers(c.route, wider.route)
			}
		}
		// More leniency only adds rivals, so a pattern that ever wins does so with what it needs.
		beats := func(rival candidate) bool {
			return rival.needs&^c.needs == 0 && rival.route != c.route && q.patterns[rival.route].outranks(q.patterns[c.route])
		}
		if !slices.ContainsFunc(candidates, beats) && !slices.Contains(routes, c.route) {
			routes = append(routes, c.route)
		}
	}
	return routes
}

// cut makes p the first segment of a path that begins with a slash, and returns the
// rest. To return a part and copy it would take a third of a match's time.
func (p *part) cut(path string) (rest string) {
	end, plain := 1, true
	for ; end < len(path) && path[end] != '/'; end++ {
		if c := path[end]; c == '%' || 'A' <= c && c <= 'Z' || c >= utf8.RuneSelf {
			plain = false
		}
	}
	raw := path[1:end]
	if p.raw = raw; plain {
		p.text, p.folded = raw, raw
	} else {
		p.text = unescape(raw)
	}
	return path[end:]
}

// collect adds the candidates at and below n, to which depth parts of the path have led.
func (q *query) collect(candidates []candidate, n *node, depth int, path *splitPath) []candidate {
	for _, route := range n.routes {
		if needs, ok := q.needs(q.patterns[route], path); ok {
			candidates = append(candidates, candidate{route, needs})
		}
	}
	if n.literals != nil && depth < len(path.parts) {
		if next := n.literals[path.parts[depth].key()]; next != nil {
			candidates = q.collect(candidates, next, depth+1, path)
		}
	}
	// Between two final slashes there is an empty segment too.
	if n.wild != nil && depth < len(path.parts)+max(path.slashes-1, 0) {
		candidates = q.collect(candidates, n.wild, depth+1, path)
	}
	return candidates
}

// needs returns what a router must overlook to match p, whose segments the path has
// matched when folded, or false if none would.
func (q *query) needs(p *Pattern, path *splitPath) (needs leniency, ok bool) {
	if p.host != "" && p.host != q.host {
		return 0, false
	}
	if !p.admits(q.method) {
		if needs = methodCase; !p.admits(strings.ToUpper(q.method)) {
			q.otherMethod = true
			return 0, false
		}
	}
	// What is left of the path: more parts, and the slashes that no wildcard took.
	more := len(path.parts) - len(p.segments)
	slashes := path.slashes + min(more, 0)
	switch {
	case more > 0 && p.ending == subtree:
	case (more > 0 || slashes > 0) && q.takesRest(p):
		needs |= longWildcard
	case more > 0:
		return 0, false
	case p.ending == bare && slashes != 0, p.ending == slash && slashes != 1, p.ending == subtree && slashes == 0:
		needs |= finalSlash
	}
	for i := range p.segments {
		if i < len(path.parts) {
			needs |= p.segments[i].needs(&path.parts[i])
		} else {
			needs |= emptyWildcard
		}
	}
	return needs, true
}

func (p *Pattern) admits(method string) bool {
	return p.Method == "" || p.Method == method || p.Method == http.MethodGet && method == http.MethodHead
}

func (s *segment) needs(given *part) (needs leniency) {
	switch {
	case s.wild && given.raw == "":
		return emptyWildcard
	case s.wild, given.raw == s.escaped, given.raw == s.text:
		return 0
	case given.text == s.text:
		return needlessEscape
	case given.text == given.raw:
		return letterCase
	}
	return letterCase | needlessEscape
}

// takesRest reports whether the application's router has given the rest of a longer
// path to a last parameter in the place of p's. No router but Echo does, and to
// assume it of all would put "/users/1/posts" under "/users/{id}".
func (q *query) takesRest(p *Pattern) bool {
	if p.ending != bare || len(p.segments) == 0 || !p.segments[len(p.segments)-1].wild {
		return false
	}
	matched := q.matched()
	return strings.HasPrefix(matched[strings.LastIndexByte(matched, '/')+1:], ":") && strings.Count(matched, "/") == len(p.segments)
}

// outranks reports whether p is more specific than other, given that one request
// matches both. As in ServeMux, a host decides; otherwise p must be narrower in
// something and wider in nothing.
func (p *Pattern) outranks(other *Pattern) bool {
	if (p.host == "") != (other.host == "") {
		return p.host != ""
	}
	if p.ending != subtree && len(p.segments) < len(other.segments) {
		return false // only leniency has let both match
	}
	mine, theirs := p.methodRank(), other.methodRank()
	narrower := mine > theirs
	for i := 0; mine >= theirs && i <= max(len(p.segments), len(other.segments)); i++ {
		mine, theirs = p.rankAt(i), other.rankAt(i)
		narrower = narrower || mine > theirs
	}
	return narrower && mine >= theirs
}

func (p *Pattern) methodRank() int {
	switch p.Method {
	case "":
		return 0
	case http.MethodGet: // it matches HEAD too
		return 1
	}
	return 2
}

// rankAt says how narrow p is at a segment: it takes anything, any one segment, or
// one text. The end of a path is as narrow as a text.
func (p *Pattern) rankAt(i int) int {
	switch {
	case i >= len(p.segments) && p.ending == subtree:
		return 0
	case i < len(p.segments) && p.segments[i].wild:
		return 1
	}
	return 2
}
