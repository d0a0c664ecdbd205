package clientip

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
)

// parse reads an address as sockets and proxies write it, dropping any port,
// brackets and zone. It returns the zero Addr for junk.
func parse(s string) (addr netip.Addr, hasPort bool) {
	if ip, rest, ok := cutIPv4(s); ok && (rest == "" || isPort(rest)) {
		var octets [4]byte
		binary.BigEndian.PutUint32(octets[:], ip)
		return netip.AddrFrom4(octets), rest != ""
	}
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
	addr, err := netip.ParseAddr(host)
	if err != nil && host == s {
		addr = beforeBarePort(s)
		return addr, addr.IsValid()
	}
	return addr.Unmap(), port != ""
}

// beforeBarePort reads IPv6 that has a port and no brackets. It is only for
// text that is no address as it stands, since a short port looks like a group.
func beforeBarePort(s string) netip.Addr {
	i := strings.LastIndexByte(s, ':')
	if i < 0 || !isPort(s[i:]) {
		return netip.Addr{}
	}
	if addr, _ := netip.ParseAddr(s[:i]); !addr.IsUnspecified() {
		return addr.Unmap()
	}
	return netip.Addr{}
}

// cutIPv4 reads the IPv4 address that starts s, as strictly as net/netip does.
// It is there for speed: most requests need nothing else.
func cutIPv4(s string) (ip uint32, rest string, ok bool) {
	i := 0
	for field := range 4 {
		if field > 0 {
			if i >= len(s) || s[i] != '.' {
				return 0, "", false
			}
			i++
		}
		if i >= len(s) || s[i]-'0' > 9 {
			return 0, "", false
		}
		octet := uint32(s[i] - '0')
		// Nothing follows a leading zero, which some read as octal.
		if i++; octet != 0 && i < len(s) && s[i]-'0' <= 9 {
			octet = octet*10 + uint32(s[i]-'0')
			if i++; i < len(s) && s[i]-'0' <= 9 {
				octet = octet*10 + uint32(s[i]-'0')
				i++
			}
		}
		if octet > 255 {
			return 0, "", false
		}
		ip = ip<<8 | octet
	}
	return ip, s[i:], true
}

// isPort accepts ":80", and ":_name", which RFC 7239 allows in its place.
func isPort(s string) bool {
	if len(s) < 2 || s[0] != ':' {
		return false
	}
	port := 0
	for i := 1; i < len(s); i++ {
		if port = port*10 + int(s[i]-'0'); s[i]-'0' > 9 || port > 65535 {
			return s[1] == '_'
		}
	}
	return true
}

// Networks is a set of address ranges.
type Networks []netip.Prefix

// ParseNetworks is [ParseList] for an option that needs at least one.
func ParseNetworks(option string, cidrs []string) (Networks, error) {
	networks, err := ParseList(option, cidrs)
	if err == nil && networks == nil {
		err = fmt.Errorf("%s: no networks are given", option)
	}
	return networks, err
}

// ParseList reads the networks that were given to an option. It passes over blanks, since
// splitting an empty setting gives one.
func ParseList(option string, cidrs []string) (networks Networks, err error) {
	for _, cidr := range cidrs {
		if strings.TrimSpace(cidr) == "" {
			continue
		}
		network, ok := parseNetwork(cidr)
		if !ok {
			return nil, fmt.Errorf("%s(%q): not a CIDR range such as 10.0.0.0/8, nor an address", option, cidr)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// parseNetwork reads a CIDR range or a single address.
func parseNetwork(s string) (network netip.Prefix, ok bool) {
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
