package quota

import (
	"slices"

	"github.com/weir/weir/core/driver"
)

// maxCounters bounds the counters of rates in a State, and so a client's
// memory, however often its rate changes. A block, places and the ledger come on top.
const maxCounters = 16

// A State is all that one client has spent. The zero State has spent nothing.
//
// No two counters share their Kind, Per and Ordinal. They stand in the order in
// which they were made, and one that holds nothing may linger until [State.Prune].
type State struct {
	Counters []Counter
	// Leased says that places end unless they are renewed, as they must in a store.
	Leased bool

	changed bool // by the Take or Peek in hand
}

// find returns the counter that terms spend from, or nil. Like all pointers to
// counters, it is valid until one is added or dropped.
func (s *State) find(terms *driver.Terms) *Counter {
	for i := range s.Counters {
		if c := &s.Counters[i]; c.SharesCounter(terms) {
			return c
		}
	}
	return nil
}

func (s *State) add(terms *driver.Terms) *Counter {
	s.Counters = append(s.Counters, Counter{})
	c := &s.Counters[len(s.Counters)-1]
	c.Terms = *terms
	return c
}

// counterFor returns the counter of one of plan's rules, which it makes if need be.
func (s *State) counterFor(plan *driver.Plan, index int, at Time) *Counter {
	terms := &plan.Rules[index].Terms
	if c := s.find(terms); c != nil {
		return c
	}
	if index != plan.Holder {
		s.makeRoom(plan, at)
	}
	return s.add(terms)
}

// makeRoom frees a place for a new counter, if need be by dropping the one that
// ends first among those that plan does not use.
func (s *State) makeRoom(plan *driver.Plan, at Time) {
	if len(s.Counters) == 0 {
		return
	}
	s.Prune(at)
	rates, victim := 0, -1
	for i := range s.Counters {
		c := &s.Counters[i]
		if c.Kind == blockKind || c.Kind == driver.InFlight || c.Kind == ledgerKind {
			continue
		}
		rates++
		inUse := slices.ContainsFunc(plan.Rules, func(rule driver.Rule) bool { return c.SharesCounter(&rule.Terms) })
		if !inUse && (victim < 0 || c.lasts(at) < s.Counters[victim].lasts(at)) {
			victim = i
		}
	}
	if rates >= maxCounters {
		s.Counters = slices.Delete(s.Counters, victim, victim+1)
	}
}

func (c *Counter) lasts(at Time) int64 { return kinds[c.Kind].lasts(c, at) }

// A Summary is what a table needs to know of a State.
type Summary struct {
	// Keep is how long the last of its counters must be kept, and Blocked how long its block goes on.
	Keep, Blocked int64
	// Holds says that it has places in memory, and Known a ledger of a client that nobody can make up.
	Holds, Known bool
}

// Prune drops the counters that hold nothing, and sums up the others.
func (s *State) Prune(at Time) (sum Summary) {
	for i := len(s.Counters) - 1; i >= 0; i-- {
		c := &s.Counters[i]
		lasts := c.lasts(at)
		switch sum.Keep = max(sum.Keep, lasts); {
		case lasts <= 0:
			s.Counters = slices.Delete(s.Counters, i, i+1)
		case c.Kind == blockKind:
			sum.Blocked = lasts
		case c.Kind == driver.InFlight:
			sum.Holds = c.Values[placesHeld] > 0
		case c.Kind == ledgerKind:
			sum.Known = c.Values[isKnown] == 1
		}
	}
	return sum
}
