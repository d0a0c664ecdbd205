package proxy

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// rewrite makes the request for the upstream.
func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	in, out, upstream := r.In, r.Out, x.proxy.settings.Upstream
	out.URL.Scheme, out.URL.Host = upstream.scheme, upstream.url.Host
	keepSpelling(out.URL, in.URL)
	if user := upstream.url.User; user != nil {
		password, _ := user.Password()
		out.SetBasicAuth(user.Username(), password)
	}
	dropAliases(out.Header, x.proxy.settings.KeyHeaders())
	x.describeClient(out.Header)
	dropForgedReports(out.Header)
	if key := x.proxy.settings.Key; key != "" {
		lendKey(out.Header, in.Header, x.order, key)
	}
	if x.order.ModelServer || x.proxy.settings.Key != "" {
		out.Host = "" // under the client's, a shared front end might hand the key to another site
	}
	if x.readsResponse() {
		out.Header.Set("Accept-Encoding", "identity")
	}
	if x.meter != nil {
		out.Header.Set("Te", "trailers") // some servers send none unless asked
	}
	if out.Body != nil {
		if x.upload = newUpload(in, out, x.meter); upstream.mayMultiplex(out) {
			out.Body = newInterruptible(x.upload)
		}
	}
}

// keepSpelling gives out the path and query as the client wrote them, where net/http
// would write them afresh, and in doing so turn %2F into a slash or drop a parameter.
func keepSpelling(out, in *url.URL) {
	out.RawQuery = strings.ReplaceAll(in.RawQuery, " ", "%20") // HTTP/2 lets a space through
	switch {
	case in.RawPath == "": // it has the usual spelling
	case strings.HasPrefix(in.RawPath, "//"): // as Opaque, this would be sent as a host
		out.RawPath = escape(in.RawPath, misread+"\"<>^`{|}")
	default:
		out.Opaque = escape(in.RawPath, misread)
	}
}

// misread has characters that no URL may hold in its path. To the routes they are
// ordinary, but an application might end the path there or take one for a slash. Some
// also trim spaces from outside ASCII. Escaped, they mean the same to all.
const misread = ` #\`

// escape percent-encodes the bytes that are in set or outside ASCII.
func escape(path, set string) string {
	escaped := make([]byte, 0, len(path))
	for _, c := range []byte(path) {
		if c > '~' || strings.IndexByte(set, c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

var plainHTTP = []string{"http"}

// describeClient writes the forwarding headers, which ReverseProxy has removed.
func (x *exchange) describeClient(out http.Header) {
	in := x.request
	chain, _, _ := net.SplitHostPort(in.RemoteAddr)
	if earlier := strings.Join(in.Header["X-Forwarded-For"], ", "); earlier != "" {
		chain = earlier + ", " + chain
	}
	out["X-Forwarded-For"] = []string{chain}
	out["X-Forwarded-Proto"] = plainHTTP
	for _, name := range [...]string{"X-Forwarded-Proto", "X-Forwarded-Host", "Forwarded"} {
		if values := in.Header[name]; values != nil && x.proxy.settings.TrustsPeer(in) {
			out[name] = values
		}
	}
}

// dropForgedReports keeps a client's Weir-Meter from an application that echoes headers.
func dropForgedReports(h http.Header) {
	delete(h, meterHeader)
	delete(h, "Weir_meter") // the same name to CGI, WSGI and Rack
}
