package weir

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"net/http"
	"net/netip"
	"strings"
)

// A keyKind keeps budgets apart whose keys are spelled alike. Its values, like
// those of methodCode, are part of the digest that shared stores hold.
type keyKind uint8

const (
	kindAddress   keyKind = 0
	kindUser      keyKind = 1
	kindHeader    keyKind = 2
	kindCustom    keyKind = 3
	kindNoAddress keyKind = 4
)

// A key identifies one budget within a limiter.
type key struct {
	text   string // user, header and custom kinds
	route  string // under WithPerRoute
	ip     ip     // address kind, masked to bits
	kind   keyKind
	bits   uint8
	method uint8 // under WithPerRoute
	tally  bool  // not the budget but its confirmed failures; see client.confirm
}

// An ip is an IPv6 address, or IPv4 inside one.
type ip struct{ hi, lo uint64 }

func (a ip) bytes() (b [16]byte) {
	binary.BigEndian.PutUint64(b[:8], a.hi)
	binary.BigEndian.PutUint64(b[8:], a.lo)
	return b
}

// seeds are secret, so no client can find a key that collides with another's.
var seeds = func() (s [kindNoAddress + 1]maphash.Seed) {
	for i := range s {
		s[i] = maphash.MakeSeed()
	}
	return s
}()

func (k *key) setAddress(addr netip.Addr, ipv6Bits int) {
	switch {
	case addr.Is4():
		b := addr.As4()
		k.kind, k.bits, k.ip.lo = kindAddress, 128, 0xffff<<32|uint64(binary.BigEndian.Uint32(b[:]))
	case addr.Is6():
		network, _ := addr.Prefix(ipv6Bits)
		b := network.Addr().As16()
		k.kind, k.bits, k.ip = kindAddress, uint8(ipv6Bits), ip{binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])}
	default:
		k.kind = kindNoAddress
	}
}

// methodCode puts HEAD with GET, and all non-standard methods together: a
// client can invent any number of those.
func methodCode(method string) uint8 {
	switch method {
	case http.MethodGet, http.MethodHead, "":
		return 1
	case http.MethodPost:
		return 2
	case http.MethodPut:
		return 3
	case http.MethodPatch:
		return 4
	case http.MethodDelete:
		return 5
	case http.MethodOptions:
		return 6
	case http.MethodConnect:
		return 7
	case http.MethodTrace:
		return 8
	}
	return 9
}

func textHash(kind keyKind, text string) uint64 { return maphash.String(seeds[kind], text) }

// hash is k in this process's memory.
func (k *key) hash() (h uint64) {
	switch {
	case k.kind != kindAddress:
		h = textHash(k.kind, k.text)
	case k.ip.hi == 0:
		h = maphash.Comparable(seeds[kindAddress], k.ip.lo)
	default:
		h = maphash.Comparable(seeds[kindAddress], k.ip)
	}
	if k.method == 0 && !k.tally {
		return h
	}
	return maphash.Comparable(seeds[0], [3]uint64{h, maphash.String(seeds[0], k.route), uint64(k.scope())})
}

func (k *key) scope() uint8 {
	if k.tally {
		return k.method | 0x80
	}
	return k.method
}

// digest is k in a shared store. Stored state is found by it, so it must never change.
func (k *key) digest() [16]byte {
	var room [128]byte
	b := append(room[:0], byte(k.kind), k.scope())
	b = binary.BigEndian.AppendUint32(b, uint32(len(k.route)))
	b = append(b, k.route...)
	if k.kind == kindAddress {
		addr := k.ip.bytes()
		b = append(b, addr[:]...)
	}
	sum := sha256.Sum256(append(b, k.text...))
	return [16]byte(sum[:16])
}

// A label names a client and holds no secret.
type label struct {
	kind keyKind
	bits uint8
	ip   ip
	user string
	mask uint64
}

// maxLabel bounds the part of a user id that a label shows.
const maxLabel = 128

func (k *key) label() label {
	l := label{kind: k.kind, bits: k.bits, ip: k.ip}
	switch k.kind {
	case kindUser:
		l.user = k.text
	case kindHeader, kindCustom:
		l.mask = textHash(k.kind, k.text) >> 16
	}
	return l
}

func (l label) String() string {
	switch l.kind {
	case kindUser:
		if len(l.user) > maxLabel {
			return "user:" + strings.ToValidUTF8(l.user[:maxLabel], "") + "…"
		}
		return "user:" + l.user
	case kindHeader:
		return fmt.Sprintf("header:#%012x", l.mask)
	case kindCustom:
		return fmt.Sprintf("key:#%012x", l.mask)
	case kindNoAddress:
		return "ip:none"
	}
	addr := netip.AddrFrom16(l.ip.bytes()).Unmap()
	if l.bits == 128 {
		return "ip:" + addr.String()
	}
	return "ip:" + netip.PrefixFrom(addr, int(l.bits)).String()
}
