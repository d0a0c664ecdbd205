package clientkey

import (
	"fmt"
	"hash/maphash"
	"net/netip"
	"strings"
)

// maxLabel bounds the part of a user id that a label shows.
const maxLabel = 128

// A Label names a client and holds no secret.
type Label struct {
	user    string
	address address // or, in low, the hash of a text that may be a secret
	kind    Kind
	bits    uint8
}

// Set makes l, which must be zero, the label of k.
func (l *Label) Set(k *Key) {
	l.kind, l.bits = k.kind, k.bits
	switch {
	case k.kind == Address:
		l.address = k.address
	case k.kind == User:
		l.user = k.text
	case k.scope() == 0:
		l.address.low = k.hash
	default: // a client has one label on all routes
		l.address.low = maphash.String(seeds[k.kind], k.text)
	}
}

func (l Label) String() string {
	switch l.kind {
	case User:
		if len(l.user) > maxLabel {
			return "user:" + strings.ToValidUTF8(l.user[:maxLabel], "") + "…"
		}
		return "user:" + l.user
	case Header:
		return fmt.Sprintf("header:#%012x", l.address.low>>16)
	case Custom:
		return fmt.Sprintf("key:#%012x", l.address.low>>16)
	case NoAddress:
		return "ip:none"
	case Ambiguous, AllAmbiguous:
		return "field:ambiguous"
	case Everyone:
		return "global"
	}
	addr := netip.AddrFrom16(l.address.bytes()).Unmap()
	if l.bits == 128 {
		return "ip:" + addr.String()
	}
	return "ip:" + netip.PrefixFrom(addr, int(l.bits)).String()
}
