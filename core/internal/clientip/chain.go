package clientip

import (
	"net/netip"
	"strings"
)

// maxEntry is the longest entry read; a longer one is junk.
const maxEntry = 512

// cloudFrontHeader always ends in a port, and puts no brackets around IPv6.
const cloudFrontHeader = "Cloudfront-Viewer-Address"

// A chain reads a forwarding header from the right, the end that proxies
// write, so nothing that a client puts on the left is even looked at.
type chain struct {
	lines     []string // not yet begun
	rest      string   // of the line being read
	inLine    bool
	forwarded bool // RFC 7239 syntax
	hasPorts  bool // so a last group is never part of the address
}

func (c *chain) done() bool { return !c.inLine && len(c.lines) == 0 }

// next returns the next entry. It reports false for one that is too long.
func (c *chain) next() (entry string, ok bool) {
	if !c.inLine {
		last := len(c.lines) - 1
		c.rest, c.lines = c.lines[last], c.lines[:last]
	}
	start := max(0, len(c.rest)-maxEntry-1)
	comma := lastSeparator(c.rest[start:], ',', c.forwarded)
	if c.inLine = comma >= 0; !c.inLine {
		return c.rest, len(c.rest) <= maxEntry
	}
	entry, c.rest = c.rest[start+comma+1:], c.rest[:start+comma]
	return entry, true
}

// ignores reports whether entry is an empty element, which HTTP's lists allow.
// The other headers have no such rule: there it may be a proxy's blank for its
// peer, and to pass over it would be to believe what the client wrote.
func (c *chain) ignores(entry string) bool { return c.forwarded && strings.TrimSpace(entry) == "" }

// address returns the address in an entry, or the zero Addr.
func (c *chain) address(entry string) netip.Addr {
	if c.forwarded {
		entry = forParam(entry)
	}
	if c.hasPorts {
		entry = entry[:max(0, strings.LastIndexByte(entry, ':'))]
	}
	addr, _ := parse(strings.TrimSpace(entry))
	return addr
}

// forParam returns the value of an element's one "for" parameter.
func forParam(element string) (node string) {
	for found := false; element != ""; {
		i := lastSeparator(element, ';', true)
		name, value, _ := strings.Cut(element[i+1:], "=")
		element = element[:max(i, 0)]
		if strings.EqualFold(strings.TrimSpace(name), "for") {
			if found {
				return ""
			}
			node, found = strings.TrimSpace(value), true
		}
	}
	if n := len(node); n >= 2 && node[0] == '"' && node[n-1] == '"' {
		return node[1 : n-1]
	}
	return node
}

// lastSeparator returns the index of the last sep in s, or -1. With quoting it
// skips quoted strings, pairing quotes from the right so that one which a
// client left open cannot swallow what a proxy appended.
func lastSeparator(s string, sep byte, quoting bool) int {
	if !quoting {
		return strings.LastIndexByte(s, sep)
	}
	quoted := false
	for i := len(s) - 1; i >= 0; i-- {
		switch {
		case s[i] == sep && !quoted:
			return i
		case s[i] == '"' && (!quoted || i == 0 || s[i-1] != '\\'):
			quoted = !quoted
		}
	}
	return -1
}
