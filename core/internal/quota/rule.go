// Package quota is the arithmetic of rate limiting, with no lock and no clock.
//
// A [State] is all that one client has spent. [State.Apply] takes it, an [Op]
// and a [Time], and from those alone gives a [Result] and the next state. Every
// back end is a way to keep states and to apply an Op to one atomically.
//
// Each [Kind] of counter has a file of its own, which holds its whole rule and
// registers it. The Redis script has a file of the same name for each.
//
// Times and spans are nanoseconds.
package quota

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	// MaxCount is the largest limit, refill or burst of a window or a bucket.
	MaxCount = 1_000_000_000
	// MaxSpan is 100 years: the longest block, and the longest a bucket takes to fill.
	MaxSpan = 36525 * int64(24*time.Hour)
	// MaxTime is in the year 2144, which leaves room in an int64 for any wait.
	MaxTime = 5_500_000_000_000_000_000
)

// A Time is one instant on two clocks.
type Time struct {
	// Now never steps back for one State. It is from 0 to MaxTime.
	Now int64
	// Wall is Unix time, which may step either way. Only calendars read it.
	Wall int64
}

// Terms are what a rule asks for, and what a counter remembers of the rule that
// it was last used under.
type Terms struct {
	Per   int64 // the length of a window or of a refill; a calendar's Period
	Limit int64
	Burst int64 // a bucket's
	Kind  Kind
	// Ordinal tells apart joined rules of one Kind and Per. [NewPlan] sets it.
	Ordinal uint8
}

// sharesCounter reports whether both terms spend from the same counter, which
// is how spending carries over when a client's rate changes.
func (t *Terms) sharesCounter(other *Terms) bool {
	return t.Per == other.Per && t.Kind == other.Kind && t.Ordinal == other.Ordinal
}

// Equal is ==, field by field, which is quicker.
func (t *Terms) Equal(other *Terms) bool {
	return t.sharesCounter(other) && t.Limit == other.Limit && t.Burst == other.Burst
}

// Capacity is the most that the terms admit at one instant.
func (t *Terms) Capacity() int64 {
	if t.Burst != 0 {
		return t.Burst
	}
	return t.Limit
}

// A Rule is one of the rates that are joined in a [Plan].
type Rule struct {
	Terms
	Schedule Schedule // a calendar's

	recent *recentPeriod // likewise
}

// Span is how long r takes to give back its whole capacity.
func (r *Rule) Span() int64 { return kinds[r.Kind].span(&r.Terms) }

// A Plan is rules that are charged together or not at all. It never changes. With
// no rules it admits all who are not blocked.
type Plan struct {
	Rules []Rule
	// MaxCost is the most that every rule can admit at once.
	MaxCost int64
	// Sole is the terms of the only rule, if that is a window or a bucket; else nil.
	Sole *Terms
	// Holder is the index of the rule that gives out places, or -1.
	Holder int
	// Calendars is the plan of the calendars alone, or nil if there are none.
	Calendars *Plan
	// Costs is the plan of all but the Holder.
	Costs *Plan
}

// NewPlan returns the plan of valid rules, and keeps the slice.
func NewPlan(rules []Rule) *Plan {
	plan := &Plan{Rules: rules, MaxCost: math.MaxInt, Holder: -1}
	for i := range rules {
		rule := &rules[i]
		rule.Ordinal = 0
		for _, earlier := range rules[:i] {
			if earlier.Kind == rule.Kind && earlier.Per == rule.Per {
				rule.Ordinal++
			}
		}
		if rule.Kind.HoldsPlaces() {
			plan.Holder = i
			continue
		}
		if plan.MaxCost = min(plan.MaxCost, rule.Capacity()); rule.Kind == Calendar {
			rule.recent = new(recentPeriod)
		}
	}
	if len(rules) == 1 && (rules[0].Kind == Window || rules[0].Kind == Bucket) {
		plan.Sole = &rules[0].Terms
	}
	plan.Costs = plan.only(func(k Kind) bool { return !k.HoldsPlaces() })
	if slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Kind == Calendar }) {
		plan.Calendars = plan.only(func(k Kind) bool { return k == Calendar })
	}
	return plan
}

func (p *Plan) only(keep func(Kind) bool) *Plan {
	drop := func(rule Rule) bool { return !keep(rule.Kind) }
	if !slices.ContainsFunc(p.Rules, drop) {
		return p
	}
	return NewPlan(slices.DeleteFunc(slices.Clone(p.Rules), drop))
}

// Equal reports whether both plans give the same answers.
func (p *Plan) Equal(other *Plan) bool {
	return p == other || slices.EqualFunc(p.Rules, other.Rules, func(a, b Rule) bool { return a.Terms == b.Terms && a.Schedule == b.Schedule })
}

// mulDiv divides a*b+c, which may need 128 bits, by d. None may be negative,
// and the quotient must fit.
func mulDiv(a, b, c, d int64) (quotient, remainder int64) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, carry := bits.Add64(low, uint64(c), 0)
	q, r := bits.Div64(high+carry, low, uint64(d))
	return int64(q), int64(r)
}
