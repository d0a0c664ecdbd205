package clientip

import (
	"net/http"
	"net/netip"
	"slices"
)

// insideNetworks are no more on the internet than the private ranges are.
var insideNetworks = Networks{
	netip.MustParsePrefix("100.64.0.0/10"), // Tailscale, pod networks, Alibaba Cloud's balancers
	netip.MustParsePrefix("192.0.0.0/24"),  // 464XLAT and DS-Lite
	netip.MustParsePrefix("198.18.0.0/15"), // container and VPN networks
	netip.MustParsePrefix("240.0.0.0/4"),   // pod networks that have run out of the rest
	netip.MustParsePrefix("fec0::/10"),     // site-local
}

// balancerNetworks are public, but hold only a cloud's own balancers.
var balancerNetworks = Networks{
	netip.MustParsePrefix("35.191.0.0/16"), // Google Cloud
	netip.MustParsePrefix("130.211.0.0/22"),
	netip.MustParsePrefix("2600:2d00:1:1::/64"),
	netip.MustParsePrefix("2600:2d00:1:b029::/64"),
	netip.MustParsePrefix("168.63.129.16/32"), // Azure
}

// ForwardingHeaders name a client, in their canonical spellings.
var ForwardingHeaders = []string{
	"X-Forwarded-For", "Forwarded", "X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip", "X-Client-Ip",
	"Fastly-Client-Ip", "Fly-Client-Ip", "X-Envoy-External-Address", cloudFrontHeader,
}

// LooksProxied reports whether r has a forwarding header and its peer may be a proxy.
func LooksProxied(r *http.Request, peer netip.Addr) bool {
	return len(r.Header) > 0 && MayBeProxy(peer) && hasForwardingHeader(r)
}

func hasForwardingHeader(r *http.Request) bool {
	return slices.ContainsFunc(ForwardingHeaders, func(name string) bool { return r.Header[name] != nil })
}

// MayBeProxy reports whether peer is where a proxy would be and an outsider cannot.
func MayBeProxy(peer netip.Addr) bool { return !isPublic(peer) || balancerNetworks.Contains(peer) }

func isPublic(addr netip.Addr) bool {
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !insideNetworks.Contains(addr)
}
