package route

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// MethodField is where, in a POST's query or form, many frameworks look for its true method.
const MethodField = "_method"

// methodParameter is MethodField in the spellings that PHP, Rack or Express accept.
var methodParameter = regexp.MustCompile(`(?i)^[ \[\]]*[_.\[]method($|[\[\]\x00])`)

// isOverrideHeader takes any mark for a hyphen, as CGI may.
func isOverrideHeader(name string) bool {
	for _, header := range [...]string{"x-http-method-override", "x-http-method", "x-method-override"} {
		alike := len(name) == len(header)
		for i := 0; alike && i < len(name); i++ {
			alike = name[i]|0x20 == header[i] || header[i] == '-' && (name[i] == '_' || name[i] == '.')
		}
		if alike {
			return true
		}
	}
	return false
}

// unlisted stands for all the methods that no pattern names, which reach the same routes.
const unlisted = "?"

// namedMethods returns those that r's headers or query put in the place of its own, or
// that a CORS preflight asks about. Their number is bounded by the table's.
func (t *Table) namedMethods(r *http.Request) (methods []string) {
	add := func(lists ...string) {
		for _, list := range lists {
			for method := range strings.SplitSeq(list, ",") {
				method = strings.ToUpper(strings.TrimSpace(method))
				if method != "" && method != http.MethodHead && !slices.Contains(t.methods, method) {
					method = unlisted
				}
				if method != "" && !slices.Contains(methods, method) {
					methods = append(methods, method)
				}
			}
		}
	}
	if r.Method == http.MethodOptions {
		add(r.Header["Access-Control-Request-Method"]...)
	}
	if !isPost(r) {
		return methods
	}
	for name, values := range r.Header {
		if isOverrideHeader(name) {
			add(values...)
		}
	}
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		if name, value, _ := strings.Cut(pair, "="); len(name) >= len(MethodField) && methodParameter.MatchString(unescapeQuery(name)) {
			add(unescapeQuery(value))
		}
	}
	return methods
}

func isPost(r *http.Request) bool {
	return len(r.Method) == 4 && strings.EqualFold(r.Method, http.MethodPost)
}

// unescapeQuery stops at a NUL, as PHP does, since what follows need not be valid.
func unescapeQuery(escaped string) string {
	escaped, _, _ = strings.Cut(escaped, "%00")
	text, _ := url.QueryUnescape(escaped)
	return cmp.Or(text, escaped)
}

// mayBeForm allows for a body with no type, which is also what is left when a proxy
// removes the headers that Connection names.
func mayBeForm(r *http.Request) bool {
	if r.ContentLength == 0 || !isPost(r) {
		return false
	}
	contentType := strings.ToLower(strings.Join(r.Header["Content-Type"], ""))
	return contentType == "" || strings.Contains(contentType, "form") || strings.Contains(contentType, "multipart") ||
		strings.Contains(strings.ToLower(strings.Join(r.Header["Connection"], ",")), "content-type")
}

// ReachedAs is [Table.Reached] for r under another method, in any letter case. It adds none for "".
func (t *Table) ReachedAs(routes []int, method string, r *http.Request, matched func() string) []int {
	if method == "" {
		return routes
	}
	q := query{Table: t, method: strings.ToUpper(method), matched: matched}
	for _, route := range q.reach(make([]int, 0, 4), r) {
		if !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	return routes
}

// Rivals fills routes, which is empty, with those for other methods that a POST would reach under those.
func (t *Table) Rivals(routes []int, r *http.Request, matched func() string) []int {
	for _, method := range t.methods {
		if method != http.MethodPost {
			routes = t.ReachedAs(routes, method, r, matched)
		}
	}
	return slices.DeleteFunc(routes, func(route int) bool { return t.patterns[route].Method == "" })
}
