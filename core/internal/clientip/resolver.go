// Package clientip finds the address of the client behind a request.
package clientip

import (
	"net/http"
	"net/netip"
)

// MaxHops is the most entries of a forwarding header that are read.
const MaxHops = 64

// A Doubt is a reason not to rely on a resolved address.
type Doubt uint8

const (
	// None means that the address was found as the settings describe.
	None Doubt = iota
	// Short means too few entries in the header; the address is the socket's.
	Short
	// Junk means no address where one was due; the address is the socket's.
	Junk
	// Rewritten means that RemoteAddr had no port, so it is not a socket's.
	Rewritten
)

// A Resolver holds proxy settings. The zero Resolver trusts no proxy.
type Resolver struct {
	Count    int
	HasCount bool
	Networks Networks
	Header   string // canonical
}

// Declared reports whether anything was said about proxies, even "none".
func (p *Resolver) Declared() bool { return p.HasCount || p.Networks != nil }

// DeclaresNone reports whether the count is a deliberate zero.
func (p *Resolver) DeclaresNone() bool { return p.HasCount && p.Count == 0 }

// Resolve returns the client's address, or the zero Addr if it has none.
func (p *Resolver) Resolve(r *http.Request) (netip.Addr, Doubt) {
	peer, hasPort := parse(r.RemoteAddr)
	doubt := None
	if peer.IsValid() && !hasPort {
		doubt = Rewritten
	}
	if !p.believes(peer, r.RemoteAddr) {
		return peer, doubt
	}
	client, chainDoubt := p.walk(chain{lines: r.Header[p.Header], forwarded: p.Header == "Forwarded"})
	if chainDoubt != None {
		return peer, max(doubt, chainDoubt)
	}
	if p.Networks == nil {
		return client, None // the peer played no part
	}
	return client, doubt
}

func (p *Resolver) believes(peer netip.Addr, remoteAddr string) bool {
	if p.DeclaresNone() {
		return false
	}
	if p.Networks == nil {
		return p.HasCount
	}
	return p.Networks.Contains(peer) || isUnix(remoteAddr)
}

func (p *Resolver) walk(c chain) (netip.Addr, Doubt) {
	for hop := 1; !c.done(); hop++ {
		entry, ok := c.next()
		if !ok || hop > MaxHops {
			return netip.Addr{}, Junk
		}
		if hop < p.Count {
			continue
		}
		addr := c.address(entry)
		if !addr.IsValid() {
			return addr, Junk
		}
		if p.HasCount || c.done() || !p.Networks.Contains(addr) {
			return addr, None
		}
	}
	return netip.Addr{}, Short
}

// isUnix reports whether remoteAddr names the peer of a unix socket.
func isUnix(remoteAddr string) bool {
	return remoteAddr == "" || remoteAddr[0] == '@' || remoteAddr[0] == '/'
}

// LooksProxied reports whether r has a forwarding header and its peer is on a
// local network, where a proxy would be and an outsider cannot.
func LooksProxied(r *http.Request, peer netip.Addr) bool {
	if len(r.Header) == 0 || peer.IsValid() && !peer.IsPrivate() && !peer.IsLoopback() && !peer.IsLinkLocalUnicast() {
		return false
	}
	h := r.Header
	return h["X-Forwarded-For"] != nil || h["Forwarded"] != nil || h["X-Real-Ip"] != nil || h["Cf-Connecting-Ip"] != nil
}
