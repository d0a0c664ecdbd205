package proxy

import (
	"net"
	"net/netip"
	"testing"
)

func TestAnUpstreamThatIsTheListenerIsRecognized(t *testing.T) {
	for _, c := range []struct {
		upstream, listener string
		want               bool
	}{
		{"http://127.0.0.1:8080", "127.0.0.1:8080", true},
		{"http://LOCALHOST:8080/", "127.0.0.1:8080", true},
		{"h2c://[::1]", "[::]:80", true},
		{"http://0.0.0.0:8080", "127.0.0.1:8080", true},
		{"http://127.0.0.1:3000", "127.0.0.1:8080", false},
		{"http://127.0.0.2:8080", "127.0.0.1:8080", false},
		{"http://app:8080", "0.0.0.0:8080", false},
	} {
		upstream, err := ParseUpstream(c.upstream)
		if err != nil {
			t.Fatal(err)
		}
		if got := upstream.Is(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.listener))); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
