package quota

import "math"

// A Verb is what an [Op] does.
type Verb uint8

const (
	// Take charges Cost to every rule of Plan if it fits them all. A refusal
	// starts a block of Span, unless that is 0 or a block is running.
	Take Verb = iota
	// Peek is Take without the charge.
	Peek
	// Refund gives back the Cost that was charged to Plan, as far as it still
	// counts. At and Backlog are from that charge's Result.
	Refund
	// Ban blocks the client for Span, or until the end of a longer block.
	Ban
	// Reset forgets the client.
	Reset
)

// An Op is one use of a client's state. Its Verb says which fields it reads.
type Op struct {
	Verb Verb
	Plan *Plan
	Cost int64 // from 1 to Plan.MaxCost
	Span int64 // up to MaxSpan

	At, Backlog int64
}

// Charge is what op spends if it passes.
func (op *Op) Charge() int64 {
	if op.Verb == Take {
		return op.Cost
	}
	return 0
}

// A Result is the outcome of an Op. For a Take or a Peek it has the Verdict of
// one rule, except that:
//   - Left is never negative, and in a block it is 0 and Wait covers the block;
//   - in a refusal, Reset is how long the answer stands: until any rule has more
//     left or the block ends;
//   - Backlog is the least among the buckets.
type Result struct {
	Verdict
	// Rule is the one with the longest wait, else the least left, else the latest
	// reset; the first of equals.
	Rule int
	// At is the Now of the Op.
	At int64
	// Blocked is how long the client's block goes on, or 0.
	Blocked int64
	// Changed reports that the State must be saved. If it is false the State
	// must be discarded, as the Op may have used it to work in.
	Changed bool
}

// Apply performs op on s and fills result, which must be zero.
func (s *State) Apply(op *Op, at Time, result *Result) {
	result.At = at.Now
	switch op.Verb {
	case Take, Peek:
		s.take(op, at, result)
	case Refund:
		for i := range op.Plan.Rules {
			rule := &op.Plan.Rules[i]
			if c := s.find(&rule.Terms); c != nil {
				kinds[c.Kind].refund(c, rule, at, hit{op.Cost, op.At, op.Backlog})
				result.Changed = true
			}
		}
	case Ban:
		s.block(op.Span, at)
		result.Changed = true
	case Reset:
		s.Counters, result.Changed = s.Counters[:0], true
	}
}

func (s *State) take(op *Op, at Time, result *Result) {
	rules, blocked := op.Plan.Rules, s.BlockedFor(at)
	// A rule records only a cost that fits it, so the first need not be asked twice.
	record := op.Verb == Take && blocked == 0
	for i := 1; record && i < len(rules); i++ {
		record = s.try(op, &rules[i], at, false, result).Wait == 0
	}

	stands, backlog := int64(math.MaxInt64), int64(math.MaxInt64)
	for i := range rules {
		verdict := s.try(op, &rules[i], at, record, result)
		record = record && verdict.Wait == 0
		if i == 0 || verdict.outranks(result.Verdict) {
			result.Verdict, result.Rule = verdict, i
		}
		if verdict.Reset > 0 {
			stands = min(stands, verdict.Reset)
		}
		if rules[i].Burst != 0 {
			backlog = min(backlog, verdict.Backlog)
		}
	}
	if result.Backlog = 0; backlog != math.MaxInt64 {
		result.Backlog = backlog
	}
	if result.Wait == 0 && blocked == 0 {
		result.Changed = record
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
func (s *State) try(op *Op, rule *Rule, at Time, record bool, result *Result) Verdict {
	kind, c := kinds[rule.Kind], s.find(&rule.Terms)
	switch {
	case c == nil && !record:
		return Verdict{Left: rule.Capacity()}
	case c == nil:
		s.makeRoom(op.Plan, at)
		c = s.add(&rule.Terms)
	case c.Limit != rule.Limit || c.Burst != rule.Burst:
		// Even a refused client is on its new rate from now on.
		kind.adopt(c, &rule.Terms, at)
		result.Changed = op.Verb == Take
	}
	verdict := kind.try(c, rule, at, demand{op.Cost, record})
	verdict.Left = max(verdict.Left, 0)
	return verdict
}
