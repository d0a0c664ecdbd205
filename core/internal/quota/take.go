package quota

import "math"

// A Query asks whether a cost fits all of its rules.
type Query struct {
	Rules    []Rule
	Cost     int64 // from 1 to the least Capacity
	BlockFor int64 // the block that a refusal starts, unless one is running
	Peek     bool  // charge nothing
}

// Charge is what q spends if it passes.
func (q *Query) Charge() int64 {
	if q.Peek {
		return 0
	}
	return q.Cost
}

// A Result answers a Query with the Verdict of one rule, except that:
//   - in a block, Left is 0 and Wait covers the block;
//   - in a refusal, Reset is the time until any rule has more left or the block ends;
//   - Backlog is the least among the buckets charged.
type Result struct {
	Verdict
	Rule int // the one with the longest wait, else the least left, else the latest reset
	At   int64
}

// A Hit is a charge to be refunded.
type Hit struct {
	Rules   []Rule
	Cost    int64
	At      int64
	Backlog int64 // how long the tokens spent before it needed to refill
}

// Take answers q, and charges all of its rules or none.
func (s *State) Take(q *Query, now int64, res *Result) {
	if s.judge(q, now, res); res.Wait == 0 && !q.Peek {
		s.charge(q, now, res)
	}
}

// HasOnly reports whether s is one counter, last used with r, and no block.
func (s *State) HasOnly(r *Rule) bool {
	return s.first.links == &r.bare || s.first.links != nil && s.first.rule == r && s.first.next == nil
}

// TakeOnly is Take in one pass, for a query of r alone where HasOnly(r).
func (s *State) TakeOnly(r *Rule, now, cost int64) Verdict {
	return r.try(&s.first, r, now, cost, true)
}

func (s *State) judge(q *Query, now int64, res *Result) {
	var worst Verdict
	index, nextChange := 0, int64(math.MaxInt64)
	for i := range q.Rules {
		r := &q.Rules[i]
		v := Verdict{Left: r.Capacity}
		if c := s.find(r); c != nil {
			if !q.Peek {
				c.adopt(r, now)
			}
			v = r.try(c, r, now, q.Cost, false)
		}
		if i == 0 || v.outranks(worst) {
			worst, index = v, i
		}
		if v.Reset > 0 {
			nextChange = min(nextChange, v.Reset)
		}
	}
	res.Verdict, res.Rule, res.At = worst, index, now

	blocked := s.blockedFor(now)
	if blocked == 0 && worst.Wait > 0 && q.BlockFor > 0 {
		blocked = q.BlockFor
		s.Block(now, blocked)
	}
	if blocked > 0 {
		res.Left, res.Wait = 0, max(res.Wait, blocked)
		nextChange = min(nextChange, blocked)
	}
	if res.Wait > 0 {
		res.Reset = nextChange
	}
}

func (s *State) charge(q *Query, now int64, res *Result) {
	var worst Verdict
	index, backlog := 0, int64(-1)
	for i := range q.Rules {
		r := &q.Rules[i]
		c := s.find(r)
		if c == nil {
			s.makeRoom(q.Rules, now)
			c = s.add(r)
		}
		v := r.try(c, r, now, q.Cost, true)
		if i == 0 || v.outranks(worst) {
			worst, index = v, i
		}
		if r.isBucket() && (backlog < 0 || v.Backlog < backlog) {
			backlog = v.Backlog
		}
	}
	worst.Backlog = max(backlog, 0)
	res.Verdict, res.Rule, res.At = worst, index, now
}

// Refund gives back as much of h as still counts against the client.
func (s *State) Refund(h Hit, now int64) {
	for i := range h.Rules {
		r := &h.Rules[i]
		switch c := s.find(r); {
		case c == nil:
		case r.isBucket():
			c.refundBucket(now, h)
		default:
			c.refundWindow(r, now, h)
		}
	}
}

// Block refuses the client for span, or until the end of a longer block.
func (s *State) Block(now, span int64) {
	c := s.find(blockRule)
	if c == nil {
		c = s.add(blockRule)
	}
	c.at = max(c.at, now+span)
}

func (s *State) blockedFor(now int64) int64 {
	if c := s.find(blockRule); c != nil {
		return max(0, c.at-now)
	}
	return 0
}
