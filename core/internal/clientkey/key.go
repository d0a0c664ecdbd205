// Package clientkey names one budget within a limiter, in three ways: by a hash
// for memory, a digest for shared stores, and a label for people.
package clientkey

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"net/http"
	"net/netip"
)

// A Kind keeps budgets apart whose keys are spelled alike. Its values, like
// those of methodCode, are part of the digest.
type Kind uint8

// The kinds of key.
const (
	Address   Kind = 0
	User      Kind = 1
	Header    Kind = 2
	Custom    Kind = 3
	NoAddress Kind = 4
	// These two are one budget each and have no text, so no client can spell them.
	AllAmbiguous Kind = 5 // the requests whose field might be read as any value
	Everyone     Kind = 6
	Ambiguous    Kind = 7 // those of AllAmbiguous that come from one address

	kindCount = 8
)

// A Key is a client, and under WithPerRoute one of its routes. Make one with
// SetText, SetShared or SetAddress on the zero Key.
type Key struct {
	text    string // of a User, Header or Custom key; it may be a secret
	route   string
	address address // masked to bits
	hash    uint64  // of all the other fields
	kind    Kind
	bits    uint8
	method  uint8 // 0 for a key with no route
	apart   uint8 // a set, empty for the client's main budget
}

// The budgets that a client has beside its main one. They share a byte of the digest with the method.
const (
	preflights = 0x40
	tally      = 0x80
)

// An address is IPv6, or IPv4 mapped into it.
type address struct{ high, low uint64 }

func (a address) bytes() (b [16]byte) {
	binary.BigEndian.PutUint64(b[:8], a.high)
	binary.BigEndian.PutUint64(b[8:], a.low)
	return b
}

// SetText makes k the client that a user id, header value or custom key names.
func (k *Key) SetText(kind Kind, text string) {
	k.kind, k.text, k.hash = kind, text, maphash.String(seeds[kind], text)
}

// SetShared makes k the one budget of AllAmbiguous or Everyone.
func (k *Key) SetShared(kind Kind) { k.SetText(kind, "") }

// SetAddress makes k the client at addr, or for IPv6 the network around it.
func (k *Key) SetAddress(addr netip.Addr, ipv6Bits int) {
	switch {
	case addr.Is4():
		b := addr.As4()
		k.kind, k.bits, k.address.low = Address, 128, 0xffff<<32|uint64(binary.BigEndian.Uint32(b[:]))
		k.hash = maphash.Comparable(seeds[Address], k.address.low)
	case addr.Is6():
		network, _ := addr.Prefix(ipv6Bits)
		b := network.Addr().As16()
		k.kind, k.bits, k.address = Address, uint8(ipv6Bits), address{binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])}
		k.hash = maphash.Comparable(seeds[Address], k.address)
	default:
		k.kind, k.hash = NoAddress, maphash.Comparable(seeds[NoAddress], 0)
	}
}

// CeilingFactor is how many budgets of Ambiguous fit in that of AllAmbiguous, which bounds
// the guesses at one account from many addresses.
const CeilingFactor = 20

// SetAmbiguous makes k the budget for the ambiguous requests from addr.
func (k *Key) SetAmbiguous(addr netip.Addr, ipv6Bits int) {
	k.SetAddress(addr, ipv6Bits)
	k.kind, k.hash = Ambiguous, maphash.Comparable(seeds[Ambiguous], k.hash)
}

// SetRoute narrows k to a method and a route. All requests with no route share a budget.
func (k *Key) SetRoute(method, route string) {
	if k.route, k.method = route, methodCode(method); route == "" {
		k.method = otherMethod
	}
	k.hash = maphash.Comparable(seeds[0], [3]uint64{k.hash, maphash.String(seeds[0], route), uint64(k.method)})
}

// Narrow makes k the budget for its combination with other. It comes after any SetRoute.
func (k *Key) Narrow(other *Key) {
	digest := other.Digest()
	k.route, k.method = k.route+string(digest[:]), cmp.Or(k.method, otherMethod)
	k.hash = maphash.Comparable(seeds[0], [2]uint64{k.hash, other.hash})
}

// Tally returns the key of a second budget, for the client's counted responses.
func (k Key) Tally() Key {
	k.setApart(tally)
	return k
}

func (k *Key) setApart(budget uint8) {
	k.apart, k.hash = k.apart|budget, maphash.Comparable(seeds[0], [4]uint64{k.hash, uint64(budget)})
}

// Kind returns what k is a key of.
func (k *Key) Kind() Kind { return k.kind }

// Text returns the text given to SetText.
func (k *Key) Text() string { return k.text }

// HasRoute reports whether SetRoute or Narrow was called.
func (k *Key) HasRoute() bool { return k.method != 0 }

const otherMethod = 9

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
	return otherMethod
}

// seeds are secret, so no client can find a key that collides with another's.
var seeds = func() (s [kindCount]maphash.Seed) {
	for i := range s {
		s[i] = maphash.MakeSeed()
	}
	return s
}()

// Hash is k in this process's memory.
func (k *Key) Hash() uint64 { return k.hash }

func (k *Key) scope() uint8 { return k.method | k.apart }

// A Digest is a Key in a shared store.
type Digest = [16]byte

// Digest returns what stored state is found by, so its result must never change.
func (k *Key) Digest() Digest {
	var room [128]byte
	b := append(room[:0], byte(k.kind), k.scope())
	b = binary.BigEndian.AppendUint32(b, uint32(len(k.route)))
	b = append(b, k.route...)
	if k.kind == Address || k.kind == Ambiguous {
		addr := k.address.bytes()
		b = append(b, addr[:]...)
	}
	sum := sha256.Sum256(append(b, k.text...))
	return Digest(sum[:16])
}
