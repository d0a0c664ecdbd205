package weir

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/response"
)

// A Gate applies limiters to HTTP requests. It is what adapters are built on;
// applications use an adapter. It is safe for concurrent use.
type Gate struct {
	limiters []*Limiter
	choose   func(Request) []*Gate // in place of those, from NewGateFunc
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
	return &Gate{limiters: slices.Clone(limiters)}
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
	var cs charges
	var quotas []response.Quota
	switch n := len(g.limiters); {
	case n == 1:
		cs, quotas = make(charges, 1), make([]response.Quota, 1)
	case n <= 4:
		cs, quotas = make(charges, n, 4), make([]response.Quota, n, 4)
	default:
		cs, quotas = make(charges, n), make([]response.Quota, n)
	}
	ctx, holds := r.Context(), false
	var deadline time.Time
	for i, l := range g.limiters {
		c := &cs[i]
		c.prepare(l, r, &deadline)
		c.holds, holds = true, holds || c.rate.Plan.Holder >= 0
		// A Costing view is mounted twice on purpose, and a lazy router uses one map for many responses.
		if d := &l.engine.doctor; d.LooksFor(doctor.ChargedTwice) && l.cost == 0 && !c.skipped && !r.isBorrowed() {
			d.SawResponse(h, response.Header{Header: h}.Described())
		}
	}
	if holds {
		return cs.admitOrRelease(ctx, h, r, quotas, refusal)
	}
	return cs.admit(ctx, h, r, quotas, refusal)
}

// admitOrRelease is admit for charges that take places, which only a Pending gives back.
func (cs charges) admitOrRelease(ctx context.Context, h http.Header, r Request, quotas []response.Quota, room *Refusal) (*Pending, *Refusal) {
	returned := false
	defer cs.releaseUnless(ctx, &returned)
	pending, refusal := cs.admit(ctx, h, r, quotas, room)
	returned = true
	return pending, refusal
}

func (cs charges) admit(ctx context.Context, h http.Header, r Request, quotas []response.Quota, refusal *Refusal) (*Pending, *Refusal) {
	admitted := cs.attempt(ctx)
	cs.conclude(ctx, admitted)
	if cs.describe(quotas); !admitted {
		i := cs.refusing()
		refusal.request, refusal.request.settings, refusal.cause, refusal.decision = r, cs[i].settings, cs[i].err, cs[i].decision
		refusal.values = r.responseHeader(h).Refuse(&quotas[i], quotas, refusal.seconds())
		cs.callHeaderFuncs(h, false)
		return nil, refusal
	}
	r.responseHeader(h).Admit(quotas)
	if c := &cs[0]; len(cs) == 1 && c.settings.headerFunc == nil && c.isFinal() {
		return nil, nil
	}
	cs.callHeaderFuncs(h, true)
	return newPending(ctx, cs), nil
}
