package route

import (
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// A Table holds patterns of which no two conflict, numbered in the order in which
// they were added. The zero Table is empty. Once all are added, it is safe for
// concurrent use.
type Table struct {
	patterns []*Pattern
	root     node
	depth    int // the most segments of any pattern
	hasHosts bool
	methods  []string      // all that the patterns name
	mux      http.ServeMux // only judges conflicts
}

// A node stands for the first segments of some patterns. Its children are keyed
// by their folded text, so one walk finds all that match however leniently.
type node struct {
	literals map[string]*node
	wild     *node
	routes   []int // the patterns that have no more segments
}

// Add adds p, unless it conflicts with an earlier pattern: both match some request,
// and neither is more specific. It then returns that one's number.
func (t *Table) Add(p *Pattern) (conflict int, ok bool) {
	if register(&t.mux, p) != nil {
		return slices.IndexFunc(t.patterns, func(earlier *Pattern) bool {
			pair := http.NewServeMux()
			return register(pair, earlier) == nil && register(pair, p) != nil
		}), false
	}
	n := &t.root
	for _, s := range p.segments {
		n = n.grow(s)
	}
	n.routes, t.patterns = append(n.routes, len(t.patterns)), append(t.patterns, p)
	t.depth, t.hasHosts = max(t.depth, len(p.segments)), t.hasHosts || p.host != ""
	if p.Method != "" && !slices.Contains(t.methods, p.Method) {
		t.methods = append(t.methods, p.Method)
	}
	return 0, true
}

func (n *node) grow(s segment) *node {
	if s.wild {
		if n.wild == nil {
			n.wild = new(node)
		}
		return n.wild
	}
	key := fold(s.text)
	if n.literals == nil {
		n.literals = map[string]*node{}
	}
	if n.literals[key] == nil {
		n.literals[key] = new(node)
	}
	return n.literals[key]
}

// fold gives one spelling to texts that are equal in upper case or in lower case.
func fold(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

// Reached appends to routes the number of each pattern that r may reach, once each.
// matched returns the pattern that the application's own router has matched, or "".
// covers reports whether a route charges all that another does, which saves looking for that.
// A path that has too many readings to try reaches every pattern.
//
// hasRivals reports that the body may be a form, and name the method of one of r's [Table.Rivals].
func (t *Table) Reached(routes []int, r *http.Request, matched func() string, covers func(route, other int) bool) (_ []int, hasRivals bool) {
	q := query{Table: t, method: r.Method, matched: matched, covers: covers}
	routes = q.reach(routes, r)
	if q.otherMethod || q.methodDecides || r.Method == http.MethodOptions {
		for _, method := range t.namedMethods(r) {
			routes = t.ReachedAs(routes, method, r, matched)
		}
	}
	return routes, q.otherMethod && mayBeForm(r)
}

func (q *query) reach(routes []int, r *http.Request) []int {
	if q.hasHosts {
		q.host = plainHost(r.Host)
	}
	path, dotted, ok := soleReading(r.URL)
	if q.dotted = dotted || !ok; ok {
		return q.match(routes, path)
	}
	paths, ok := readings(r.URL)
	if !ok {
		routes = routes[:0]
		for route := range q.patterns {
			routes = append(routes, route)
		}
		return routes
	}
	for _, path := range paths {
		routes = q.match(routes, path)
	}
	return routes
}
