package route

import (
	"slices"
	"strings"
)

// beforeSuffix adds the routes that a path names before a suffix: Rails gives "/login.json"
// to "/login", and PHP runs "/login.php" for "/login.php/x".
//
// These are not readings, since they reach only a route that ends with that very name. As
// a reading, an exempt "/robots.txt" would pay for "/".
func (q *query) beforeSuffix(routes []int, parts []part) []int {
	for i := range parts[:min(len(parts), q.depth)] {
		text := parts[i].text
		first := strings.IndexByte(text, '.')
		if first <= 0 {
			continue
		}
		switch last := strings.LastIndexByte(text, '.'); {
		case i < len(parts)-1:
			if isScript(text[last+1:]) {
				routes = q.named(routes, parts[:i+1], bare)
			}
		case !slices.ContainsFunc(routes, func(route int) bool { return q.patterns[route].endsWith(i, text) }):
			for _, stem := range [...]string{text[:first], text[:last]} {
				parts[i] = part{raw: stem, text: stem}
				if routes = q.named(routes, parts, subtree); first == last {
					break
				}
			}
		}
	}
	return routes
}

// isScript tells an extension such as "php" from the end of a version such as "v1.0".
func isScript(extension string) bool { return extension != "" && extension[0] > '9' }

// endsWith reports whether p's last segment is at index i, and is that text.
func (p *Pattern) endsWith(i int, text string) bool {
	return len(p.segments) == i+1 && p.segments[i].text == text
}

// named adds the winners for parts whose patterns spell out the last of them, and whose
// endings are no wider than widest.
func (q *query) named(routes []int, parts []part, widest ending) []int {
	for _, route := range q.winners(make([]int, 0, 4), &splitPath{parts: parts}) {
		if p := q.patterns[route]; len(p.segments) == len(parts) && !p.segments[len(parts)-1].wild && p.ending <= widest && !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	return routes
}
