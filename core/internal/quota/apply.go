package quota

import (
	"math"
	"slices"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/ledger"
)

// Apply performs op on s and fills result, which must be zero. It reports whether s
// must be saved. If not, s must be discarded, as the Op may have used it to work in.
func (s *State) Apply(op *driver.Op, at Time, result *driver.Result) (changed bool) {
	if result.At = at.Now; op.Touches() {
		return s.applyWithLedger(op, at, result)
	}
	return s.throttle(op, nil, at, result)
}

// throttle is the part of an Op that changes throttles. It asks l about any quotas.
func (s *State) throttle(op *driver.Op, l *ledger.Ledger, at Time, result *driver.Result) (changed bool) {
	switch op.Verb {
	case driver.Take, driver.Peek:
		s.changed = false
		s.take(op, l, at, result)
		return s.changed
	case driver.Settle:
		s.settle(op, at)
	case driver.Renew:
		places{}.renew(s.counterFor(op.Plan, op.Plan.Holder, at), op, at, s.Leased)
	case driver.Block:
		s.block(op.Span, at)
	case driver.Unblock:
		s.Counters = slices.DeleteFunc(s.Counters, func(c Counter) bool { return c.Kind == blockKind })
	case driver.Reset, driver.Unthrottle:
		s.Counters = slices.DeleteFunc(s.Counters, func(c Counter) bool { return c.Kind != ledgerKind })
	default:
		return false
	}
	return true
}

// TakeAlone is Apply for a Take under one window or bucket, if that counter is all
// that s has, so that there is nothing to join. It starts no block. s has changed if
// the cost fits.
func (s *State) TakeAlone(terms *driver.Terms, cost, now int64) (v driver.Verdict, full int64, alone bool) {
	if len(s.Counters) != 1 || !s.Counters[0].Equal(terms) {
		return v, 0, false
	}
	c, kind, at := &s.Counters[0], kinds[terms.Kind], Time{Now: now}
	v = kind.try(c, nil, at, demand{cost, true})
	v.Left = max(v.Left, 0)
	return v, kind.untilFull(c, nil, at), true
}

func (s *State) take(op *driver.Op, l *ledger.Ledger, at Time, result *driver.Result) {
	plan, blocked := op.Plan, s.blockedFor(at)
	// A rule records only a cost that fits it, so the first need not be asked twice.
	record := op.Verb == driver.Take && blocked == 0
	for i := 1; record && i < len(plan.Rules); i++ {
		if rule := &plan.Rules[i]; rule.IsQuota() {
			verdict, _, _ := l.Try(rule, op.Cost, at.Wall, false)
			record = verdict.Wait == 0
		} else {
			record = s.try(op, i, at, false).Wait == 0
		}
	}

	var forPlace driver.Verdict
	result.Rule = -1
	stands, backlog := driver.MaxSpan, int64(math.MaxInt64)
	for i := range plan.Rules {
		var verdict driver.Verdict
		var full, granted int64
		rule := &plan.Rules[i]
		if rule.IsQuota() {
			verdict, full, granted = l.Try(rule, op.Cost, at.Wall, record)
		} else {
			verdict = s.try(op, i, at, record)
		}
		record = record && verdict.Wait == 0
		if op.Report {
			result.Usage = append(result.Usage, usage(rule, verdict, full+s.untilFull(rule, at)))
		}
		if verdict.Left = max(verdict.Left, 0); i == plan.Holder {
			forPlace = verdict
			continue
		}
		if result.Rule < 0 || outranks(verdict, result.Verdict) {
			result.Verdict, result.Rule, result.Full, result.Granted = verdict, i, full, granted
		}
		if verdict.Reset > 0 {
			stands = min(stands, verdict.Reset)
		}
		if rule.Kind == driver.Bucket {
			backlog = min(backlog, verdict.Backlog)
		}
	}
	if result.Backlog = 0; backlog != math.MaxInt64 {
		result.Backlog = backlog
	}

	refused := result.Wait > 0 || blocked > 0
	if plan.Holder >= 0 && (result.Rule < 0 || forPlace.Wait > 0 && !refused) {
		result.Verdict, result.Rule, result.Full, result.Granted = forPlace, plan.Holder, 0, 0
	} else if result.Rule >= 0 {
		result.Full += s.untilFull(&plan.Rules[result.Rule], at)
	}
	if result.Rule = max(result.Rule, 0); !refused {
		s.changed = s.changed || record && len(plan.Rules) > 0
		return
	}

	if blocked == 0 && op.Span > 0 {
		s.block(op.Span, at)
		blocked, s.changed = op.Span, true
	}
	if blocked > 0 {
		result.Left, result.Wait, result.Blocked = 0, max(result.Wait, blocked), blocked
		stands = min(stands, blocked)
	}
	result.Reset = stands
}

// try asks one throttle of op.
func (s *State) try(op *driver.Op, index int, at Time, record bool) (v driver.Verdict) {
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
		s.changed = op.Verb == driver.Take
	}
	if v = kind.try(c, rule, at, demand{op.Cost, record}); record && op.Place != 0 && index == op.Plan.Holder && v.Wait == 0 {
		places{}.hold(c, op.Place, at, s.Leased)
		v.Left--
	}
	return v
}

// untilFull is 0 for a quota, which has no counter of its own.
func (s *State) untilFull(rule *driver.Rule, at Time) int64 {
	if c := s.find(&rule.Terms); c != nil {
		return max(0, kinds[rule.Kind].untilFull(c, rule, at))
	}
	return 0
}

func usage(rule *driver.Rule, v driver.Verdict, full int64) driver.Usage {
	u := driver.Usage{Used: rule.Capacity() - v.Left, Reset: v.Reset, Full: full}
	if rule.Kind != driver.InFlight && rule.Kind != driver.Total {
		u.Reset = max(v.Reset, v.Wait)
	}
	return u
}

func (s *State) settle(op *driver.Op, at Time) {
	for i := range op.Plan.Rules {
		rule := &op.Plan.Rules[i]
		switch kind, c := kinds[rule.Kind], s.find(&rule.Terms); {
		case rule.IsQuota():
		case i == op.Plan.Holder:
			if c != nil && op.Place != 0 {
				places{}.release(c, op.Place)
			}
		case op.Actual > op.Cost:
			if c = s.counterFor(op.Plan, i, at); c.lasts(at) <= 0 {
				kind.adopt(c, &rule.Terms, at)
			}
			kind.force(c, rule, at, op.Actual-op.Cost, op.Age)
		case op.Actual < op.Cost && c != nil:
			kind.refund(c, rule, at, hit{op.Cost, op.Actual, op.At, op.Backlog})
		}
	}
}
