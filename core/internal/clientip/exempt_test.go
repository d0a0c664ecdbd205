package clientip_test

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/weir/weir/core/internal/clientip"
)

func TestExempts(t *testing.T) {
	proxy := clientip.Resolver{Networks: clientip.Networks{netip.MustParsePrefix("172.16.0.0/12")}, Header: "X-Forwarded-For"}
	for _, tt := range []struct {
		rule, network, peer, forwardedFor string
		want                              bool
	}{
		{"a client behind the proxy", "192.0.2.0/24", "172.16.0.1:1", "192.0.2.1", true},
		{"another client", "192.0.2.0/24", "172.16.0.1:1", "192.0.3.1", false},
		{"the proxy, for want of a client", "172.16.0.0/12", "172.16.0.1:1", "junk", false},
		{"a rewritten address", "192.0.2.0/24", "192.0.2.1", "", false},
		{"a rewritten address that looks like a proxy's", "10.0.0.0/8", "10.0.0.1", "1.1.1.1", false},
		{"a listed peer that passes a header on", "10.0.0.0/8", "10.0.0.1:1", "1.1.1.1", true},
		{"a public client through NAT64", "192.0.2.0/24", "[64:ff9b::c000:201]:1", "", true},
		{"a range spelled as NAT64", "64:ff9b::c000:200/120", "[64:ff9b::c000:201]:1", "", true},
		{"a range spelled as 6to4", "2002:c000:201::/48", "[2002:c000:201::1]:1", "", true},
		{"a private address through NAT64", "10.0.0.0/8", "[64:ff9b::a00:1]:1", "", false},
		{"loopback as IPv4-compatible", "127.0.0.0/8", "[::7f00:1]:1", "", false},
		{"6to4", "192.0.2.0/24", "[2002:c000:201::1]:1", "", false},
		{"Teredo", "192.0.2.0/24", "[2001:0:1:2:3:4:3fff:fdfe]:1", "", false},
	} {
		r := &http.Request{RemoteAddr: tt.peer, Header: http.Header{"X-Forwarded-For": {tt.forwardedFor}}}
		if got := proxy.Exempts(r, clientip.Networks{netip.MustParsePrefix(tt.network)}); got != tt.want {
			t.Errorf("%s: got %v, want %v", tt.rule, got, tt.want)
		}
	}
}

func TestClientTakesAnAddressAsAProgramHoldsIt(t *testing.T) {
	for addr, want := range map[string]string{
		"192.0.2.1": "192.0.2.1", "::ffff:192.0.2.1": "192.0.2.1", "64:ff9b::192.0.2.1%eth0": "192.0.2.1", "fe80::1%eth0": "fe80::1",
	} {
		if got := clientip.Client(netip.MustParseAddr(addr)).String(); got != want {
			t.Errorf("%s: got %s, want %s", addr, got, want)
		}
	}
}
