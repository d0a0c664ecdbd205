package weir_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/internal/clientip"
)

const (
	xff     = "X-Forwarded-For"
	private = "10.0.0.1:4000"
	public  = "203.0.113.9:4000"
)

var (
	oneProxy  = weir.WithTrustedProxies(1)
	inside    = weir.WithTrustedNetworks("10.0.0.0/8", " fd00::1 ", "::ffff:172.16.0.0/108")
	forwarded = weir.WithProxyHeader("forwarded")
)

func TestClientIP(t *testing.T) {
	type opts = []weir.Option
	two, cloudFront := weir.WithTrustedProxies(2), weir.WithProxyHeader("CloudFront-Viewer-Address")
	for _, tt := range []struct {
		rule string
		opts opts
		r    weir.Request
		want string
	}{
		{"headers are ignored by default", nil, request(private, xff, "1.1.1.1"), "10.0.0.1"},
		{"and with a count of zero", opts{weir.WithTrustedProxies(0)}, request(private, xff, "1.1.1.1"), "10.0.0.1"},
		{"a zone is dropped", nil, request("[fe80::1%eth0]:80"), "fe80::1"},
		{"IPv4 inside IPv6 is IPv4", nil, request("[::ffff:1.2.3.4]:80"), "1.2.3.4"},
		{"a unix peer has no address", nil, request("@"), "invalid IP"},
		{"the count is from the right", opts{two}, request(private, xff, "1.1.1.1, 2.2.2.2,3.3.3.3"), "2.2.2.2"},
		{"over all lines", opts{two}, request(private, xff, "1.1.1.1, 2.2.2.2", xff, "3.3.3.3"), "2.2.2.2"},
		{"a port is dropped", opts{oneProxy}, request(private, xff, " 1.1.1.1:5678\t"), "1.1.1.1"},
		{"so are brackets", opts{oneProxy}, request(private, xff, "[2001:db8::1]"), "2001:db8::1"},
		{"bare IPv6 has no port", opts{oneProxy}, request(private, xff, "2001:db8::1:80"), "2001:db8::1:80"},
		{"unless it has a group too many", opts{oneProxy}, request(private, xff, "2001:db8:1:2:3:4:5:6:443"), "2001:db8:1:2:3:4:5:6"},
		{"or one too long", opts{oneProxy}, request(private, xff, "2001:db8::1:54321"), "2001:db8::1"},
		{"or ends in IPv4", opts{oneProxy}, request(private, xff, "::ffff:1.1.1.1:80"), "1.1.1.1"},
		{"which must be a port", opts{oneProxy}, request(private, xff, "2001:db8::1:65536"), "10.0.0.1"},
		{"CloudFront always writes one", opts{oneProxy, cloudFront}, request(private, "CloudFront-Viewer-Address", "2001:db8::1:2:3:4:443"), "2001:db8::1:2:3:4"},
		{"for IPv4 too", opts{oneProxy, cloudFront}, request(private, "CloudFront-Viewer-Address", "1.1.1.1:443"), "1.1.1.1"},
		{"a tunnel is no trusted peer", opts{weir.WithTrustedNetworks("192.0.2.0/24")}, request("[2002:c000:201::1]:80", xff, "1.1.1.1"), "192.0.2.1"},
		{"nor is a translated address a trusted hop", opts{inside}, request(private, xff, "1.1.1.1, 64:ff9b::10.0.0.7"), "10.0.0.7"},
		{"unless it is listed so", opts{weir.WithTrustedNetworks("64:ff9b::a00:0/104")}, request("[64:ff9b::a00:1]:80", xff, "1.1.1.1"), "1.1.1.1"},
		{"a short chain gives the socket", opts{two}, request(private, xff, "1.1.1.1"), "10.0.0.1"},
		{"so does junk", opts{oneProxy}, request(private, xff, "1.1.1.1, unknown"), "10.0.0.1"},
		{"a bad port is junk", opts{oneProxy}, request(private, xff, "1.1.1.1:65536"), "10.0.0.1"},
		{"leading zeros are junk", opts{oneProxy}, request(private, xff, "1.1.1.010"), "10.0.0.1"},
		{"an empty entry is junk", opts{oneProxy}, request(private, xff, "1.1.1.1,"), "10.0.0.1"},
		{"a long entry is junk", opts{oneProxy}, request(private, xff, strings.Repeat(" ", 512)+"1.1.1.1"), "10.0.0.1"},
		{"the left is never read", opts{oneProxy}, request(private, xff, strings.Repeat("x", 1<<20)+",1.1.1.1"), "1.1.1.1"},
		{"networks skip their own", opts{inside}, request(private, xff, "1.1.1.1, 2.2.2.2, 172.16.0.9, fd00::1"), "2.2.2.2"},
		{"an outside peer is the client", opts{inside}, request(public, xff, "1.1.1.1"), "203.0.113.9"},
		{"also with a count", opts{inside, oneProxy}, request(public, xff, "1.1.1.1"), "203.0.113.9"},
		{"with both, the count picks", opts{inside, oneProxy}, request(private, xff, "1.1.1.1, 10.0.0.7"), "10.0.0.7"},
		{"junk stops the walk", opts{inside}, request(private, xff, "1.1.1.1, ?, 10.0.0.7"), "10.0.0.1"},
		{"a trusted chain gives its leftmost", opts{inside}, request(private, xff, "10.0.0.8, 10.0.0.7"), "10.0.0.8"},
		{"the walk ends at 64", opts{inside}, request(private, xff, "1.1.1.1"+strings.Repeat(",10.0.0.7", 64)), "10.0.0.1"},
		{"a unix peer is inside", opts{inside}, request("@", xff, "1.1.1.1"), "1.1.1.1"},
		{"another header", opts{oneProxy, weir.WithProxyHeader("x-real-ip")}, request(private, xff, "1.1.1.1", "X-Real-IP", "2.2.2.2"), "2.2.2.2"},
		{"nothing is guessed", opts{oneProxy, forwarded}, request(private, xff, "1.1.1.1"), "10.0.0.1"},
		{"Forwarded", opts{oneProxy, forwarded}, request(private, "Forwarded", `for=1.1.1.1, by=_a; For="[2001:db8::1]:_p";proto=https`), "2001:db8::1"},
		{"an empty element is no hop", opts{two, forwarded}, request(private, "Forwarded", "for=1.1.1.1,, for=2.2.2.2, ", "Forwarded", ""), "1.1.1.1"},
		{"nor the end of a trusted chain", opts{inside, forwarded}, request(private, "Forwarded", ", for=10.0.0.7,"), "10.0.0.7"},
		{"but it counts as read", opts{oneProxy, forwarded}, request(private, "Forwarded", "for=1.1.1.1"+strings.Repeat(",", 64)), "10.0.0.1"},
		{"an element with no node is junk", opts{oneProxy, forwarded}, request(private, "Forwarded", "for=1.1.1.1, proto=https"), "10.0.0.1"},
		{"a hidden node is junk", opts{oneProxy, forwarded}, request(private, "Forwarded", "for=1.1.1.1, for=_name"), "10.0.0.1"},
		{"so are two nodes", opts{oneProxy, forwarded}, request(private, "Forwarded", "for=1.1.1.1;for=2.2.2.2"), "10.0.0.1"},
		{"an open quote swallows nothing", opts{oneProxy, forwarded}, request(private, "Forwarded", `for=1.1.1.1;a=", for=2.2.2.2`), "2.2.2.2"},
		{"a quoted host picks nothing", opts{oneProxy, forwarded}, request(private, "Forwarded", `for=2.2.2.2;host="x\",for=1.1.1.1;\\"`), "2.2.2.2"},
	} {
		l, _ := limiter(t, weir.Window(1, time.Minute), tt.opts...)
		equal(t, tt.rule, l.ClientIP(tt.r).String(), tt.want)
	}
}

