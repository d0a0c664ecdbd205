package quota

import "math"

// A Query asks whether a cost fits all of its rules.
type Query struct {
	Rules    []Rule
	Cost     int64 // from 1 to the least Capacity
	BlockFor int64 // the block that a refusal starts, unless one is running
	Peek     bool  // charge nothing
}

// A Result answers a Query.
type Result struct {
	Rule    int   // the one with the longest wait, else the least left, else the latest reset
	Left    int64 // under that rule; 0 during a block
	Wait    int64 // until the same query passes; 0 if it did
	Reset   int64 // passed: until Rule has more left. Refused: until any rule has, or the block ends
	Backlog int64 // the least among the buckets charged; see Hit
	At      int64
}

// A Hit is a charge to be refunded.
type Hit struct {
	Rules   []Rule
	Cost    int64
	At      int64
	Backlog int64 // how long the tokens spent before it needed to refill
}

func (res *Result) set(rule int, v verdict, now int64) {
	res.Rule, res.Left, res.Wait, res.Reset, res.Backlog, res.At = rule, v.left, v.wait, v.reset, v.backlog, now
}

// Take answers q, and charges all of its rules or none.
func (s *State) Take(q *Query, now int64, res *Result) {
	// Most clients have one counter, for the one rule, and need one pass.
	if c, r := &s.first, &q.Rules[0]; len(q.Rules) == 1 && c.links != nil && c.rule == r && c.next == nil {
		if v := c.try(r, now, q.Cost, !q.Peek); v.wait == 0 || q.BlockFor == 0 {
			res.set(0, v, now)
			return
		}
	}
	if s.judge(q, now, res); res.Wait == 0 && !q.Peek {
		s.charge(q, now, res)
	}
}

func (s *State) judge(q *Query, now int64, res *Result) {
	var worst verdict
	index, nextChange := 0, int64(math.MaxInt64)
	for i := range q.Rules {
		r := &q.Rules[i]
		v := verdict{left: r.Capacity()}
		if c := s.find(r); c != nil {
			if !q.Peek {
				c.adopt(r, now)
			}
			v = c.try(r, now, q.Cost, false)
		}
		if i == 0 || v.outranks(worst) {
			worst, index = v, i
		}
		if v.reset > 0 {
			nextChange = min(nextChange, v.reset)
		}
	}
	res.set(index, worst, now)

	blocked := s.blockedFor(now)
	if blocked == 0 && worst.wait > 0 && q.BlockFor > 0 {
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
	var worst verdict
	index, backlog := 0, int64(-1)
	for i := range q.Rules {
		r := &q.Rules[i]
		c := s.find(r)
		if c == nil {
			s.makeRoom(q.Rules, now)
			c = s.add(r)
		}
		v := c.try(r, now, q.Cost, true)
		if i == 0 || v.outranks(worst) {
			worst, index = v, i
		}
		if r.isBucket() && (backlog < 0 || v.backlog < backlog) {
			backlog = v.backlog
		}
	}
	worst.backlog = max(backlog, 0)
	res.set(index, worst, now)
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
