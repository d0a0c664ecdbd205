package weir

import (
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/breaker"
)

// A Gate applies limiters to HTTP requests. It is what adapters are built on;
// applications use an adapter. It is safe for concurrent use.
type Gate struct {
	limiters []*Limiter
}

// NewGate returns a gate that admits a request only if all the limiters do. It
// panics if there are none or one is nil.
func NewGate(limiters ...*Limiter) *Gate {
	if len(limiters) == 0 || slices.Contains(limiters, nil) {
		panic(errors.New("weir: middleware needs at least one limiter, and none may be nil"))
	}
	return &Gate{slices.Clone(limiters)}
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
	var refusing *charge
	for i, l := range g.limiters {
		// After a refusal, the rest are asked only for their waits.
		c := &charges[i]
		c.make(l, r, refusing != nil, charges[:i])
		if !c.decision.Allowed && (refusing == nil || c.wait() > refusing.wait()) {
			refusing = c
		}
	}
	if refusing != nil {
		for i := range charges {
			charges[i].refund(r.Context(), charges)
		}
		refusal.begin(h, r, refusing)
		return nil, refusal
	}

	var pending *Pending
	for i := range charges {
		c := &charges[i]
		if c.decision.plan != nil && !c.settings.shadow {
			c.setHeadersIfTighter(h)
		}
		if c.settings.counts != nil && c.decision.charged > 0 {
			if pending == nil {
				pending = &Pending{ctx: r.Context()}
			}
			pending.charges = append(pending.charges, *c)
		}
	}
	return pending, nil
}

// A charge is one limiter's decision on one request.
type charge struct {
	client   client
	settings *settings
	decision Decision
	err      error
	storeErr error
}

// make decides r under l, after the earlier charges of the same request.
func (c *charge) make(l *Limiter, r Request, peek bool, earlier []charge) {
	s := l.budget.settings.Load()
	c.settings, r.settings = s, s
	if l.budget.identify(r, &c.client); c.client.skipped {
		c.decision.Allowed = true
		return
	}
	cost := l.costOf(r)
	if p := s.shortcut(c.client.plan, cost); p != nil && !peek {
		if v, at, done := l.budget.table.TakeKnown(c.client.key.hash(), &p.rules[0], int64(cost)); done {
			c.decision.fill(p, 0, v, at, int64(cost))
			return
		}
	}
	var try attempt
	try.Cost, try.BlockFor, try.Peek = int64(cost), s.blockOnRefusal(), peek
	try.storeErr = c.storeFailure(earlier)
	c.err = c.client.decide(r.Context(), s, &try, &c.decision)
	c.storeErr = try.storeErr
}

// storeFailure returns how c's store has already failed this request, which
// should wait for it once however many limiters use it.
func (c *charge) storeFailure(others []charge) error {
	for i := range others {
		o := &others[i]
		if o.storeErr != nil && !errors.Is(o.storeErr, breaker.ErrOpen) && sameStore(o.settings.store, c.settings.store) {
			return o.storeErr
		}
	}
	return nil
}

// wait ranks refusals. A 503 has no wait, so any 429 outranks it.
func (c *charge) wait() time.Duration {
	if c.err != nil && errors.Is(c.err, ErrCostTooHigh) {
		return math.MaxInt64
	}
	return c.decision.RetryAfter
}
