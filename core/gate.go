package weir

import (
	"errors"
	"net/http"
	"slices"
)

// A Gate applies limiters to HTTP requests. It is what adapters are built on;
// applications use an adapter. It is safe for concurrent use.
type Gate struct {
	limiters []*Limiter
	trail    trail
}

// NewGate returns a gate that admits a request only if all the limiters do. It
// panics if there are none, one is nil, or two spend the same budget.
func NewGate(limiters ...*Limiter) *Gate {
	if len(limiters) == 0 || slices.Contains(limiters, nil) {
		panic(errors.New("weir: middleware needs at least one limiter, and none may be nil"))
	}
	for i, l := range limiters {
		if slices.ContainsFunc(limiters[:i], func(other *Limiter) bool { return other.engine == l.engine }) {
			panic(named(l.Name(), errors.New("one middleware has the limiter twice; give it once, with Costing for the whole cost")))
		}
	}
	g := &Gate{limiters: slices.Clone(limiters)}
	g.trail.init(limiters)
	return g
}

// Check charges r and sets the response headers in h. At most one result is
// not nil. With a Refusal, the adapter answers with it and stops. Otherwise it
// runs the handler and, if there is a Pending, settles that afterwards.
func (g *Gate) Check(h http.Header, r Request) (*Pending, *Refusal) {
	return g.check(h, r, new(Refusal)) // inlined, so the Refusal can stay on the adapter's stack
}

func (g *Gate) check(h http.Header, r Request, refusal *Refusal) (*Pending, *Refusal) {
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
	for i, l := range g.limiters {
		charges[i].prepare(l, r)
	}
	if refusing := chargeAll(r.Context(), charges); refusing != nil {
		if len(h) > 0 {
			g.trail.follow(h, charges)
		}
		refusal.begin(h, r, refusing, charges)
		return nil, refusal
	}
	describeAdmission(h, charges, &g.trail)
	return newPending(r.Context(), charges), nil
}
