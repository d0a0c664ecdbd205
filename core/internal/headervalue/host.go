package headervalue

import (
	"net/netip"
	"slices"
	"strings"
)

// maxAuthority fits the longest name in the DNS, with a scheme and a port.
const maxAuthority = 272

// Host returns the one spelling of a host and port, by RFC 3986, section 6.2.3. The
// scheme is unknown, so both default ports go. Any other names another service, and stays.
func Host(value string) string {
	return spelled(appendAuthority(make([]byte, 0, maxAuthority), value, "80", "443"), value)
}

func origin(value string) string {
	scheme, rest, ok := strings.Cut(value, "://")
	if !ok {
		return value
	}
	b := append(appendLower(make([]byte, 0, maxAuthority), scheme), "://"...)
	switch string(b) {
	case "http://":
		b = appendAuthority(b, rest, "80")
	case "https://":
		b = appendAuthority(b, rest, "443")
	default:
		return value
	}
	return spelled(b, value)
}

func appendAuthority(b []byte, value string, defaultPorts ...string) []byte {
	host, port := value, ""
	if i := strings.LastIndexByte(value, ':'); i >= 0 && strings.Trim(value[i+1:], "0123456789") == "" {
		host, port = value[:i], value[i+1:]
	}
	name := strings.TrimRight(host, ".")
	if addr := bracketed(host); addr.Is6() {
		b = append(addr.AppendTo(append(b, '[')), ']')
	} else if name != "" && !strings.ContainsAny(name, ":[]") {
		b = appendLower(b, name)
	} else {
		return append(b, value...)
	}
	for len(port) > 1 && port[0] == '0' {
		port = port[1:]
	}
	if port == "" || slices.Contains(defaultPorts, port) {
		return b
	}
	return append(append(b, ':'), port...)
}

// bracketed returns the address in "[::1]", or the zero Addr.
func bracketed(host string) netip.Addr {
	if !strings.HasPrefix(host, "[") || !strings.HasSuffix(host, "]") {
		return netip.Addr{}
	}
	addr, _ := netip.ParseAddr(host[1 : len(host)-1])
	return addr
}
