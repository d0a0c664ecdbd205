package main

import (
	"math/rand/v2"
	"net/netip"
	"strings"
)

// manyClients is the crowd in the tables that fit in cache.
var manyClients = 1024

const (

	// Octets of three digits give every address the same length.
	addressLen   = len("240.100.100.100")
	octets       = 256 - 100
	maxAddresses = 15 * octets * octets * octets
)

// address returns a new copy of the ith client's address, in the reserved
// 240.0.0.0/4. A limiter that keeps it pays for it, as it would in a server.
func address(i int) string {
	var ip [4]byte
	for place := 3; place > 0; place-- {
		ip[place], i = byte(100+i%octets), i/octets
	}
	ip[0] = byte(240 + i)
	return netip.AddrFrom4(ip).String()
}

// A crowd is addresses end to end, so that walking them costs no cache misses
// and gives the collector nothing to scan.
type crowd string

// newCrowd returns the first n addresses, shuffled so that a table filled in
// order is not then read in the order of its memory.
func newCrowd(n int) crowd {
	var text strings.Builder
	text.Grow(n * addressLen)
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		text.WriteString(address(i))
	}
	return crowd(text.String())
}

func (c crowd) at(i int) string { return string(c[i*addressLen : (i+1)*addressLen]) }
