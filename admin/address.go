package weiradmin

import (
	"net/http"
	"net/netip"
	"strings"

	weir "github.com/weir/weir/core"
)

// addressActor takes an address as a log or the page itself spells it.
func addressActor(l *weir.Limiter, text string) (weir.Actor, *problem) {
	text = strings.TrimPrefix(text, "ip:")
	if text == "none" {
		return l.IP(netip.Addr{}), nil
	}
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return l.IP(addr), nil
	}
	if socket, err := netip.ParseAddrPort(text); err == nil {
		return l.IP(socket.Addr()), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return weir.Actor{}, problemf(http.StatusBadRequest, "That is not an address, such as 203.0.113.9 or 2001:db8::1. Correct it, or choose another limiter.")
	}
	actor := l.IP(network.Addr())
	if !network.IsSingleIP() && actor.String() != "ip:"+network.Masked().String() {
		return weir.Actor{}, problemf(http.StatusBadRequest, "That network is not one client of this limiter. Enter one address.")
	}
	return actor, nil
}
