package suite

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/realclientip/realclientip-go"

	weir "github.com/weir/weir/core"
)

const (
	forwardedFor = "X-Forwarded-For"
	forwarded    = "Forwarded"
	// peer is the socket's address. No chain holds it, so it means "fell back",
	// where realclientip returns "".
	peer = "10.255.255.255"
)

var trusted = []string{"10.0.0.0/8", "fd00::/8"}

// A pair is Weir and realclientip with the same settings.
type pair struct {
	header  string
	limiter *weir.Limiter
	oracle  realclientip.Strategy
}

// newPair trusts count proxies, or with a count of 0 the trusted networks.
func newPair(header string, count int) pair {
	trust := weir.WithTrustedProxies(count)
	var oracle realclientip.Strategy
	if count > 0 {
		oracle = realclientip.Must(realclientip.NewRightmostTrustedCountStrategy(header, count))
	} else {
		ranges, err := realclientip.AddressesAndRangesToIPNets(trusted...)
		if err != nil {
			panic(err)
		}
		trust = weir.WithTrustedNetworks(trusted...)
		oracle = realclientip.Must(realclientip.NewRightmostTrustedRangeStrategy(header, ranges))
	}
	return pair{header, weir.MustNew(weir.Window(1, time.Minute), trust, weir.WithProxyHeader(header)), oracle}
}

// resolve returns both answers, each "" if it found no client in the header.
func (p pair) resolve(peer string, lines ...string) (ours, theirs string) {
	r := &http.Request{RemoteAddr: peer + ":1234", Header: http.Header{p.header: lines}}
	if ours = p.limiter.ClientIP(weir.NewRequest(r, nil)).String(); ours == peer {
		ours = ""
	}
	return ours, p.oracle.ClientIP(r.Header, r.RemoteAddr)
}

func TestAgreesWithRealClientIP(t *testing.T) {
	for _, header := range []string{forwardedFor, forwarded} {
		for count := range 5 {
			t.Run(fmt.Sprintf("%s by %s", header, []string{"networks", "1", "2", "3", "4"}[count]), func(t *testing.T) {
				const runs = 2000
				p, g, found := newPair(header, count), generator{rand.New(rand.NewPCG(7239, uint64(count)))}, 0
				for range runs {
					lines, addrs := g.chain(header)
					ours, theirs := p.resolve(peer, lines...)
					// Two of the deliberate differences below are too common to leave out.
					theirs, _, _ = strings.Cut(theirs, "%")
					if count == 0 && len(addrs) > 0 && !slices.ContainsFunc(addrs, isOutside) {
						theirs = addrs[0].String()
					}
					if ours != theirs {
						t.Fatalf("%q: Weir finds %q and realclientip %q", lines, ours, theirs)
					}
					if ours != "" {
						found++
					}
				}
				if found < runs/10 || found > runs*9/10 {
					t.Errorf("%d of %d chains gave a client, so the generator hardly tests one of the outcomes", found, runs)
				}
			})
		}
	}
}