func TestIPv6IsGrouped(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Minute))
	equal(t, "default", l.Actor(request("[2001:db8:0:1:2::3]:80")).String(), "ip:2001:db8:0:1::/64")
	l, _ = limiter(t, weir.Window(1, time.Minute), weir.WithIPv6Prefix(48))
	equal(t, "/48", l.Actor(request("[2001:db8:0:1:2::3]:80")).String(), "ip:2001:db8::/48")
	equal(t, "IPv4 is not", l.Actor(request(public)).String(), "ip:203.0.113.9")
}

func TestIPv4InsideIPv6(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Minute), oneProxy)
	for addr, want := range map[string]string{
		"64:ff9b::c000:201":                    "192.0.2.1",
		"64:ff9b:1::c000:201":                  "192.0.2.1",
		"64:ff9b:1:abcd::c000:201":             "192.0.2.1",
		"64:ff9b:1:abcd:c0:2:100:0":            "192.0.2.1", // under a /64
		"64:ff9b:1:0:c0:2::":                   "192.0.2.0",
		"64:ff9b:1:abc0:0:201::":               "192.0.2.1", // a /56
		"64:ff9b:1:c000:2:100::":               "192.0.2.1", // a /48
		"::192.0.2.1":                          "192.0.2.1",
		"::ffff:0:192.0.2.1":                   "192.0.2.1",
		"2002:c000:201::1":                     "192.0.2.1",
		"2002:c000:201:ffff::2":                "192.0.2.1",
		"2001:0:4136:e378:8000:63bf:3fff:fdfe": "192.0.2.1",
		"2001:0:1:2:3:4:3fff:fdfe":             "192.0.2.1",

		"::1":                         "::/64",
		"2001:db8::5efe:192.0.2.1":    "2001:db8::/64", // ISATAP, whose low bits anyone can choose
		"2001:db8::200:5efe:c000:201": "2001:db8::/64",
		"2001:db8::ffff:192.0.2.1":    "2001:db8::/64",
		"2002:a00:1::1":               "2002:a00:1::/64", // no tunnel ends at 10.0.0.1
		"2001:0:1:2:3:4:80ff:fffe":    "2001:0:1:2::/64", // or 127.0.0.1
	} {
		equal(t, addr+" as the peer", l.Actor(request("["+addr+"]:80")).String(), "ip:"+want)
		equal(t, addr+" behind a proxy", l.Actor(request(private, xff, addr)).String(), "ip:"+want)
	}
}

