package line

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
)

// maxQueued bounds the requests that wait in all the lines of a process, since clients
// can have many budgets. Each keeps a connection or a stream open.
const maxQueued = 10_000

var queued atomic.Int32

// A Queue is the terms on which requests wait in one limiter's lines.
type Queue struct {
	Size int // for each line
	Wait time.Duration
}

// Check returns what is wrong with q.
func (q Queue) Check() error {
	if q.Size < 1 || q.Size > maxQueued {
		return fmt.Errorf("the size must be from 1 to %d", maxQueued)
	}
	if q.Wait <= 0 || q.Wait > 24*time.Hour {
		return errors.New("the wait must be longer than zero and at most a day")
	}
	return nil
}

// A Request is one that middleware may keep waiting.
type Request struct {
	HTTP    *http.Request
	Watcher Watcher // may be nil
	Parts   []Part  // with the answers that it got on arrival
	Client  uint64  // who takes turns with others for a Shared budget
	// Refusing is as from an [Ask]. It may be -1 if the request was not charged because others wait.
	Refusing int
}

// Wait keeps r in line for as long as its queues allow, which may be not at all.
func (r Request) Wait(ctx context.Context, ask Ask) End {
	w := waiter{parts: r.Parts, client: r.Client, since: time.Now()}
	if !w.mayQueue(ctx, true) {
		return End{}
	}
	defer bodies.Add(-readAhead(r.HTTP))
	if r.Watcher != nil {
		var stop func()
		ctx, stop = watch(ctx, r.Watcher)
		defer stop()
	}
	if r.Refusing < 0 {
		r.Refusing = slices.IndexFunc(r.Parts, func(p Part) bool { return p.Queue != nil && p.Lines.HasRequests(p.Key) })
	}
	if r.Refusing < 0 { // they have left meanwhile
		r.Refusing = slices.IndexFunc(r.Parts, func(p Part) bool { return p.Queue != nil })
	}
	w.moveTo(ctx, r.Refusing)
	return w.wait(ctx, ask)
}

// mayQueue reports whether waiting in time will cure each of a request's refusals. To join
// a line, they must all be by limiters that have a queue. One that is in line already stays
// while another refuses too, since its client's earlier requests may end first.
func (w *waiter) mayQueue(ctx context.Context, joins bool) bool {
	return !slices.ContainsFunc(w.parts, func(p Part) bool {
		if p.Queue == nil && !joins {
			p.Queue = w.parts[w.awaited].Queue
		}
		if !p.Refuses || p.Queue == nil {
			return p.Refuses
		}
		deadline := w.deadline(ctx, p.Queue)
		return !p.Answer.isByThrottle() || !p.Answer.endsBy(deadline) || !time.Now().Before(deadline)
	})
}

func (w *waiter) deadline(ctx context.Context, q *Queue) time.Time {
	deadline := w.since.Add(q.Wait)
	if own, ok := ctx.Deadline(); ok && own.Before(deadline) {
		return own
	}
	return deadline
}

// HasRequests reports whether a request that is charged now would pass one that waits.
func (ls *Lines) HasRequests(key uint64) (has bool) {
	ls.with(key, func(l *line) { has = l.requests > 0 })
	return has
}

// makeRoom reports whether a request may join l. If l is full, that is at the
// cost of the newest of a party that would otherwise still have more.
func (l *line) makeRoom(s *seat) bool {
	if total := queued.Add(1); total <= maxQueued && l.requests < s.queue.Size {
		return true
	}
	var largest *party
	most := 1
	if own := l.parties[s.client]; own != nil {
		most += own.count
	}
	if len(l.parties) < l.requests { // or else each has one
		for _, p := range l.parties {
			if p.count > most {
				largest, most = p, p.count
			}
		}
	}
	if largest == nil {
		queued.Add(-1)
		return false
	}
	newest := largest.last
	newest.expel(l.refusalOf(newest))
	return true
}

// refusalOf returns the refusal of a request for which l has no room or no more time. Its
// wait is until those in line could have been served, and a second at least.
func (l *line) refusalOf(s *seat) *Setback {
	rate := s.demands[0].Rate
	late := &Setback{Rate: rate}
	if h := l.holdup; h != nil && sameRates(h.demands, s.demands) && sameRates(l.cohort.demands, s.demands) {
		late = h.misses(time.Time{}, l.cohort.loads)
	}
	if late.Result.Wait == 0 || !late.isByThrottle() {
		late.Result = driver.Result{Rule: max(0, slices.IndexFunc(rate.Plan.Rules, func(r driver.Rule) bool { return !r.IsQuota() }))}
	}
	late.Result.Wait = max(late.Result.Wait, int64(time.Second))
	return late
}