func TestDeliberateDifferences(t *testing.T) {
	const client = "203.0.113.9"
	for _, c := range []struct {
		why, header  string
		count        int
		peer, line   string
		ours, theirs string
	}{
		{"a zone is dropped, or each would be a new budget", forwardedFor, 1, peer, "fe80::1%eth0", "fe80::1", "fe80::1%eth0"},
		{"only trusted entries give the leftmost, so internal clients have a budget each", forwardedFor, 0, peer, "10.0.0.1, 10.0.0.2", "10.0.0.1", ""},
		{"a peer outside the networks is not believed", forwardedFor, 0, "198.51.100.7", client, "", client},
		{"a port must be a port", forwardedFor, 1, peer, client + ":http", "", client},
		{"the unspecified address is a key like any other", forwardedFor, 1, peer, "0.0.0.0", "0.0.0.0", ""},
		{"an entry over 512 bytes is not read", forwardedFor, 1, peer, strings.Repeat(" ", 512) + client, "", client},
		{"no more than 64 entries are read", forwardedFor, 0, peer, client + strings.Repeat(",10.0.0.1", 64), "", client},
		{"a quoted comma, as in a Host that the client chose, starts no entry", forwarded, 1, peer, `for=` + client + `;host="x,for=1.1.1.1;y"`, client, "1.1.1.1"},
		{"a quoted semicolon starts no parameter", forwarded, 1, peer, `host="x;for=1.1.1.1;y";for=` + client, client, "1.1.1.1"},
		{"two for parameters are ambiguous, and RFC 7239 forbids them", forwarded, 1, peer, "for=1.1.1.1;for=" + client, "", "1.1.1.1"},
	} {
		t.Run(c.why, func(t *testing.T) {
			if ours, theirs := newPair(c.header, c.count).resolve(c.peer, c.line); ours != c.ours || theirs != c.theirs {
				t.Errorf("Weir finds %q and realclientip %q, want %q and %q", ours, theirs, c.ours, c.theirs)
			}
		})
	}
}

// isOutside is true of junk too.
func isOutside(addr netip.Addr) bool {
	return !slices.ContainsFunc(trusted, func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(addr) })
}

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

// chain returns the lines of a header and each entry's address, zero for junk.
func (g generator) chain(header string) (lines []string, addrs []netip.Addr) {
	for i := range g.IntN(8) {
		entry, addr := g.node()
		if header == forwarded {
			entry = g.element(entry)
		}
		entry = g.oneOf("", " ", "\t") + entry + g.oneOf("", "", " ")
		if i == 0 || g.IntN(4) == 0 {
			lines = append(lines, entry)
		} else {
			lines[len(lines)-1] += "," + entry
		}
		addrs = append(addrs, addr)
	}
	return lines, addrs
}

// node returns an address in one of its spellings, or junk.
func (g generator) node() (string, netip.Addr) {
	port := g.oneOf("", fmt.Sprint(":", g.IntN(1<<16)), ":_hidden")
	switch kind := g.IntN(7); {
	case kind < 3:
		ip := fmt.Sprintf("%s.%d.%d", g.oneOf("10.0", "10.254", "11.0", "9.255", "203.0"), g.IntN(256), g.IntN(256))
		return g.oneOf(ip+port, ip+port, "::ffff:"+ip, "[::ffff:"+ip+"]"+port), netip.MustParseAddr(ip)
	case kind < 6:
		addr := netip.MustParseAddr(fmt.Sprintf("%s:%x::%x", g.oneOf("fd00", "fdff", "fc00", "fe80", "2001:db8"), g.IntN(1<<16), g.IntN(1<<16)))
		ip := g.oneOf(addr.String(), addr.StringExpanded(), strings.ToUpper(addr.String())) + g.oneOf("", "", "%eth0")
		return g.oneOf(ip, "["+ip+"]"+port), addr
	}
	return g.oneOf("", "unknown", "_name", "example.com", "1.2.3", "1.2.3.4.5", "256.1.1.1", "01.2.3.4", "1.2.3.4/8", "1.2.3.4 5.6.7.8",
		"[::1", "::1]", "[]", ":80", ":::1", "2001:db8::g", "\xff"), netip.Addr{}
}

// element wraps a node in the syntax of RFC 7239.
func (g generator) element(node string) string {
	quote := g.oneOf("", `"`)
	params := []string{g.oneOf("for", "For", "FOR") + "=" + quote + node + quote}
	for range g.IntN(3) {
		params = append(params, g.oneOf("proto=https", "by=192.0.2.1", `by="[2001:db8::2]:80"`, `host="example.com"`, "xfor=1.1.1.1", "junk"))
	}
	g.Shuffle(len(params), func(i, j int) { params[i], params[j] = params[j], params[i] })
	return strings.Join(params, g.oneOf(";", "; "))
}
