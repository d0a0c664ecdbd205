package quota

import "slices"

// maxCounters bounds a client's memory however often its rate changes.
const maxCounters = 16

// Blocked is the share that [State.Weigh] gives a blocked client.
const Blocked = 2

// blockRule marks the counter that holds a block. No other rule has slot 0.
var blockRule = func() *Rule {
	r := new(Rule)
	r.bare.rule = r
	return r
}()

// State is all that one client has spent: a list of counters, one for each
// algorithm and period in use. The zero State has spent nothing.
type State struct {
	first counter
}

func (s *State) head() *counter {
	if s.first.links == nil {
		return nil
	}
	return &s.first
}

func (s *State) find(r *Rule) *counter {
	c := s.head()
	for c != nil && c.rule.slot != r.slot {
		c = c.next
	}
	return c
}

func (s *State) add(r *Rule) *counter {
	c := s.head()
	if c == nil {
		s.first = counter{links: &r.bare}
		return &s.first
	}
	for c.next != nil {
		c = c.next
	}
	c.own().next = &counter{links: &r.bare}
	return c.next
}

// removeIf invalidates pointers to the counters that remain.
func (s *State) removeIf(drop func(*counter) bool) {
	var prev *counter
	for c := s.head(); c != nil; {
		switch {
		case !drop(c):
			prev, c = c, c.next
		case c.next != nil:
			*c = *c.next
		case prev != nil:
			prev.next, c = nil, nil
		default:
			s.first, c = counter{}, nil
		}
	}
}

// makeRoom frees a place for a new counter, if need be by dropping the one
// that expires first among those that no rule in keep uses.
func (s *State) makeRoom(keep []Rule, now int64) {
	s.removeIf(func(c *counter) bool { return c.expiry() <= now })
	var victim *counter
	count := 0
	for c := s.head(); c != nil; c = c.next {
		if c.rule == blockRule {
			continue
		}
		count++
		inUse := slices.ContainsFunc(keep, func(r Rule) bool { return r.slot == c.rule.slot })
		if !inUse && (victim == nil || c.expiry() < victim.expiry()) {
			victim = c
		}
	}
	if count >= maxCounters {
		slot := victim.rule.slot
		s.removeIf(func(c *counter) bool { return c.rule.slot == slot })
	}
}

// Weigh drops the counters that have expired, and reports when the last will
// and the largest share of a rule that is spent: 0 if s is empty, up to 1 for
// a client with nothing left, or Blocked.
//
// A single hit weighs only what it does under the largest rule. Otherwise, under
// "1/min, 10/day", a flood of new keys would outweigh all but the throttled.
func (s *State) Weigh(now int64) (share float64, expiry int64) {
	s.removeIf(func(c *counter) bool { return c.expiry() <= now })
	var largest int64
	for c := s.head(); c != nil; c = c.next {
		expiry = max(expiry, c.expiry())
		if c.rule == blockRule {
			share = Blocked
			continue
		}
		capacity := c.rule.Capacity
		largest = max(largest, capacity)
		if spent := capacity - c.rule.try(c, c.rule, now, 1, false).Left; spent > 1 {
			share = max(share, float64(spent)/float64(capacity))
		}
	}
	if largest > 0 {
		share = max(share, 1/float64(largest))
	}
	return share, expiry
}

// retired marks a State whose owner has let go of it, at no cost in size.
var retired = new(links)

// Retire ends s. From then on only Retired may be called.
func (s *State) Retire() { s.first = counter{links: retired} }

// Retired reports whether Retire was called.
func (s *State) Retired() bool { return s.first.links == retired }
