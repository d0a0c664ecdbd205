package line

// A party is those in one line who go in order of arrival, and take turns with other
// parties. The program's own waiters are one, and so are the requests of each client.
type party struct {
	last  *seat // nil if count is 0
	count int
	walk  uint64 // the latest of its line's that met it
}

// insert puts s behind its own party and the first of the line, and ahead of
// whoever would otherwise have a second turn before it.
func (l *line) insert(s *seat) {
	p, next := l.partyOf(s), l.seats.Front()
	if p.last != nil {
		next, p.last.after = p.last.element.Next(), s
	}
	s.party, s.before, p.last, p.count = p, p.last, s, p.count+1
	for l.walks++; next != nil; next = next.Next() {
		other := next.Value.(*seat).party
		if other.walk == l.walks {
			s.element = l.seats.InsertBefore(s, next)
			return
		}
		other.walk = l.walks
	}
	s.element = l.seats.PushBack(s)
}

func (l *line) partyOf(s *seat) *party {
	if s.queue == nil {
		return &l.own
	}
	if l.requests++; l.parties == nil {
		l.parties = map[uint64]*party{}
	}
	if l.parties[s.client] == nil {
		l.parties[s.client] = new(party)
	}
	return l.parties[s.client]
}

func (l *line) unseat(s *seat) {
	l.seats.Remove(s.element)
	if s.before != nil {
		s.before.after = s.after
	}
	if s.after != nil {
		s.after.before = s.before
	} else {
		s.party.last = s.before
	}
	s.element, s.before, s.after = nil, nil, nil
	if s.party.count--; s.queue != nil {
		queued.Add(-1)
		if l.requests--; s.party.count == 0 {
			delete(l.parties, s.client)
		}
	}
}
