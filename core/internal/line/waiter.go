package line

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// Nothing tells a waiter of a place that another replica gives back, so it asks again
	// after as long as it has been asking, within these bounds.
	minPlacePause, maxPlacePause = 10 * time.Millisecond, 250 * time.Millisecond
	// maxDegradedPause is how long a waiter goes by an answer that the store did not give.
	maxDegradedPause = time.Second
)

// A Part is what one limiter has to do with a waiter, and what it last answered.
type Part struct {
	Lines *Lines
	Key   uint64
	Demand
	Queue  *Queue // in which a request may wait, or nil
	Shared bool   // the budget is all clients', so they take turns

	Refuses   bool
	Answer    Setback
	Local     bool          // no place is free, and only this process can give one back
	Left      int64         // after an admission, as far as is known
	StoreTime time.Duration // that the answer took
}

// An Ask makes all of a waiter's charges or none, and brings its parts up to date. It
// returns the index of the refusal that counts, or -1. awaited is that of the likeliest, or -1.
type Ask func(awaited int) (refusing int)

// An End is how a wait has ended. With neither Admitted nor GaveUp, the last answers stand.
type End struct {
	Admitted  bool
	GaveUp    bool     // it was put out of a line, or its time or context ran out
	Cancelled bool     // its context was
	Late      *Setback // what held it up then, which a request always knows
}

// A waiter waits for charges that are made all at one moment or not at all.
//
// One of the program's own on one limiter stands in its client's line. On several it
// stands in a home line, with those who have all the same clients, and the first of those
// also stands in the line of the one client that it is waiting for. So a host that is paused
// holds up nobody in the line of a budget that it shares with other hosts.
//
// A request has no home line, since it waits only while its limiters with no queue have room.
type waiter struct {
	parts   []Part
	home    *seat // nil for a request
	away    *seat // in the line of parts[awaited], or nil
	awaited int
	pause   time.Duration // 0 to sleep until called
	since   time.Time     // when it was first refused
	client  uint64        // a request's, as in [Request]
}

// Wait has one of the program's own waiters wait in the line for home, of its first part's
// Lines. It asks again after it has joined, even if it was refused a moment ago, since
// a change in between would not have woken it.
func Wait(ctx context.Context, parts []Part, home uint64, heldUp bool, ask Ask) End {
	deadline, _ := ctx.Deadline()
	w := waiter{parts: parts, home: parts[0].Lines.join(home, &seat{demands: demandsOf(parts), deadline: deadline}, heldUp)}
	return w.wait(ctx, ask)
}

func (w *waiter) wait(ctx context.Context, ask Ask) End {
	defer func() { w.away.leave(); w.home.leave() }()
	for {
		current, awaited, several := cmp.Or(w.away, w.home), -1, len(w.parts) > 1
		if late, err := current.sleep(ctx, w.pause); late != nil || err != nil {
			if late != nil && w.away != nil {
				late.Limiter = w.awaited
			}
			return End{GaveUp: true, Cancelled: errors.Is(err, context.Canceled), Late: late}
		}
		if w.away != nil {
			awaited = w.awaited
			w.home.asks()
		} else if i := slices.IndexFunc(w.parts, Part.isHeldUp); several && i >= 0 {
			w.moveTo(ctx, i)
			continue
		}
		refusing := ask(awaited)
		if refusing < 0 {
			w.away.admitted(leftBy(w.parts[w.awaited:][:1]))
			w.home.admitted(leftBy(w.parts))
			return End{Admitted: true}
		}
		moves := several && (w.away == nil || !w.parts[w.awaited].Refuses)
		if !w.hasHope(ctx, refusing, moves) {
			return End{}
		}
		if moves {
			w.moveTo(ctx, refusing)
		} else {
			w.holdUp(current)
		}
	}
}

func (p Part) isHeldUp() bool { return p.Rate != nil && p.Lines.IsHeldUp(p.Key) }

// hasHope reports whether a waiter that has just been refused may yet be admitted in time.
func (w *waiter) hasHope(ctx context.Context, refusing int, moves bool) bool {
	if w.home == nil {
		return w.mayQueue(ctx, moves)
	}
	deadline, _ := ctx.Deadline()
	return w.parts[refusing].Answer.endsBy(deadline)
}

// moveTo leaves any client's line and, unless others are ahead at home, joins that of parts[i].
func (w *waiter) moveTo(ctx context.Context, i int) {
	w.away.leave()
	if w.away, w.pause = nil, 0; w.home != nil && !w.home.mustWait() {
		return
	}
	p, s := &w.parts[i], &seat{demands: demandsOf(w.parts[i:][:1])}
	if s.deadline, _ = ctx.Deadline(); w.home == nil {
		if s.queue, s.deadline = p.Queue, w.deadline(ctx, p.Queue); p.Shared {
			s.client = w.client
		}
	}
	w.away, w.awaited = p.Lines.join(p.Key, s, true), i
}

// holdUp tells the waiter's lines of its refusal. Only the first in line asks again unbidden.
func (w *waiter) holdUp(current *seat) {
	if w.pause = 0; w.since.IsZero() {
		w.since = time.Now()
	}
	p := &w.parts[w.awaited]
	if h := newHoldup(p.Answer, demandsOf(w.parts)); current.holdUp(h.alone()) {
		if w.pause = p.pause(time.Since(w.since)); w.away != nil && w.home != nil {
			w.home.holdUp(h)
		}
	}
}

// pause is how long to sleep after a refusal, or 0 if a change in this process will end it.
func (p *Part) pause(asking time.Duration) time.Duration {
	switch wait := p.Answer.knownWait(); {
	case wait > 0 && p.Answer.Degraded:
		return min(wait, maxDegradedPause)
	case wait > 0:
		return wait
	case p.Local:
		return 0
	}
	return min(max(asking, minPlacePause), maxPlacePause)
}

func demandsOf(parts []Part) []Demand {
	demands := make([]Demand, len(parts))
	for i := range parts {
		demands[i] = parts[i].Demand
	}
	return demands
}

// leftBy returns what an admission has left under each limiter, and how long their stores took.
func leftBy(admitted []Part) (left []int64, storeTime time.Duration) {
	left = make([]int64, len(admitted))
	for i := range admitted {
		left[i], storeTime = admitted[i].Left, storeTime+admitted[i].StoreTime
	}
	return left, storeTime
}
