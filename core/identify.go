package weir

import (
	"cmp"
	"net/http"
	"net/netip"
	"time"

	"github.com/weir/weir/core/internal/bodyfield"
	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/response"
)

// prepare runs l's callbacks on r, to learn who pays and how much. The lookups of
// one request share a deadline. h is the response's, or nil outside middleware.
func (q *question) prepare(l *Limiter, h http.Header, r Request, deadline *time.Time) {
	r.settings, q.holds, q.pends = l.engine.settings.Load(), h != nil, h != nil
	if l.engine.identify(r, &q.payer); q.skipped {
		return
	}
	if q.block = q.settings.blockOnRefusal(); r.Method == http.MethodOptions && q.excusePreflight(r) {
		return
	}
	if q.cost = int64(l.costOf(r)); q.settings.lookup != nil {
		q.lookUp(r.Context(), q.key.Text(), deadline)
	}
	if h != nil && q.countsOnce() {
		q.yieldToOuter(r.Context(), h)
		return
	}
	// A Costing view is mounted twice on purpose, and a lazy router uses one map for many responses.
	if d := &l.engine.doctor; d.LooksFor(doctor.ChargedTwice) && h != nil && l.cost == 0 && !r.isBorrowed() {
		d.SawResponse(h, response.Header{Header: h}.Described())
	}
}

// excusePreflight reports whether r is a CORS preflight, which then pays throttles at most.
func (q *question) excusePreflight(r Request) bool {
	r.load()
	is, counted := q.settings.source.Preflight(r.Request, &q.key)
	if is {
		q.cost, q.rate, q.skipped = 1, q.rate.Throttles(), !counted
	}
	return is
}

// costOf returns what l charges for r. r.settings must be set.
func (l *Limiter) costOf(r Request) int {
	if l.cost == 0 && r.settings.costFunc != nil {
		return max(r.settings.costFunc(r), 1)
	}
	return max(l.cost, 1)
}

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
	keyed := s.source.Kind != clientkey.Address && e.setKey(r, s, p)
	if !keyed {
		if p.key.SetAddress(e.address(r), s.ipv6Bits); s.anonymous != nil {
			p.rate, p.rateGiven = s.anonymous, true
		}
	}
	if s.perRoute {
		route := r.Route()
		p.key.SetRoute(r.Method, route)
		e.doctor.Saw(doctor.RouteUnknown, route != "")
	}
	for i := 0; i < len(s.further) && (keyed || s.source.Kind == clientkey.Address); i++ {
		var other payer
		e.setKey(r, s.further[i], &other)
		p.key.Narrow(&other.key)
	}
	if s.rateFor != nil && !p.rateGiven {
		giveRate(p, s.rateFor, r)
	}
}

// giveRate holds p to what rateOf says of client, unless that is the zero Rate.
func giveRate[T any](p *payer, rateOf func(T) Rate, client T) {
	rate := rateOf(client)
	if prepared, err := p.engine.prepare(&rate); prepared != nil || err != nil {
		p.rate, p.rateGiven, p.lookupErr = cmp.Or(prepared, p.rate), true, err
	}
}

// setKey gives p the key that s finds. It reports false for a request that falls back to its address.
func (e *engine) setKey(r Request, s *settings, p *payer) bool {
	var text string
	switch s.source.Kind {
	case clientkey.Address:
		p.key.SetAddress(e.address(r), r.settings.ipv6Bits)
	case clientkey.User:
		id, stray := r.user()
		if stray != nil {
			e.doctor.NoteStrayUser(stray)
		}
		e.doctor.Saw(doctor.UserNeverFound, id != "" || stray != nil)
		text = r.keepable(id)
	case clientkey.Header:
		if text = s.source.ReadHeader(r.Request, r.lazy(), r.isBorrowed(), s.knownKey); text != "" && s.keyRate != nil {
			giveRate(p, s.keyRate, text)
		}
	case clientkey.Custom:
		if s.source.Reading == clientkey.Verbatim {
			text = r.keepable(s.keyFunc(r))
			break
		}
		var result bodyfield.Result
		if text, result = bodyfield.Read(r.Request, s.source.Field); result == bodyfield.Ambiguous {
			p.key.SetAmbiguous(e.address(r), r.settings.ipv6Bits)
			return true
		}
		e.doctor.Saw(doctor.FieldNeverFound, result == bodyfield.Found)
	case clientkey.Everyone:
		p.key.SetShared(clientkey.Everyone)
		return true
	}
	if text != "" {
		s.source.SetKey(&p.key, text)
	}
	return text != ""
}

func (e *engine) address(r Request) netip.Addr {
	proxy := &r.settings.proxy
	addr, doubt := proxy.Resolve(r.Request)
	if doubt != clientip.None {
		e.doctor.NoteDoubt(doubt)
	} else if !proxy.Declared() && e.doctor.LooksFor(doctor.ProxyIgnored) {
		e.doctor.LookForProxy(r.Request, addr, r.lazy())
	}
	return addr
}
