package weir

import (
	"fmt"

	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/headervalue"
)

// WithTrustedProxies declares that n proxies, up to 64, stand in front of this
// server, each adding an entry to X-Forwarded-For. The client is the nth entry
// from the right; if that is missing or junk, it is the socket's address. Zero
// declares that there are none, and cannot be joined by [WithTrustedNetworks].
//
// It is safe only if clients cannot reach the server around the proxies. Too
// low a count keys on a proxy, and too high a count on what the client wrote.
func WithTrustedProxies(n int) Option {
	return func(s *settings) error {
		if n < 0 || n > clientip.MaxHops {
			return fmt.Errorf("WithTrustedProxies(%d): the count must be from 0 to %d", n, clientip.MaxHops)
		}
		s.proxy.Count, s.proxy.HasCount = n, true
		return nil
	}
}

// WithTrustedNetworks believes X-Forwarded-For only from a peer inside the
// given CIDR ranges or addresses, or on a unix socket. The client is the first
// entry from the right that is outside them, or the one that
// [WithTrustedProxies] picks if that is given too.
func WithTrustedNetworks(cidrs ...string) Option {
	networks, err := clientip.ParseNetworks("WithTrustedNetworks", cidrs)
	return func(s *settings) error {
		s.proxy.Networks = networks
		return err
	}
}

// WithProxyHeader names the header that the proxies write, in place of
// X-Forwarded-For: "Forwarded", "X-Real-IP" or "CF-Connecting-IP", for example.
// It needs [WithTrustedProxies] or [WithTrustedNetworks].
func WithProxyHeader(name string) Option {
	return func(s *settings) (err error) {
		s.proxy.Header, err = headervalue.Name("WithProxyHeader", name)
		return err
	}
}

// WithIPv6Prefix sets how many leading bits of an IPv6 address name a client.
// The default is 64, since one subscriber is given at least a /64.
func WithIPv6Prefix(bits int) Option {
	return func(s *settings) error {
		if bits < 1 || bits > 128 {
			return fmt.Errorf("WithIPv6Prefix(%d): the length must be from 1 to 128", bits)
		}
		s.ipv6Bits = bits
		return nil
	}
}

// WithExempt leaves clients in the given CIDR ranges or addresses uncounted.
// Repeats add up, and an empty list exempts nobody. It needs [WithTrustedProxies] or
// [WithTrustedNetworks], and never exempts an address that may be a proxy's or forged.
// An IPv4 range also covers public clients that come through a translator, but not a tunnel.
func WithExempt(cidrs ...string) Option {
	networks, err := clientip.ParseList("WithExempt", cidrs)
	return func(s *settings) error {
		s.exempt = append(s.exempt, networks...)
		return err
	}
}
