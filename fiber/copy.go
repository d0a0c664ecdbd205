package weirfiber

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"
)

// copyRequest completes the outline of c's request in r, with strings of r's own.
func copyRequest(r *http.Request, c fiber.Ctx) {
	source := c.Request()
	var text copier
	text.Grow(len(source.Header.RawHeaders()) + 2*len(source.Header.RequestURI()) + spareText)
	r.RemoteAddr = c.RequestCtx().RemoteAddr().String()
	r.Host, r.RequestURI = text.copy([]byte(c.Host())), text.copy(source.Header.RequestURI())
	r.URL = &url.URL{RawQuery: text.copy(source.URI().QueryString())}
	r.URL.Path, r.URL.RawPath = readPath(text.copy(source.URI().PathOriginal()))
	r.Proto = text.copy(source.Header.Protocol())
	r.ProtoMajor, r.ProtoMinor, _ = http.ParseHTTPVersion(r.Proto)
	r.TLS = c.RequestCtx().TLSConnectionState()
	copyHeader(r.Header, &source.Header, &text)
	setBody(r, source)
}

// A copier makes many strings out of one allocation, or more if that proves too small.
type copier struct{ strings.Builder }

// spareText is room for the host, the protocol and a few headers from middleware.
const spareText = 192

func (c *copier) copy(b []byte) string {
	start := c.Len()
	c.Write(b)
	return c.String()[start:]
}

// readPath returns the Path and RawPath of a URL whose path the client spelled so.
func readPath(spelled string) (path, rawPath string) {
	if !strings.HasPrefix(spelled, "/") {
		spelled = "/" + spelled // as Fiber routes it
	}
	if !strings.Contains(spelled, "%") {
		return spelled, ""
	}
	// Unlike net/http, Fiber serves a path with a stray percent sign, and decodes the rest.
	parts := strings.Split(spelled, "%")
	for i := 1; i < len(parts); i++ {
		digits := parts[i][:min(2, len(parts[i]))]
		if _, err := strconv.ParseUint(digits, 16, 8); err != nil || len(digits) < 2 {
			parts[i] = "25" + parts[i]
		}
	}
	rawPath = strings.Join(parts, "%")
	path, _ = url.PathUnescape(rawPath) // every escape is now whole
	return path, rawPath
}

func copyHeader(header http.Header, source *fasthttp.RequestHeader, text *copier) {
	clear(header)
	firsts, repeats := make([]string, 0, source.Len()), false
	for key, value := range source.All() {
		name := http.CanonicalHeaderKey(text.copy(key))
		if earlier := header[name]; earlier != nil {
			header[name], repeats = append(earlier, text.copy(value)), true
		} else {
			firsts = append(firsts, text.copy(value))
			header[name] = slices.Clip(firsts[len(firsts)-1:])
		}
	}
	delete(header, "Host") // as net/http does
	if repeats {
		restoreOrder(header, source)
	}
}

// restoreOrder puts the lines of each repeated header as they were received, after any
// that middleware has added. fasthttp shuffles them when another header is deleted,
// which could put a client's X-Forwarded-For after the proxy's.
func restoreOrder(header http.Header, source *fasthttp.RequestHeader) {
	type line struct{ name, value string }
	positions, position := map[line][]int{}, 0
	for name, value := range source.AllInOrder() {
		position++
		received := line{http.CanonicalHeaderKey(string(name)), string(value)}
		positions[received] = append(positions[received], position)
	}
	type placed struct {
		value    string
		position int
	}
	for name, values := range header {
		ordered := make([]placed, len(values))
		for i, value := range values {
			ordered[i].value = value
			if left := positions[line{name, value}]; len(left) > 0 {
				ordered[i].position, positions[line{name, value}] = left[0], left[1:]
			}
		}
		slices.SortStableFunc(ordered, func(a, b placed) int { return a.position - b.position })
		for i := range values {
			values[i] = ordered[i].value
		}
	}
}
