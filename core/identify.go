package weir

import (
	"net/netip"

	"github.com/weir/weir/core/internal/clientip"
)

// identify fills in c, which must be zero, for the client behind r: whether it
// is skipped, its key and its rate. r.settings must be set.
func (b *budget) identify(r Request, c *client) {
	s := r.settings
	c.budget = b
	for _, skip := range s.skips {
		if c.skipped = skip(r); c.skipped {
			return
		}
	}
	if s.exempt != nil {
		// A doubtful address may be a proxy's, which would exempt all behind it.
		addr, doubt := b.address(r)
		if c.skipped = doubt == clientip.None && s.exempt.Contains(addr); c.skipped {
			return
		}
	}
	b.keyAndRate(r, c)
}

func (b *budget) keyAndRate(r Request, c *client) {
	s := r.settings
	if s.kind != kindAddress {
		c.key.kind, c.key.text = s.kind, b.keyText(r)
	}
	if c.key.text == "" {
		addr, _ := b.address(r)
		c.key.setAddress(addr, s.ipv6Bits)
	}
	if s.perRoute {
		c.key.route, c.key.method = r.Route(), methodCode(r.Method)
		b.doctor.route.saw(&b.doctor, c.key.route != "")
		if c.key.route == "" {
			c.key.method = methodCode("unmatched")
		}
	}
	if s.rateFor != nil {
		rate := s.rateFor(r)
		c.plan = b.planOrOwn(&rate)
	}
}

// keyText returns "" for a request that falls back to its address.
func (b *budget) keyText(r Request) string {
	switch s := r.settings; s.kind {
	case kindUser:
		id, stray := r.user()
		if stray != nil {
			b.doctor.userNotAnID(stray)
		}
		b.doctor.user.saw(&b.doctor, id != "" || stray != nil)
		return id
	case kindHeader:
		var value string
		if values := r.Header[s.header]; len(values) > 0 {
			value = values[0]
		} else if s.header == "Host" {
			value = r.Host // net/http moves it out of Header
		}
		if value != "" && (s.knownKey == nil || s.knownKey(value)) {
			return value
		}
	case kindCustom:
		return s.keyFunc(r)
	}
	return ""
}

func (b *budget) address(r Request) (netip.Addr, clientip.Doubt) {
	proxy := &r.settings.proxy
	addr, doubt := proxy.Resolve(r.Request)
	if doubt != clientip.None {
		b.doctor.doubtfulAddress(doubt, proxy)
	} else if !proxy.Declared() && b.doctor.wants(proxyIgnored) && b.doctor.looks.Load() > 0 {
		if b.doctor.look(); clientip.LooksProxied(r.Request, addr) {
			b.doctor.proxyIgnored()
		}
	}
	return addr, doubt
}

// planOrOwn returns nil, meaning the limiter's own, for a zero or invalid rate.
func (b *budget) planOrOwn(rate *Rate) *plan {
	if rate.n == 0 {
		return nil
	}
	p, err := planFor(rate)
	if err != nil {
		b.doctor.invalidRate(err)
	}
	return p
}

// costOf returns what l charges for r. r.settings must be set.
func (l *Limiter) costOf(r Request) int {
	if l.cost == 0 && r.settings.costFunc != nil {
		return max(r.settings.costFunc(r), 1)
	}
	return max(l.cost, 1)
}
