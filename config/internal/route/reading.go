package route

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
)

// Only a path that mixes many tricks has more readings than these allow. The bytes
// keep the work in proportion to the path's length.
const (
	maxReadings       = 128
	spareReadingBytes = 128 << 10
	readingsOfAnySize = 4
)

// steps are what some server, proxy or router does to a path before it is routed.
// They come in any order. Each returns a shorter or equal path, still escaped:
// only escapes that change its structure are decoded here, and match decodes the rest.
var steps = []func(string) string{
	decoding("%2e", ".", "%2E", "."), // as browsers and RFC 3986 do
	decoding("%2e", ".", "%2E", ".", "%2f", "/", "%2F", "/", "%3b", ";", "%3B", ";", "%5c", `\`, "%5C", `\`),
	func(path string) string { return strings.ReplaceAll(path, `\`, "/") }, // as IIS and JavaScript's URL do
	resolveDots,
	mergeSlashes,
	dropParameters, // as Tomcat does
	cutAt(";"),     // as Fastify may
	cutAt("#"),     // as nginx and Express do, where net/http keeps it
	dropFrontController,
}

// soleReading returns u's path, and whether it has a dot, if no step can change it.
func soleReading(u *url.URL) (path string, dotted, ok bool) {
	path = u.Path
	if u.RawPath != "" || path == "" || path[0] != '/' {
		return "", false, false
	}
	for i := 1; i < len(path); i++ {
		c := path[i]
		if !isStructural[c] {
			continue
		}
		if c != '/' && c != '.' || path[i-1] == '/' || c == '.' && path[i-1]|0x20 == 'x' && startsWithPHP(path[i:]) {
			return "", false, false
		}
		dotted = dotted || c == '.'
	}
	return path, dotted, true
}

var isStructural = [256]bool{'/': true, '.': true, '%': true, ';': true, '\\': true, '#': true}

func startsWithPHP(rest string) bool {
	const php = ".php/"
	return len(rest) >= len(php) && strings.EqualFold(rest[:len(php)], php)
}

// readings returns all that steps can make of u's path, or false if that is too much.
func readings(u *url.URL) (paths []string, ok bool) {
	// Routers go by one or the other, and they differ if RawPath is stale or invalid.
	paths = []string{rooted(u.EscapedPath())}
	if raw := rooted(u.RawPath); u.RawPath != "" && raw != paths[0] {
		paths = append(paths, raw)
	}
	budget := spareReadingBytes + readingsOfAnySize*len(paths[0])
	for i := 0; i < len(paths); i++ {
		for _, step := range steps {
			if next := step(paths[i]); !slices.Contains(paths, next) {
				if budget -= len(next); budget < 0 || len(paths) == maxReadings {
					return nil, false
				}
				paths = append(paths, next)
			}
		}
	}
	return paths, true
}

func rooted(path string) string {
	if path == "*" {
		return "/"
	}
	if !strings.HasPrefix(path, "/") {
		return "/" + path
	}
	return path
}

func decoding(pairs ...string) func(string) string {
	replacer := strings.NewReplacer(pairs...)
	return func(path string) string {
		if !strings.Contains(path, "%") {
			return path
		}
		return replacer.Replace(path)
	}
}

func cutAt(mark string) func(string) string {
	return func(path string) string {
		path, _, _ = strings.Cut(path, mark)
		return path
	}
}

// resolveDots follows RFC 3986, section 5.2.4. Unlike path.Clean, it merges no slashes.
func resolveDots(path string) string {
	if !strings.Contains(path, "/.") {
		return path
	}
	out := make([]byte, 0, len(path))
	var last string
	for last = range strings.SplitSeq(path[1:], "/") {
		if last == ".." {
			out = out[:max(0, bytes.LastIndexByte(out, '/'))]
		} else if last != "." {
			out = append(append(out, '/'), last...)
		}
	}
	if last == "." || last == ".." {
		out = append(out, '/')
	}
	return string(out)
}

// dropFrontController makes "/login" of "/index.php/login", as PHP's frameworks do.
func dropFrontController(path string) string {
	const script = "/index.php"
	for rest := path; len(rest) > len(script); {
		end := 1 + strings.IndexByte(rest[1:], '/')
		if end == 0 {
			break
		}
		if end >= len(script) && strings.EqualFold(unescape(rest[:end]), script) {
			return path[:len(path)-len(rest)] + rest[end:]
		}
		rest = rest[end:]
	}
	return path
}

func mergeSlashes(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return path
}

// dropParameters cuts each segment at its semicolon.
func dropParameters(path string) string {
	if !strings.Contains(path, ";") {
		return path
	}
	out := make([]byte, 0, len(path))
	for segment := range strings.SplitSeq(path[1:], "/") {
		name, _, _ := strings.Cut(segment, ";")
		out = append(append(out, '/'), name...)
	}
	return string(out)
}
