package clientip

import "net/netip"

// The prefixes under which an IPv6 address stands for an IPv4 host. Replies to
// each go to that host, so nobody else can hold a connection from it.
//
// ISATAP and 6rd are left out on purpose, as is NAT64 under an operator's own
// prefix: they look like any other network, whose owner could write another
// client's IPv4 address into the low bits, or a new one for each request.
var (
	nat64      = netip.MustParsePrefix("64:ff9b::/96")    // RFC 6052
	localNAT64 = netip.MustParsePrefix("64:ff9b:1::/48")  // RFC 8215
	translated = netip.MustParsePrefix("::ffff:0:0:0/96") // RFC 2765
	compatible = netip.MustParsePrefix("::/96")           // RFC 4291
	sixToFour  = netip.MustParsePrefix("2002::/16")       // RFC 3056
	teredo     = netip.MustParsePrefix("2001::/32")       // RFC 4380
)

// Client returns the IPv4 address that addr stands for, if there is one, and
// otherwise addr without its zone.
func Client(addr netip.Addr) netip.Addr {
	if !addr.Is6() {
		return addr
	}
	return clientOfIPv6(addr)
}

func clientOfIPv6(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	if ipv4 := beforeTranslation(addr); ipv4.IsValid() {
		return ipv4
	}
	// A tunnel crosses the internet, so one that names an inside host is forged.
	if ipv4 := tunnelEnd(addr); isPublic(ipv4) {
		return ipv4
	}
	return addr
}

// beforeTranslation returns the IPv4 address that a translator on the server's
// side wrote as addr, or the zero Addr.
func beforeTranslation(addr netip.Addr) netip.Addr {
	b := addr.As16()
	switch {
	case b[0] != 0: // all of global IPv6
	case localNAT64.Contains(addr):
		return underLocalPrefix(b)
	case nat64.Contains(addr), translated.Contains(addr), compatible.Contains(addr) && b[12] != 0: // not :: or ::1
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return netip.Addr{}
}

// underLocalPrefix infers the length of the prefix, which is the operator's
// choice of 48, 56, 64 or 96 bits. In RFC 6052's layouts the IPv4 address skips
// byte 8 and only zeros follow it, and no host's address begins with 0.
func underLocalPrefix(b [16]byte) netip.Addr {
	packed := append(b[:8], b[9:]...)
	for start := 6; start <= 8; start++ {
		var rest [5]byte
		if copy(rest[:], packed[start+4:]); packed[start] != 0 && rest == [5]byte{} {
			return netip.AddrFrom4([4]byte(packed[start:]))
		}
	}
	return netip.AddrFrom4([4]byte(packed[11:]))
}

// tunnelEnd returns the IPv4 host to which addr is tunnelled, or the zero Addr.
func tunnelEnd(addr netip.Addr) netip.Addr {
	switch b := addr.As16(); {
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(b[2:]))
	case teredo.Contains(addr):
		return netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]})
	}
	return netip.Addr{}
}
