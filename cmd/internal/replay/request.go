package replay

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/weir/weir/cmd/internal/accesslog"
)

// maxProxies is the most that a limiter can trust.
const maxProxies = 64

// A request is a line as a server would have given it to the limiters. One serves for all lines.
type request struct {
	http.Request
	response http.Header
	noPath   url.URL
	chain    [maxProxies]string
}

func newRequest() *request {
	return &request{Request: http.Request{Header: http.Header{}}, response: http.Header{}}
}

func (r *request) fill(e *accesslog.Entry, peer netip.Addr) {
	r.Method, r.Host, r.RequestURI, r.RemoteAddr = e.Method, e.Host, e.Target, remoteAddr(peer)
	r.URL, r.Body, r.GetBody = &r.noPath, http.NoBody, nil
	if e.Target != "" {
		r.setTarget(e.Target)
	}
	clear(r.Header)
	for _, h := range e.Headers {
		r.Header[h.Name] = append(r.Header[h.Name], h.Value)
	}
}

func (r *request) setTarget(target string) {
	var err error
	if r.URL, err = url.ParseRequestURI(target); err != nil {
		// Go's server would turn it away, but the one that wrote the log may not have.
		path, query, _ := strings.Cut(target, "?")
		r.URL = &url.URL{Path: path, RawQuery: query}
	} else if r.URL.Host != "" {
		r.Host = r.URL.Host
	}
}

// lastHopIsPeer reports whether the server logged X-Forwarded-For in place of its peer, as
// Traefik does in the common format.
func (r *request) lastHopIsPeer() bool {
	hops := r.Header[accesslog.ForwardedFor]
	if len(hops) != 1 {
		return false
	}
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	return peer == strings.TrimSpace(hops[0][strings.LastIndexByte(hops[0], ',')+1:])
}

// comeFrom makes client both the peer and every hop, so that a limiter finds it with
// no doubt however many proxies it trusts. Only then does its exempt list apply.
func (r *request) comeFrom(client netip.Addr) {
	r.RemoteAddr = remoteAddr(client)
	text := client.String()
	for i := range r.chain {
		r.chain[i] = text
	}
	r.Header[accesslog.ForwardedFor] = r.chain[:]
}

func remoteAddr(addr netip.Addr) string {
	if !addr.IsValid() {
		return "@" // as for a unix socket
	}
	return netip.AddrPortFrom(addr, 1).String()
}
