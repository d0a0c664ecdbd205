package quota

import (
	"math"
	"slices"
)

// Apply performs op on s and fills result, which must be zero.
func (s *State) Apply(op *Op, at Time, result *Result) {
	result.At = at.Now
	switch op.Verb {
	case Take, Peek:
		s.take(op, at, result)
		return
	case Settle:
		s.settle(op, at)
	case Renew:
		leases{}.renew(s.counterFor(op.Plan, op.Plan.Holder, at), at, op.Lists.Places, op.Restore)
	case Mirror:
		s.mirror(op, at, result)
	case Ban:
		s.block(op.Span, at)
	case Unban:
		s.Counters = slices.DeleteFunc(s.Counters, func(c Counter) bool { return c.Kind == Block })
	case Reset:
		s.Counters = s.Counters[:0]
	}
	result.Changed = true
}

// TakeAlone is Apply for a Take under one window or bucket, if that counter is all
// that s has, so that there is nothing to join. It starts no block. s has changed if
// the cost fits.
func (s *State) TakeAlone(terms *Terms, cost, now int64) (v Verdict, full int64, alone bool) {
	if len(s.Counters) != 1 || !s.Counters[0].Equal(terms) {
		return v, 0, false
	}
	c, kind, at := &s.Counters[0], kinds[terms.Kind], Time{Now: now}
	v = kind.try(c, nil, at, demand{cost, true})
	v.Left = max(v.Left, 0)
	return v, kind.untilFull(c, nil, at), true
}

func (s *State) take(op *Op, at Time, result *Result) {
	plan, blocked := op.Plan, s.BlockedFor(at)
	// A rule records only a cost that fits it, so the first need not be asked twice.
	record := op.Verb == Take && blocked == 0
	for i := 1; record && i < len(plan.Rules); i++ {
		record = s.try(op, i, at, false, result).Wait == 0
	}

	var forPlace Verdict
	result.Left, result.Rule = math.MaxInt, -1
	stands, backlog := int64(math.MaxInt64), int64(math.MaxInt64)
	for i := range plan.Rules {
		verdict := s.try(op, i, at, record, result)
		record = record && verdict.Wait == 0
		if op.Report {
			result.Usage = append(result.Usage, s.usage(&plan.Rules[i], verdict, at))
		}
		if verdict.Left = max(verdict.Left, 0); i == plan.Holder {
			forPlace = verdict
			continue
		}
		if result.Rule < 0 || verdict.outranks(result.Verdict) {
			result.Verdict, result.Rule = verdict, i
		}
		if verdict.Reset > 0 {
			stands = min(stands, verdict.Reset)
		}
		if plan.Rules[i].Kind == Bucket {
			backlog = min(backlog, verdict.Backlog)
		}
	}
	if result.Backlog = 0; backlog != math.MaxInt64 {
		result.Backlog = backlog
	}

	refused := result.Wait > 0 || blocked > 0
	if plan.Holder >= 0 && (result.Rule < 0 || forPlace.Wait > 0 && !refused) {
		result.Verdict, result.Rule = forPlace, plan.Holder
	} else if result.Rule >= 0 {
		result.Full = s.untilFull(&plan.Rules[result.Rule], at)
	}
	if result.Rule = max(result.Rule, 0); !refused {
		result.Changed = result.Changed || record && len(plan.Rules) > 0
		return
	}

	if blocked == 0 && op.Span > 0 {
		s.block(op.Span, at)
		blocked, result.Changed = op.Span, true
	}
	if blocked > 0 {
		result.Left, result.Wait, result.Blocked = 0, max(result.Wait, blocked), blocked
		stands = min(stands, blocked)
	}
	result.Reset = stands
}

// try asks one rule of op.
func (s *State) try(op *Op, index int, at Time, record bool, result *Result) (v Verdict) {
	rule := &op.Plan.Rules[index]
	kind, c := kinds[rule.Kind], s.find(&rule.Terms)
	switch {
	case c == nil && !record:
		v = kind.try(s.add(&rule.Terms), rule, at, demand{op.Cost, false})
		s.Counters = s.Counters[:len(s.Counters)-1]
		return v
	case c == nil:
		c = s.counterFor(op.Plan, index, at)
	case c.Limit != rule.Limit || c.Burst != rule.Burst:
		// Even a refused client is on its new rate from now on.
		kind.adopt(c, &rule.Terms, at)
		result.Changed = op.Verb == Take
	}
	if v = kind.try(c, rule, at, demand{op.Cost, record}); record && op.Place != 0 && index == op.Plan.Holder && v.Wait == 0 {
		result.Place = kind.(holder).hold(c, op.Place, at)
		v.Left--
	}
	return v
}

func (s *State) untilFull(rule *Rule, at Time) int64 {
	if c := s.find(&rule.Terms); c != nil {
		return max(0, kinds[rule.Kind].untilFull(c, rule, at))
	}
	return 0
}

func (s *State) usage(rule *Rule, v Verdict, at Time) Usage {
	u := Usage{Used: rule.Capacity() - v.Left, Reset: v.Reset, Full: s.untilFull(rule, at)}
	if !rule.Kind.HoldsPlaces() {
		u.Reset = max(v.Reset, v.Wait)
	}
	return u
}

func (s *State) settle(op *Op, at Time) {
	for i := range op.Plan.Rules {
		rule := &op.Plan.Rules[i]
		switch kind, c := kinds[rule.Kind], s.find(&rule.Terms); {
		case i == op.Plan.Holder:
			if c != nil && op.Place != 0 {
				kind.(holder).release(c, op.Place)
			}
		case op.Actual > op.Cost:
			if c = s.counterFor(op.Plan, i, at); c.lasts(at) <= 0 {
				kind.adopt(c, &rule.Terms, at)
			}
			kind.force(c, rule, at, op.Actual-op.Cost, op.Age)
		case op.Actual < op.Cost && c != nil:
			kind.refund(c, rule, at, hit{op.Cost, op.Actual, op.At, op.Backlog, op.Age})
		}
	}
}

func (s *State) mirror(op *Op, at Time, result *Result) {
	for i := range op.Plan.Rules {
		rule := &op.Plan.Rules[i]
		if rule.Kind == Calendar && i < len(op.Lists.Seen) {
			calendar{}.mirror(s.counterFor(op.Plan, i, at), rule, at, op.Lists.Seen[i])
		} else if i == op.Plan.Holder && op.Place != 0 {
			result.Place = kinds[rule.Kind].(holder).hold(s.counterFor(op.Plan, i, at), op.Place, at)
		}
	}
}
