package line

import (
	"container/list"
	"context"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// A seat is one waiter's position in one line.
type seat struct {
	queue  *Queue // nil unless it is a request's
	client uint64 // a request's
	party  *party
	// Its neighbours in the party, or nil.
	before, after *seat

	line     *line
	element  *list.Element // nil once it has left
	cohort   *cohort
	demands  []Demand
	deadline time.Time     // zero for none
	called   chan struct{} // holds a token when it is to ask, or is late
	early    bool          // it has been called out of turn
	late     *Setback      // why it was put out of the line
}

func (s *seat) isFirst() bool { return s.element != nil && s.element.Prev() == nil }

func (s *seat) call() {
	select {
	case s.called <- struct{}{}:
	default:
	}
}

func (s *seat) addTo(loads []quota.Load) {
	for i, d := range s.demands {
		if d.Rate != nil {
			loads[i].Add(d.Cost)
		}
	}
}

// sleep returns when s is called, ctx is done or any pause above 0 has passed. It
// returns ctx's error, and a refusal if s has been put out of the line or its wait is over.
func (s *seat) sleep(ctx context.Context, pause time.Duration) (*Setback, error) {
	var passed, expired <-chan time.Time
	if s.queue != nil {
		expired = time.After(time.Until(s.deadline))
	}
	if pause > 0 {
		passed = time.After(pause)
	}
	select {
	case <-s.called:
	case <-passed:
	case <-expired:
	case <-ctx.Done():
	}
	s.line.shard.mu.Lock()
	defer s.line.shard.mu.Unlock()
	err := ctx.Err()
	switch h := s.line.holdup; {
	case s.late != nil:
	case s.queue != nil && (err != nil || !s.isFirst() && !time.Now().Before(s.deadline)): // the first asks once more
		return s.line.refusalOf(s), err
	case h != nil && err != nil:
		late := h.Setback
		return &late, err
	}
	return s.late, err
}

// mustWait notes that s cannot go yet, and reports whether it is the first.
func (s *seat) mustWait() bool {
	s.line.shard.mu.Lock()
	defer s.line.shard.mu.Unlock()
	s.line.heldUp, s.line.lag = true, 0
	return s.isFirst()
}

// asks notes that s, which may be nil, is about to ask the limiter. That answers any call to it.
func (s *seat) asks() {
	if s == nil {
		return
	}
	select {
	case <-s.called:
	default:
	}
}

// holdUp records the refusal of s if it is the first, and reports whether it is. A call
// that came since it asked outdates the refusal.
func (s *seat) holdUp(h *holdup) bool {
	l := s.line
	l.shard.mu.Lock()
	defer l.shard.mu.Unlock()
	if l.heldUp, l.lag = true, 0; !s.isFirst() {
		return false
	}
	if l.holdup = h; len(s.called) > 0 {
		h.outdated.Store(true)
	}
	if l.deadlines > 0 && !h.outdated.Load() && h.ready.Sub(l.swept) >= time.Duration(l.seats.Len())*sweepEvery {
		l.swept = time.Now()
		l.sweep()
	}
	return true
}

// expelIfLate spares the first, who has an answer of its own to go by.
func (s *seat) expelIfLate(loads []quota.Load) bool {
	if s.deadline.IsZero() || s.isFirst() {
		return false
	}
	if late := s.line.holdup.misses(s.deadline, loads); late != nil {
		s.expel(late)
	}
	return s.late != nil
}

func (s *seat) expel(late *Setback) {
	s.late = late
	s.remove()
	s.call()
}

// leave gives up s, if it is not nil and has not left.
func (s *seat) leave() { s.admitted(nil, 0) }

// admitted is leave for a waiter that waited storeTime for its last answer, and
// left so much under each of its demands.
func (s *seat) admitted(left []int64, storeTime time.Duration) {
	if s == nil {
		return
	}
	l := s.line
	l.shard.mu.Lock()
	defer l.shard.mu.Unlock()
	if s.element != nil {
		s.remove()
	}
	if l.lag += storeTime; left != nil && l.lag >= maxLag {
		l.callAbreast(slices.Clone(left))
	}
}

func (s *seat) remove() {
	l, wasFirst := s.line, s.isFirst()
	if l.unseat(s); !s.deadline.IsZero() {
		l.deadlines--
	}
	for i, d := range s.demands {
		if d.Rate != nil {
			s.cohort.loads[i].Remove(d.Cost)
		}
	}
	switch shard := l.shard; {
	case l.seats.Len() == 0:
		if delete(shard.byKey, l.key); shard.count.Add(-1) == 0 {
			shard.byKey = nil // a map never shrinks
		}
		if l.holdup != nil {
			l.holdup.outdated.Store(true)
		}
	case wasFirst:
		l.callFirst()
	}
}
