package weir

import (
	"errors"
	"slices"
)

// NewGateFunc returns a gate that leaves each request to the gates that choose
// returns for it, and admits it if there are none. Several act as one: each of
// their limiters is charged once, at the highest of its costs. The gate does not
// change or keep the slice, and passes over any nil in it. It panics if choose is nil.
//
// The known gates, which choose may return, serve only [Gate.Limiters].
func NewGateFunc(choose func(Request) []*Gate, known ...*Gate) *Gate {
	if choose == nil {
		panic(errors.New("weir: NewGateFunc: the function is nil"))
	}
	g := &Gate{choose: choose}
	for _, gate := range known {
		g.limiters = append(g.limiters, gate.limiters...)
	}
	return g
}

// chosen returns the gate with the limiters for r, or nil if there are none.
func (g *Gate) chosen(r Request) *Gate {
	if g == nil || g.choose == nil {
		return g
	}
	r.load()
	gates := g.choose(r)
	if len(gates) == 1 {
		return gates[0].chosen(r)
	}
	var limiters []*Limiter
	for _, gate := range gates {
		if gate = gate.chosen(r); gate != nil {
			limiters = joinLimiters(limiters, gate.limiters, r)
		}
	}
	if limiters == nil {
		return nil
	}
	return newGate(limiters)
}

// joinLimiters adds more to joined, and keeps the costlier of two views of one budget.
func joinLimiters(joined, more []*Limiter, r Request) []*Limiter {
	for _, l := range more {
		i := slices.IndexFunc(joined, l.sharesBudget)
		if i < 0 {
			joined = append(joined, l)
		} else if joined[i].cost != l.cost {
			r.settings = l.engine.settings.Load()
			joined[i] = l.Costing(max(joined[i].costOf(r), l.costOf(r)))
		}
	}
	return joined
}
