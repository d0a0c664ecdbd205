package traffic

import (
	"sync/atomic"
	"time"
)

const steps = int64(Span / Step)

// Counts are decisions by outcome.
type Counts struct {
	Allowed     uint64 `json:"allowed"`
	Refused     uint64 `json:"refused"`
	WouldRefuse uint64 `json:"would_refuse"`
	Unavailable uint64 `json:"unavailable"`
}

// Total returns the number of decisions.
func (c Counts) Total() uint64 { return c.Allowed + c.Refused + c.WouldRefuse + c.Unavailable }

// A history is a ring of steps. An old step is swapped out rather than zeroed,
// so that no count is lost to a race at its edge.
type history [steps]atomic.Pointer[step]

type step struct {
	number                                     int64
	allowed, refused, wouldRefuse, unavailable atomic.Uint64
}

func (h *history) step(at time.Duration) *step {
	number := int64(at / Step)
	for place := &h[number%steps]; ; {
		s := place.Load()
		if s != nil && s.number >= number {
			return s
		}
		place.CompareAndSwap(s, &step{number: number})
	}
}

func (h *history) read(at time.Duration) []Counts {
	counts := make([]Counts, steps)
	oldest := int64(at/Step) - steps + 1
	for i := range h {
		if s := h[i].Load(); s != nil && s.number >= oldest && s.number < oldest+steps {
			counts[s.number-oldest] = Counts{s.allowed.Load(), s.refused.Load(), s.wouldRefuse.Load(), s.unavailable.Load()}
		}
	}
	return counts
}
