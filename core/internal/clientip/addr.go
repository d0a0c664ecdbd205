package clientip

import (
	"net/netip"
	"strconv"
	"strings"
)

// parse reads an address as sockets and proxies write it, dropping any port,
// brackets and zone. It returns the zero Addr for junk.
func parse(s string) (addr netip.Addr, hasPort bool) {
	host, port := s, ""
	if rest, bracketed := strings.CutPrefix(s, "["); bracketed {
		var closed bool
		if host, port, closed = strings.Cut(rest, "]"); !closed {
			return netip.Addr{}, false
		}
	} else if i := strings.IndexByte(s, ':'); i == strings.LastIndexByte(s, ':') && i >= 0 {
		host, port = s[:i], s[i:]
	}
	if port != "" && !isPort(port) {
		return netip.Addr{}, false
	}
	host, _, _ = strings.Cut(host, "%")
	addr, _ = netip.ParseAddr(host)
	return addr.Unmap(), port != ""
}

// isPort accepts ":80", and ":_name", which RFC 7239 allows in its place.
func isPort(s string) bool {
	digits, ok := strings.CutPrefix(s, ":")
	if !ok || strings.HasPrefix(digits, "_") {
		return ok
	}
	_, err := strconv.ParseUint(digits, 10, 16)
	return err == nil
}

// Networks is a set of address ranges.
type Networks []netip.Prefix

// ParseNetwork reads a CIDR range or a single address.
func ParseNetwork(s string) (network netip.Prefix, ok bool) {
	s = strings.TrimSpace(s)
	if addr, err := netip.ParseAddr(s); err == nil {
		network = netip.PrefixFrom(addr, addr.BitLen())
	} else if network, err = netip.ParsePrefix(s); err != nil {
		return network, false
	}
	if network.Addr().Is4In6() {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network.Masked(), network.IsValid()
}

// Contains reports whether addr is in any of the ranges.
func (n Networks) Contains(addr netip.Addr) bool {
	for _, network := range n {
		if network.Contains(addr) {
			return true
		}
	}
	return false
}
