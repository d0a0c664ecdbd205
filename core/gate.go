package weir

import (
	"errors"
	"net/http"
	"slices"
	"time"
)

// A Gate applies limiters to HTTP requests. It is what adapters are built on;
// applications use an adapter. It is safe for concurrent use.
type Gate struct {
	limiters []*Limiter
	trail    trail
	choose   func(Request) []*Gate // in place of the other two, from NewGateFunc
}

// NewGate returns a gate that admits a request only if all the limiters do. It
// panics if there are none, one is nil, or two spend the same budget.
func NewGate(limiters ...*Limiter) *Gate {
	if len(limiters) == 0 || slices.Contains(limiters, nil) {
		panic(errors.New("weir: middleware needs at least one limiter, and none may be nil"))
	}
	for i, l := range limiters {
		if slices.ContainsFunc(limiters[:i], l.sharesBudget) {
			panic(named(l.Name(), errors.New("one middleware has the limiter twice; give it once, with Costing for the whole cost")))
		}
	}
	return newGate(slices.Clone(limiters))
}

func newGate(limiters []*Limiter) *Gate {
	g := &Gate{limiters: limiters}
	g.trail.init(limiters)
	return g
}

func (l *Limiter) sharesBudget(other *Limiter) bool { return l.engine == other.engine }

// Check charges r and sets the response headers in h. At most one result is
// not nil. With a Refusal, the adapter answers with it and stops. Otherwise it
// runs the handler and, if there is a Pending, gives the handler its Context and
// settles it afterwards.
func (g *Gate) Check(h http.Header, r Request) (*Pending, *Refusal) {
	return g.check(h, r, new(Refusal)) // inlined, so the Refusal can stay on the adapter's stack
}

func (g *Gate) check(h http.Header, r Request, refusal *Refusal) (*Pending, *Refusal) {
	if g.choose != nil {
		if g = g.chosen(r); g == nil {
			return nil, nil
		}
	}
	// Constant sizes keep the charges on the stack, and clear no more of it than is used.
	var charges []charge
	switch n := len(g.limiters); {
	case n == 1:
		charges = make([]charge, 1)
	case n <= 4:
		charges = make([]charge, n, 4)
	default:
		charges = make([]charge, n)
	}
	var deadline time.Time
	holds := false
	for i, l := range g.limiters {
		c := &charges[i]
		c.prepare(l, r, &deadline)
		holds = c.wantPlace(&c.call) || holds
	}
	if holds {
		return g.admitOrRelease(h, r, charges, refusal)
	}
	return g.admit(h, r, charges, refusal)
}

// admitOrRelease is admit for charges that take places. If a callback panics there
// is no Pending to give them back.
func (g *Gate) admitOrRelease(h http.Header, r Request, charges []charge, refusal *Refusal) (pending *Pending, _ *Refusal) {
	defer func() {
		if pending == nil {
			releaseAll(r.Context(), charges)
		}
	}()
	return g.admit(h, r, charges, refusal)
}

func (g *Gate) admit(h http.Header, r Request, charges []charge, refusal *Refusal) (*Pending, *Refusal) {
	ctx := r.Context()
	if refusing := chargeAll(ctx, charges); refusing != nil {
		if len(h) > 0 {
			g.trail.follow(h, charges)
		}
		refusal.begin(h, r, refusing, charges)
		callHeaderFuncs(h, charges, true)
		return nil, refusal
	}
	describeAdmission(responseHeader{h, r.lazy()}, charges, &g.trail)
	if c := &charges[0]; len(charges) == 1 && c.settings.headerFunc == nil && c.isFinal() {
		return nil, nil
	}
	callHeaderFuncs(h, charges, false)
	return newPending(ctx, charges), nil
}
