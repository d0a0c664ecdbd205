package weir

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/response"
)

// A Gate applies limiters to HTTP requests. It is what adapters are built on;
// applications use an adapter. It is safe for concurrent use.
type Gate struct {
	limiters []*Limiter
	early    int                   // how many of them, from the first, do not wait for the body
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
	return newGate(slices.Clone(limiters))
}

// Limiters returns those that g is known to apply, some perhaps more than once.
func (g *Gate) Limiters() []*Limiter { return slices.Clone(g.limiters) }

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
	ctx, plain := r.Context(), g.early == len(cs)
	var deadline time.Time
	for i, l := range g.limiters[:g.early] {
		c := &cs[i]
		c.prepare(l, h, r, &deadline)
		plain = plain && c.rate.Plan.Holder < 0 && c.settings.counts == nil && c.settings.queue == nil && c.key.Kind() != clientkey.Ambiguous
	}
	if !plain {
		return cs.admitInSteps(ctx, g.limiters[g.early:], h, r, quotas, refusal)
	}
	return cs.answer(ctx, cs.attempt(ctx), h, r, quotas, refusal)
}

func (cs charges) answer(ctx context.Context, admitted bool, h http.Header, r Request, quotas []response.Quota, refusal *Refusal) (*Pending, *Refusal) {
	cs.conclude(ctx, admitted)
	if cs.describe(quotas); !admitted {
		i := cs.refusing()
		refusal.request, refusal.request.settings, refusal.cause, refusal.decision = r, cs[i].settings, cs[i].err, cs[i].decision
		r.responseHeader(h).Refuse(&quotas[i], quotas, refusal.seconds())
		if refusal.decision.cause == byStranger && cs[i].settings.source.TakesBearer() {
			h.Set("Www-Authenticate", "Bearer")
		}
		cs.callHeaderFuncs(h, false)
		pendingOf(ctx).noteRefusal(h, r.URL)
		return nil, refusal
	}
	r.responseHeader(h).Admit(quotas)
	if c := &cs[0]; len(cs) == 1 && c.settings.headerFunc == nil && c.isFinal() {
		return nil, nil
	}
	cs.callHeaderFuncs(h, true)
	return newPending(ctx, h, r.URL, cs), nil
}
