package route

import (
	"net/http"
	"net/url"
	"slices"
)

// Paths returns all that a server might take u's path to be, unescaped, or nil if that is too much.
func Paths(u *url.URL) []string {
	if path, _, ok := soleReading(u); ok {
		return []string{path}
	}
	paths, _ := readings(u)
	for i := range paths {
		paths[i] = unescape(paths[i])
	}
	return paths
}

// Covers reports whether r is on a route wherever its path ends up, where [Table.Reached]
// asks whether it might be on one. So /open/../closed is not covered by /open/.
func (t *Table) Covers(method string, r *http.Request) bool {
	q := query{Table: t, method: method, host: plainHost(r.Host), matched: func() string { return "" }}
	if path, _, ok := soleReading(r.URL); ok {
		return q.match(nil, path) != nil
	}
	paths, ok := readings(r.URL)
	for _, path := range paths {
		changes := func(step func(string) string) bool { return step(path) != path }
		if !slices.ContainsFunc(steps, changes) && q.match(nil, path) == nil {
			return false
		}
	}
	return ok
}
