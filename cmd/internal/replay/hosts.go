package replay

import (
	"encoding/binary"
	"net/netip"
	"strings"
)

// hosts gives addresses to the clients that a log has only by name, since limiters need
// one. Each gets a network of its own in 100::/8, which is reserved. The zero hosts is empty.
type hosts struct {
	addresses map[string]netip.Addr
	names     []string // by the number in the address
}

const reservedByte = 0x01

func (h *hosts) address(name string) netip.Addr {
	addr, known := h.addresses[name]
	if !known {
		if h.addresses == nil {
			h.addresses = map[string]netip.Addr{}
		}
		b := [16]byte{reservedByte}
		binary.BigEndian.PutUint32(b[1:], uint32(len(h.names)))
		name, addr = strings.Clone(name), netip.AddrFrom16(b)
		h.addresses[name], h.names = addr, append(h.names, name)
	}
	return addr
}

// name returns "" for a real address.
func (h *hosts) name(addr netip.Addr) string {
	b := addr.As16()
	if number := binary.BigEndian.Uint32(b[1:]); b[0] == reservedByte && number < uint32(len(h.names)) {
		return h.names[number]
	}
	return ""
}
