package weir

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/weir/weir/core/internal/bodyfield"
	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/clientkey"
)

// A Limiter is one budget for each client: mounted on two routes, they share
// it. It is safe for concurrent use and needs no Close. The zero Limiter is
// not usable; call [New].
type Limiter struct {
	engine *engine
	byID   *[clientkey.Custom + 1]actorBase // for each kind of key that is text
	cost   int                              // from Costing, else 0
}

// New returns a limiter that holds each client to rate. Its error names the
// rate or option that is wrong.
func New(rate Rate, opts ...Option) (*Limiter, error) {
	s, err := newSettings(rate, nil, opts)
	if err == nil && s.store != nil && s.name == "" {
		err = errors.New("WithStore needs WithName: limiters of one name share a budget")
	}
	if err == nil {
		err = s.canKeepOwn()
	}
	if err != nil {
		return nil, named(s.name, err)
	}
	l := newLimiter(s, nil)
	l.engine.examine()
	return l, nil
}

// MustNew is like [New] but panics on an error.
func MustNew(rate Rate, opts ...Option) *Limiter {
	return must(New(rate, opts...))
}

func must(l *Limiter, err error) *Limiter {
	if err != nil {
		panic(err)
	}
	return l
}

func newLimiter(s *settings, defaults []Option) *Limiter {
	l := &Limiter{engine: newEngine(s, defaults), byID: new([clientkey.Custom + 1]actorBase)}
	for kind := range l.byID {
		l.byID[kind] = actorBase{engine: l.engine, kind: clientkey.Kind(kind)}
	}
	return l
}

// Reconfigure swaps the rate and all options at once, over the registry's
// defaults, and keeps the counters. The name, store and clock stay if they are
// left out; changing one is an error. After an error nothing has changed.
func (l *Limiter) Reconfigure(rate Rate, opts ...Option) error {
	if err := l.engine.reconfigure(rate, opts); err != nil {
		return named(l.engine.name, err)
	}
	return nil
}

// Costing returns a view of l that charges each request n, in place of any
// [WithCost], to the same budget. Mount it on an expensive route instead of l:
// unless l has a quota, a meter, places or [WithOnCharge], the route would pay both. It
// panics if n is below 1.
func (l *Limiter) Costing(n int) *Limiter {
	if n < 1 {
		panic(named(l.engine.name, fmt.Errorf("Costing(%d): the cost must be at least 1", n)))
	}
	return &Limiter{engine: l.engine, byID: l.byID, cost: n}
}

// Actor returns the client behind r, with its rate. If r is skipped or exempt,
// the Actor's Take, Peek and Wait always pass.
func (l *Limiter) Actor(r Request) Actor {
	var p payer
	r.settings = l.engine.settings.Load()
	identify := func(request *http.Request) (found bool) {
		p, r.Request = payer{}, request
		if l.engine.identify(r, &p); p.skipped {
			l.engine.keyAndRate(r, &p) // for Reset and Block
		}
		return p.key.Kind() == r.settings.source.Kind
	}
	var doubt string
	if s := r.settings; s.source.Kind == clientkey.Custom && s.source.Reading == clientkey.Verbatim && r.Body != nil && r.ContentLength != 0 {
		if bodyfield.FindsGone(r.Request, identify) {
			doubt = "the key function reads a request body that was already consumed; use ByField, take the Actor before reading the body, or use Key"
		}
	} else {
		identify(r.Request)
	}
	a := Actor{base: &actorBase{engine: l.engine, key: &p.key, skipped: p.skipped, doubt: doubt, rateErr: p.lookupErr}}
	if p.rateGiven && p.lookupErr == nil {
		a.rate = p.rate
	}
	return a
}

// Key returns the client for which the function given to [By] returns key, or
// whose [ByField] value it is. It also serves jobs, queues and anything else
// that has no request.
func (l *Limiter) Key(key string) Actor {
	return Actor{base: &l.byID[clientkey.Custom], text: key}
}

// User returns the client that [ByUser] knows by id.
func (l *Limiter) User(id string) Actor {
	return Actor{base: &l.byID[clientkey.User], text: id}
}

// Header returns the client that sends value, in any spelling, in the header given
// to [ByHeader], or whose [ByBearer] token it is.
func (l *Limiter) Header(value string) Actor {
	return Actor{base: &l.byID[clientkey.Header], text: value}
}

// IP returns the client at addr, or for IPv6 the network around it.
func (l *Limiter) IP(addr netip.Addr) Actor {
	base := &actorBase{engine: l.engine, key: new(clientkey.Key)}
	base.key.SetAddress(clientip.Client(addr), l.engine.settings.Load().ipv6Bits)
	return Actor{base: base}
}

// Client is User, Header, Key or IP, whichever l keys on. It takes what [Charge.Client]
// gives, but for a header key the key itself.
func (l *Limiter) Client(id string) Actor {
	s := l.engine.settings.Load()
	switch kind := s.source.KindOfID(id, s.knownKey); kind {
	case clientkey.Address:
		address, _, _ := strings.Cut(id, "/")
		addr, err := netip.ParseAddr(address)
		a := l.IP(addr)
		if err != nil {
			a.base.doubt = "its id is not an address"
		}
		return a
	default:
		return Actor{base: &l.byID[kind], text: id}
	}
}

// ClientIP returns the address of the client behind r under l's proxy
// settings, or the zero Addr if it has none.
func (l *Limiter) ClientIP(r Request) netip.Addr {
	r.settings = l.engine.settings.Load()
	return r.ClientIP()
}

// Clear forgets every client and its grants, on a shared store for all replicas. That may
// take a scan of the store, so ctx bounds it and the store timeout does not.
func (l *Limiter) Clear(ctx context.Context) error {
	s := l.engine.settings.Load()
	err := l.engine.backend.Clear(ctx, s.rate.Plan.Quotas != nil || s.rateFor != nil || s.lookup != nil || l.engine.doctor.HasCalendar())
	if s.store == nil {
		l.engine.clears.Add(1)
	}
	l.engine.lines.WakeAll()
	return unavailable(err)
}

// Flush waits until the shared store has all that this process kept for it during
// an outage. Call it before shutting down. After nil, each quota holds exactly what
// this process has served. An error matches [ErrUnavailable], and the log then has the
// client and the amount of each change to a quota that may be missing.
func (l *Limiter) Flush(ctx context.Context) error {
	return unavailable(l.engine.backend.Flush(ctx))
}
