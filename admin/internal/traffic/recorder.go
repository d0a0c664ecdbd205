// Package traffic keeps the last minutes of each limiter's decisions, in
// memory that does not grow with requests or clients.
package traffic

import (
	"sync"
	"time"

	weir "github.com/weir/weir/core"
)

const (
	// Span is how far back a Summary goes.
	Span = 10 * time.Minute
	// Step is the length of each of its steps.
	Step = 10 * time.Second
)

// A Recorder is an observer of limiters. It is safe for concurrent use.
type Recorder struct {
	elapsed func() time.Duration
	records sync.Map // a limiter's name to its *record
}

type record struct {
	history history
	ranking ranking
}

// NewRecorder returns a Recorder that tells the time as since(start).
func NewRecorder(start time.Time, since func(time.Time) time.Duration) *Recorder {
	return &Recorder{elapsed: func() time.Duration { return max(since(start), 0) }}
}

// Observe records a decision. Only a refusal takes a lock, its limiter's own.
func (r *Recorder) Observe(e weir.Event) {
	rec, at := r.recordOf(e.Limiter), r.elapsed()
	switch step := rec.history.step(at); {
	case e.Outcome == weir.Allowed:
		step.allowed.Add(1)
	case e.Shadow:
		step.wouldRefuse.Add(1)
	case e.Outcome == weir.Unavailable:
		step.unavailable.Add(1)
	default:
		step.refused.Add(1)
	}
	if e.Outcome == weir.Refused {
		rec.ranking.add(at, e.Client())
	}
}

func (r *Recorder) recordOf(limiter string) *record {
	rec, ok := r.records.Load(limiter)
	if !ok {
		rec, _ = r.records.LoadOrStore(limiter, new(record))
	}
	return rec.(*record)
}

// KeepOnly forgets the limiters whose names are not in the set.
func (r *Recorder) KeepOnly(limiters map[string]bool) {
	for name := range r.records.Range {
		if !limiters[name.(string)] {
			r.records.Delete(name)
		}
	}
}

// A Summary is one limiter's traffic over the last [Span].
type Summary struct {
	Counts
	StepSeconds int      `json:"step_seconds"`
	Steps       []Counts `json:"steps"` // oldest first; the last is still filling
	MostRefused []Client `json:"most_refused"`
}

// Summary returns the traffic of the named limiter.
func (r *Recorder) Summary(limiter string) Summary {
	rec, at := r.recordOf(limiter), r.elapsed()
	s := Summary{StepSeconds: int(Step.Seconds()), Steps: rec.history.read(at), MostRefused: rec.ranking.read(at)}
	for _, step := range s.Steps {
		s.Allowed += step.Allowed
		s.Refused += step.Refused
		s.WouldRefuse += step.WouldRefuse
		s.Unavailable += step.Unavailable
	}
	return s
}
