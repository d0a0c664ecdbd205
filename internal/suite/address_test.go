package suite

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	weir "github.com/weir/weir/core"
)

func TestAddressBudgets(t *testing.T) {

	rule(t, "with no proxies declared, no header earns anything", func(a *app) {
		a.guard(a.perMinute(1))
		a.expect("200", "/")
		for _, name := range []string{"X-Forwarded-For", "X-Real-IP", "True-Client-IP", "CF-Connecting-IP"} {
			a.expect("429", "/", header(name, "203.0.113.1"))
		}
	})
	rule(t, "an IPv6 /64 is one client", func(a *app) {
		a.guard(a.perMinute(5))
		a.equal("passed", a.passes(20, func(i int) edit { return from(fmt.Sprintf("[2001:db8:0:1:%x::1]:80", i)) }), 5)
		a.expect("200", "/", from("[2001:db8:0:2::1]:80"))
	})
	rule(t, "all ports of an address are one client, in IPv6 notation too", func(a *app) {
		a.guard(a.perMinute(5))
		a.equal("passed", a.passes(20, func(i int) edit { return from(fmt.Sprint("203.0.113.1:", 1024+i)) }), 5)
		a.expect("429", "/", from("[::ffff:203.0.113.1]:80"))
		a.expect("200", "/", from("203.0.113.2:80"))
	})
}

func TestAddressResolution(t *testing.T) {
	type opts = []weir.Option
	const proxy, client = "10.0.0.1", "203.0.113.1"
	count := weir.WithTrustedProxies
	for _, c := range []struct {
		rule    string
		opts    opts
		peer    string
		header  edit
		want    string
		finding string
	}{
		{"the count runs from the right over all lines", opts{count(2)}, proxy, xff("1.1.1.1, "+client, "10.0.0.2"), client, ""},
		{"Forwarded is read when named", opts{count(1), weir.WithProxyHeader("Forwarded")}, proxy,
			header("Forwarded", `for=1.1.1.1, proto=https;For="[2001:db8::1]:443"`), "2001:db8::1", ""},
		{"no other header stands in for the named one", opts{count(1), weir.WithProxyHeader("CF-Connecting-IP")}, proxy, xff(client), proxy, "chain-short"},
		{"a header from a private peer hints at an undeclared proxy", nil, proxy, xff(client), proxy, "proxy-ignored"},
	} {
		rule(t, c.rule, func(a *app) {
			var inCallback string
			l := a.perMinute(1, append(opts{weir.WithCost(func(r weir.Request) int { inCallback = r.ClientIP().String(); return 1 })}, c.opts...)...)
			a.handle("/", func(call *call) error {
				a.equal("Limiter.ClientIP", l.ClientIP(call.request()).String(), c.want)
				a.equal("ClientIP outside a callback", call.request().ClientIP().String(), c.peer)
				return nil
			}, a.limit(l))
			a.expect("200 429", "/", from(c.peer+":1234"), c.header)
			a.equal("ClientIP in a callback", inCallback, c.want)
			a.findings(l, strings.Fields(c.finding)...)
			a.expect("429", "/", from(net.JoinHostPort(c.want, "80")))
		})
	}
}

func TestUnixSockets(t *testing.T) {
	rule(t, "requests with no address share one budget", func(a *app) {
		l := a.guard(a.perMinute(2))
		a.listenUnix()
		a.expect("200", "/", xff("203.0.113.1"))
		a.expect("200 429", "/", xff("203.0.113.2"))
		a.findings(l, "proxy-ignored")
	})
	rule(t, "a unix peer is inside the trusted networks", func(a *app) {
		a.guard(a.perMinute(1, weir.WithTrustedNetworks("10.0.0.0/8")))
		a.listenUnix()
		a.expect("200 429", "/", xff("203.0.113.1"))
		a.expect("200 429", "/", xff("203.0.113.2"))
	})
}

// listenUnix is listen on a unix socket.
func (a *app) listenUnix() {
	dir, err := os.MkdirTemp("", "weir") // TempDir's names are too long for a socket
	if err != nil {
		a.Fatal(err)
	}
	a.Cleanup(func() { _ = os.RemoveAll(dir) })
	a.listenOn("unix", filepath.Join(dir, "s"))
}
