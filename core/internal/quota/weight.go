package quota

// A Class sorts clients coarsely by what they would gain from being forgotten.
type Class uint8

const (
	// Idle is a client that has spent nothing.
	Idle Class = iota
	// Passing is a client with a single hit and more to come, as are those of a
	// flood of made-up keys.
	Passing
	// Spending is any other client that is not blocked.
	Spending
	// Blocked is a client in a block.
	Blocked
)

// A Weight is what a client would gain from being forgotten.
type Weight struct {
	Class Class
	// Worth is the time that the slowest of its rates takes to hand out what it
	// has spent, or what is left of its block. So under "2/s, 20/h", a second's
	// worth used up weighs a tenth of an hour's.
	Worth float64
}

// Less reports whether w is the smaller gain.
func (w Weight) Less(other Weight) bool {
	return w.Class < other.Class || w.Class == other.Class && w.Worth < other.Worth
}

// Weigh returns the client's Weight. It uses s to work in.
func (s *State) Weigh(at Time) (w Weight) {
	if blocked := s.blockedFor(at); blocked > 0 {
		return Weight{Blocked, float64(blocked)}
	}
	var mostSpent, mostCapacity int64
	weigh := func(spent, capacity, span int64) {
		if spent > 0 {
			mostSpent, mostCapacity = max(mostSpent, spent), max(mostCapacity, capacity)
			w.Worth = max(w.Worth, float64(spent)/float64(capacity)*float64(span))
		}
	}
	for i := range s.Counters {
		if c := &s.Counters[i]; c.Kind == ledgerKind {
			s.weighLedger(at, weigh)
		} else {
			weigh(kinds[c.Kind].spent(c, at), c.Capacity(), kinds[c.Kind].span(&c.Terms))
		}
	}
	switch {
	case mostSpent == 1 && mostCapacity > 1:
		w.Class = Passing
	case mostSpent > 0:
		w.Class = Spending
	}
	return w
}
