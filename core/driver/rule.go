package driver

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// A Kind is a way of counting. Its number is stored, so it never changes.
type Kind uint8

const (
	// Window admits Limit in any span of length Per.
	Window Kind = 1
	// Bucket holds up to Burst tokens, and gains Limit of them evenly in each Per.
	Bucket Kind = 2
	// Calendar admits Limit in each period of its Schedule. Per is the kind of period.
	Calendar Kind = 4
	// InFlight admits Limit requests at once, whatever their cost. In a store, each
	// holds its place for LeaseSpan unless that is renewed.
	InFlight Kind = 6
	// Total admits Limit once. Its Per is 0.
	Total Kind = 8
)

const (
	// MaxCount is the largest limit, refill or burst of a window or a bucket.
	MaxCount = 1_000_000_000
	// MaxQuota is the largest limit of a quota.
	MaxQuota = 1_000_000_000_000_000
	// MaxCharge is where a quota's count, and any one charge, saturates. The sum
	// of two is still exact in a float64, which is all that Lua has.
	MaxCharge = 4 * MaxQuota
	// MaxPlaces is the largest limit of InFlight.
	MaxPlaces = 10_000
	// MaxSpan is 100 years: the longest block, and the longest a bucket takes to fill.
	MaxSpan = 36525 * int64(24*time.Hour)
	// LeaseSpan is how long a place in a store lasts unless it is renewed.
	LeaseSpan = int64(25 * time.Second)
)

// Terms are what a rule asks for, and what a counter remembers of the rule that
// it was last used under.
type Terms struct {
	Per   int64
	Limit int64
	Burst int64 // a bucket's
	Kind  Kind
	// Ordinal tells apart joined throttles of one Kind and Per. [NewPlan] sets it.
	Ordinal uint8
}

// SharesCounter reports whether both terms spend from the same counter, which
// is how spending carries over when a client's rate changes.
func (t *Terms) SharesCounter(other *Terms) bool {
	return t.Per == other.Per && t.Kind == other.Kind && t.Ordinal == other.Ordinal
}

// Equal is ==, field by field, which is quicker.
func (t *Terms) Equal(other *Terms) bool {
	return t.SharesCounter(other) && t.Limit == other.Limit && t.Burst == other.Burst
}

// IsQuota reports whether the terms are a calendar's or a Total's. Any others are a throttle's.
func (t *Terms) IsQuota() bool { return t.Kind == Calendar || t.Kind == Total }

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
	Schedule      // a calendar's
	Soft     bool // a quota that never refuses

	recent *atomic.Pointer[Period] // in a Plan, saves working out the period for each request
}

// A Plan is up to 8 rules that are charged together or not at all, of which one at most
// is InFlight. It never changes. With no rules it admits all who are not blocked.
type Plan struct {
	Rules []Rule
	// MaxCost is the most that every throttle can admit at once.
	MaxCost int64
	// Sole is the terms of the only rule, if that is a window or a bucket; else nil.
	Sole *Terms
	// Holder is the index of the rule that gives out places, or -1.
	Holder int
	// Longest is the index of the quota with the longest period, and among those the
	// lowest limit, or -1. Quotas of one period share a count, so they need one Schedule.
	Longest int
	// Quotas is the plan of the quotas alone, or nil if there are none.
	Quotas *Plan
	// Throttles is the plan of all the other rules, and Paces of those but the Holder.
	Throttles, Paces *Plan
}

// NewPlan returns the plan of valid rules.
func NewPlan(rules ...Rule) *Plan {
	plan := &Plan{Rules: slices.Clone(rules), MaxCost: math.MaxInt, Holder: -1, Longest: -1}
	for i := range rules {
		rule := &plan.Rules[i]
		if rule.Ordinal = 0; rule.IsQuota() {
			if rule.recent = new(atomic.Pointer[Period]); plan.Longest < 0 || rule.outlasts(&rules[plan.Longest]) {
				plan.Longest = i
			}
			continue
		}
		for _, earlier := range rules[:i] {
			if earlier.Kind == rule.Kind && earlier.Per == rule.Per {
				rule.Ordinal++
			}
		}
		if rule.Kind == InFlight {
			plan.Holder = i
		} else if plan.MaxCost = min(plan.MaxCost, rule.Capacity()); len(rules) == 1 {
			plan.Sole = &rule.Terms
		}
	}
	plan.Throttles = plan.without(func(r Rule) bool { return r.IsQuota() })
	plan.Paces = plan.without(func(r Rule) bool { return r.IsQuota() || r.Kind == InFlight })
	if plan.Longest >= 0 {
		plan.Quotas = plan.without(func(r Rule) bool { return !r.IsQuota() })
	}
	return plan
}

func (r *Rule) outlasts(other *Rule) bool {
	if r.Per == other.Per {
		return r.Limit < other.Limit
	}
	return r.Kind == Total || other.Kind != Total && r.Per > other.Per
}

func (p *Plan) without(drop func(Rule) bool) *Plan {
	if !slices.ContainsFunc(p.Rules, drop) {
		return p
	}
	return NewPlan(slices.DeleteFunc(slices.Clone(p.Rules), drop)...)
}

// Equal reports whether both plans give the same answers.
func (p *Plan) Equal(other *Plan) bool {
	return p == other || slices.EqualFunc(p.Rules, other.Rules, func(a, b Rule) bool {
		return a.Terms == b.Terms && a.Schedule == b.Schedule && a.Soft == b.Soft
	})
}
