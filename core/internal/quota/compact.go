package quota

import "github.com/weir/weir/core/driver"

// A Compact is the usual client in twelve bytes: a State of one window or bucket
// that has only its Ends and a first Value below 2^32. Its Terms are kept apart.
type Compact struct {
	Ends  int64
	Value uint32
}

// Compact returns c in that form, if it has one.
func (c *Counter) Compact() (Compact, bool) {
	fits := c.Values[0]>>32|c.Values[1]|c.Values[2]|int64(len(c.Log)) == 0
	return Compact{c.Ends, uint32(c.Values[0])}, fits && (c.Kind == driver.Window || c.Kind == driver.Bucket)
}

// Expand makes s the state of a Compact. Its log goes in spare, of LogRoom bytes.
func (s *State) Expand(compact Compact, terms *driver.Terms, spare []byte) {
	s.Counters = s.Counters[:0]
	c := s.add(terms)
	c.Ends, c.Values[0], c.Log = compact.Ends, int64(compact.Value), spare[:0]
}

// Take is [State.TakeAlone] for a Compact and its own terms. If the client would not stay compact, the
// Verdict is void.
func (compact Compact) Take(terms *driver.Terms, cost, now int64, spare []byte) (v driver.Verdict, after Compact, stays bool) {
	var c Counter
	c.Per, c.Limit, c.Burst = terms.Per, terms.Limit, terms.Burst
	c.Ends, c.Values[0], c.Log = compact.Ends, int64(compact.Value), spare[:0]
	// A call through kinds would move c to the heap.
	if terms.Kind == driver.Window {
		v = window{}.try(&c, nil, Time{Now: now}, demand{cost, true})
	} else {
		v = bucket{}.try(&c, nil, Time{Now: now}, demand{cost, true})
	}
	v.Left = max(v.Left, 0)
	return v, Compact{c.Ends, uint32(c.Values[0])}, len(c.Log) == 0
}

// UntilFull is the Full of a Result, after a Take.
func (compact Compact) UntilFull(terms *driver.Terms, now int64) int64 {
	if terms.Kind == driver.Bucket && compact.Value > 0 {
		return compact.Ends + 1 - now
	}
	return compact.Ends - now
}
