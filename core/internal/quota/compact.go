package quota

// A Compact is the usual client in twelve bytes: a State of one window or bucket
// that has only its Ends and a first Value below 2^32. Its Terms are kept apart.
type Compact struct {
	Ends  int64
	Value uint32
}

// Compact returns c in that form, if it has one.
func (c *Counter) Compact() (Compact, bool) {
	fits := c.Values[0]>>32|c.Values[1]|c.Values[2]|int64(len(c.Log)) == 0
	return Compact{c.Ends, uint32(c.Values[0])}, fits && (c.Kind == Window || c.Kind == Bucket)
}

// Expand makes s the state of a Compact. Its log goes in spare, of LogRoom bytes.
func (s *State) Expand(compact Compact, terms *Terms, spare []byte) {
	s.Counters = s.Counters[:0]
	c := s.add(terms)
	c.Ends, c.Values[0], c.Log = compact.Ends, int64(compact.Value), spare[:0]
}

// Take is [State.Apply], by the same rules, for the case with nothing to join: op
// takes under the client's own terms and starts no block, and the client stays
// compact. In any other it reports false, and has done nothing.
func (compact Compact) Take(terms *Terms, op *Op, now int64, spare []byte, result *Result) (after Compact, done bool) {
	if op.Verb != Take || len(op.Plan.Rules) != 1 || !terms.equal(&op.Plan.Rules[0].Terms) {
		return compact, false
	}
	var c Counter
	c.Per, c.Limit, c.Burst, c.Kind = terms.Per, terms.Limit, terms.Burst, terms.Kind
	c.Ends, c.Values[0], c.Log = compact.Ends, int64(compact.Value), spare[:0]
	// A call through kinds would move c to the heap.
	var v Verdict
	var full int64
	if c.Kind == Window {
		v = window{}.try(&c, nil, Time{Now: now}, demand{op.Cost, true})
		full = window{}.lasts(&c, Time{Now: now})
	} else {
		v = bucket{}.try(&c, nil, Time{Now: now}, demand{op.Cost, true})
		full = bucket{}.lasts(&c, Time{Now: now})
	}
	if after, done = c.Compact(); !done || v.Wait > 0 && op.Span > 0 {
		return compact, false
	}
	result.Left, result.Wait, result.Reset, result.Backlog = max(v.Left, 0), v.Wait, v.Reset, v.Backlog
	result.Full, result.At, result.Changed = full, now, v.Wait == 0
	return after, true
}