// Whatever a client writes on the left, the proxy's entry decides.
func FuzzForwardingHeaders(f *testing.F) {
	for _, seed := range []string{"", "1.1.1.1", `for="[::1]:80";a="\"`, `",`, "10.0.0.2,,[::", "for=10.0.0.2;for", `\`, "fe80::1%25,"} {
		f.Add(seed)
	}
	rate := weir.Window(1, time.Minute)
	cases := []struct {
		l             *weir.Limiter
		header, entry string
	}{
		{weir.MustNew(rate, oneProxy), xff, "2.2.2.2"},
		{weir.MustNew(rate, inside), xff, "2.2.2.2:80, 10.0.0.2"},
		{weir.MustNew(rate, oneProxy, forwarded), "Forwarded", `for=2.2.2.2;host="a,b"`},
		{weir.MustNew(rate, inside, forwarded), "Forwarded", `for="2.2.2.2:80", for=10.0.0.2`},
	}
	f.Fuzz(func(t *testing.T, forged string) {
		for _, c := range cases {
			equal(t, "appended", c.l.ClientIP(request(private, c.header, forged+", "+c.entry)).String(), "2.2.2.2")
			equal(t, "on a new line", c.l.ClientIP(request(private, c.header, forged, c.header, c.entry)).String(), "2.2.2.2")
			if got := c.l.ClientIP(request(private, c.header, forged)); !got.IsValid() || got.Zone() != "" || got.Is4In6() {
				t.Errorf("alone: %v", got)
			}
		}
	})
}

// An address that net/netip reads is read the same, and nothing else is invented.
func FuzzRemoteAddr(f *testing.F) {
	for _, seed := range []string{"1.2.3.4:80", "255.255.255.255:65535", "1.2.3.4", "1.2.3.04:1", "1.2.3.256:1", "1.2.3:1", "1..2.3:1", "[::1%e]:80", "::ffff:1.2.3.4", "[1.2.3.4]", "@", ":"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, remoteAddr string) {
		got := request(remoteAddr).ClientIP()
		want, err := netip.ParseAddr(remoteAddr)
		if err != nil {
			withPort, _ := netip.ParseAddrPort(remoteAddr)
			want = withPort.Addr()
		}
		if want.IsValid() && !strings.ContainsAny(want.Zone(), "[]") {
			equal(t, "address", got, clientip.Client(want))
		} else if got.Is4() && !strings.Contains(remoteAddr, got.String()) && strings.Count(remoteAddr, ":") < 2 {
			t.Errorf("read %v", got)
		}
	})
}

func TestNoProxiesAndTrustedNetworks(t *testing.T) {
	none, r := weir.WithTrustedProxies(0), request(private, xff, "1.1.1.1, 10.0.0.7")
	_, err := weir.New(weir.Window(1, time.Minute), none, inside)
	mentions(t, err, "WithTrustedProxies(0)", "WithTrustedNetworks")
	over := func(base, own weir.Option) string {
		return weir.NewRegistry(base).For("api").With(own).MustRegister().ClientIP(r).String()
	}
	equal(t, "networks over none", over(none, inside), "1.1.1.1")
	equal(t, "none over networks", over(inside, none), "10.0.0.1")
	equal(t, "a count joins networks", over(inside, oneProxy), "10.0.0.7")
	equal(t, "networks join a count", over(oneProxy, inside), "10.0.0.7")
}
