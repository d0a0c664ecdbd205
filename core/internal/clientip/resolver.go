// Package clientip finds the address of the client behind a request.
package clientip

import (
	"net/http"
	"net/netip"
)

// MaxHops is the most entries of a forwarding header that are read.
const MaxHops = 64

// A Doubt is a reason not to rely on a resolved address. The graver is the greater.
type Doubt uint8

const (
	// None means that the address was found as the settings describe.
	None Doubt = iota
	// Untrusted means that the peer looks like a proxy but is outside the
	// trusted networks; the address is the socket's.
	Untrusted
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

// Inherit fills in from defaults what p has not declared. "No proxies" and trusted
// networks each override the other.
func (p *Resolver) Inherit(defaults Resolver) {
	if p.Networks == nil && !p.DeclaresNone() {
		p.Networks = defaults.Networks
	} else if defaults.DeclaresNone() {
		defaults.HasCount = false
	}
	if !p.HasCount {
		p.Count, p.HasCount = defaults.Count, defaults.HasCount
	}
}

// Resolve returns the client's address, as [Client] gives it, or the zero Addr
// if it has none.
func (p *Resolver) Resolve(r *http.Request) (netip.Addr, Doubt) { return p.find(r, false) }

// Exempts reports whether the client is certainly inside networks. A range of
// IPv4 also covers its public addresses behind the server's own translator,
// but never a tunnel, whose relays are strangers.
func (p *Resolver) Exempts(r *http.Request, networks Networks) bool {
	addr, doubt := p.find(r, true)
	if doubt > Untrusted { // an untrusted peer is at least the one that was listed
		return false
	}
	if networks.Contains(addr) {
		return true
	}
	ipv4 := beforeTranslation(addr)
	return isPublic(ipv4) && networks.Contains(ipv4)
}

// find trusts a proxy by its address as written, never by an IPv4 address inside
// it. It applies Client itself, since a further call would slow every request.
func (p *Resolver) find(r *http.Request, asWritten bool) (addr netip.Addr, doubt Doubt) {
	if p.Count > 0 && p.Networks == nil {
		addr, doubt = p.walk(r) // if that finds the client, the peer plays no part
	}
	if !addr.IsValid() {
		var hasPort bool
		if addr, hasPort = parse(r.RemoteAddr); addr.IsValid() && !hasPort {
			doubt = Rewritten
		}
		if p.Networks != nil && !p.DeclaresNone() {
			client, chainDoubt := p.behind(r, addr)
			addr, doubt = client, max(doubt, chainDoubt)
		}
	}
	if asWritten {
		return addr, doubt
	}
	return Client(addr), doubt
}

// behind returns the client behind a peer in the trusted networks, else the peer.
func (p *Resolver) behind(r *http.Request, peer netip.Addr) (netip.Addr, Doubt) {
	switch {
	case p.Networks.Contains(peer) || isUnix(r.RemoteAddr):
		client, doubt := p.walk(r)
		if doubt != None {
			return peer, doubt
		}
		return client, None
	case MayBeProxy(peer) && (r.Header[p.Header] != nil || hasForwardingHeader(r)):
		return peer, Untrusted
	}
	return peer, None
}

// walk returns the client in the forwarding header, or the zero Addr and why.
func (p *Resolver) walk(r *http.Request) (netip.Addr, Doubt) {
	c := chain{lines: r.Header[p.Header], forwarded: p.Header == "Forwarded", hasPorts: p.Header == cloudFrontHeader}
	var leftmost netip.Addr
	for read, hop := 1, 0; !c.done(); read++ {
		entry, ok := c.next()
		if !ok || read > MaxHops {
			return netip.Addr{}, Junk
		}
		if c.ignores(entry) {
			continue
		}
		if hop++; hop < p.Count {
			continue
		}
		addr := c.address(entry)
		if !addr.IsValid() {
			return addr, Junk
		}
		if p.HasCount || !p.Networks.Contains(addr) {
			return addr, None
		}
		leftmost = addr
	}
	if !leftmost.IsValid() {
		return leftmost, Short
	}
	return leftmost, None
}

// isUnix reports whether remoteAddr names the peer of a unix socket.
func isUnix(remoteAddr string) bool {
	return remoteAddr == "" || remoteAddr[0] == '@' || remoteAddr[0] == '/'
}
