package weiradmin

import (
	"net/http"
	"net/netip"
	"strings"

	weir "github.com/weir/weir/core"
)

// parseAddress takes an address or a network as a log or the page itself spells it.
// The zero Prefix stands for the requests that have no address.
func parseAddress(text string) (_ netip.Prefix, ok bool) {
	if text == "ip:none" {
		return netip.Prefix{}, true
	}
	text = strings.TrimPrefix(text, "ip:")
	addr, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if socket, notSocket := netip.ParseAddrPort(text); notSocket == nil {
		addr, err = socket.Addr(), nil
	}
	if err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	return network, err == nil
}

func addressActor(l *weir.Limiter, text string) (weir.Actor, *problem) {
	network, ok := parseAddress(text)
	if !ok && text != "none" {
		return weir.Actor{}, problemf(http.StatusBadRequest, "That is not an address, such as 203.0.113.9 or 2001:db8::1.")
	}
	actor := l.IP(network.Addr())
	if network.IsValid() && !network.IsSingleIP() && actor.String() != "ip:"+network.Masked().String() {
		return weir.Actor{}, problemf(http.StatusBadRequest, "That network is not one client of this limiter. Enter one address.")
	}
	return actor, nil
}
