package weir

import (
	"net/netip"

	"github.com/weir/weir/core/internal/bodyfield"
	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/clientkey"
)

// identify fills in p, which must be zero, for the client behind r: whether it
// is skipped, its key and its rate. r.settings must be set.
func (e *engine) identify(r Request, p *payer) {
	s := r.settings
	p.engine, p.settings, p.rate = e, s, s.rate
	if lazy := r.lazy(); lazy != nil {
		s.loadToIdentify(lazy, r.Request)
	}
	for _, skip := range s.skips {
		if p.skipped = skip(r); p.skipped {
			return
		}
	}
	if p.skipped = s.exempt != nil && s.proxy.Exempts(r.Request, s.exempt); p.skipped {
		return
	}
	e.keyAndRate(r, p)
}

func (e *engine) keyAndRate(r Request, p *payer) {
	s := r.settings
	if s.kind == clientkey.Address || !e.setKey(r, &p.key) {
		addr, _ := e.address(r)
		p.key.SetAddress(addr, s.ipv6Bits)
	}
	if s.perRoute {
		route := r.Route()
		p.key.SetRoute(r.Method, route)
		e.doctor.route.saw(&e.doctor, route != "")
	}
	if s.rateFor != nil {
		rate := s.rateFor(r)
		if prepared := e.prepareOrOwn(&rate); prepared != nil {
			p.rate, p.rateGiven = prepared, true
		}
	}
}

// setKey reports false for a request that falls back to its address.
func (e *engine) setKey(r Request, key *clientkey.Key) bool {
	var text string
	s := r.settings
	switch s.kind {
	case clientkey.User:
		id, stray := r.user()
		if stray != nil {
			e.doctor.userNotAnID(stray)
		}
		e.doctor.user.saw(&e.doctor, id != "" || stray != nil)
		text = r.keepable(id)
	case clientkey.Header:
		var value string
		if values := r.Header[s.header]; len(values) > 0 {
			value = r.keepable(values[0])
		} else if s.header == "Host" {
			value = r.Host // net/http moves it out of Header
		}
		if text = value; s.reading != verbatim {
			text = s.headerKey(value)
		}
		if text != "" && s.knownKey != nil && !s.knows(text, value) {
			return false
		}
	case clientkey.Custom:
		if s.reading == verbatim {
			text = r.keepable(s.keyFunc(r))
			break
		}
		var result bodyfield.Result
		if text, result = bodyfield.Read(r.Request, s.field); result == bodyfield.Ambiguous {
			key.SetShared(clientkey.Ambiguous)
			return true
		}
		e.doctor.field.saw(&e.doctor, result == bodyfield.Found)
	case clientkey.Everyone:
		key.SetShared(clientkey.Everyone)
		return true
	}
	if text == "" {
		return false
	}
	key.SetText(s.kind, text)
	return true
}

func (e *engine) address(r Request) (netip.Addr, clientip.Doubt) {
	proxy := &r.settings.proxy
	addr, doubt := proxy.Resolve(r.Request)
	if doubt != clientip.None {
		e.doctor.doubtfulAddress(doubt, proxy)
	} else if !proxy.Declared() && e.doctor.wants(proxyIgnored) && e.doctor.looks.Load() > 0 {
		r.loadSignsOfProxy(addr)
		if e.doctor.look(); clientip.LooksProxied(r.Request, addr) {
			e.doctor.proxyIgnored()
		}
	}
	return addr, doubt
}
