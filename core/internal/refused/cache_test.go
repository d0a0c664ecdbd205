//go:build go1.25

package refused

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core/driver"
)

const (
	key, neighbour = 1, 2 // in one group
	minute, hour   = int64(time.Minute), int64(time.Hour)
)

// take has a plan of its own each time.
func take(limit, cost int64) *driver.Op {
	return &driver.Op{Cost: cost, Plan: driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: limit, Per: hour}})}
}

func refusal(wait int64) *driver.Result {
	return &driver.Result{Verdict: driver.Verdict{Wait: wait, Reset: wait}}
}

func ticket(c *Cache, key uint64, op *driver.Op) Ticket {
	_, _, t := c.Ask(key, op, 1000*hour, true, new(driver.Result))
	return t
}

// tell gives c the store's answer, at the time 0.
func tell(c *Cache, key uint64, op *driver.Op, result *driver.Result) {
	c.Answered(ticket(c, key, op), op, 0, result)
}

// repeated and recalled return the wait that c tells, or 0.
func repeated(c *Cache, op *driver.Op, now int64) int64 {
	var result driver.Result
	c.Ask(key, op, now, true, &result)
	return result.Wait
}

func recalled(c *Cache, op *driver.Op, now int64) int64 {
	var result driver.Result
	c.Recall(key, op, now, &result)
	return result.Wait
}

func want(t *testing.T, what string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s: the wait is %v, want %v", what, time.Duration(got), time.Duration(want))
	}
}

func TestWhatIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := new(Cache)
		tell(c, key, take(5, 1), refusal(hour))
		tell(c, key, take(5, 2), refusal(2*hour))
		want(t, "an equal plan", repeated(c, take(5, 1), 7), hour-7)
		want(t, "the second cost", repeated(c, take(5, 2), 0), 2*hour)
		want(t, "a third", repeated(c, take(5, 3), 0), 0)
		want(t, "another plan", repeated(c, take(6, 1), 0), 0)
		blocking := take(5, 1)
		blocking.Span = hour
		want(t, "a call that would start a block", repeated(c, blocking, 0), 0)
		want(t, "later by the limiter's clock", repeated(c, take(5, 1), int64(trustFor)), 0)
		time.Sleep(trustFor)
		want(t, "later in real time", repeated(c, take(5, 1), 0), 0)

		tell(c, key, take(5, 2), &driver.Result{Verdict: driver.Verdict{Wait: hour, Reset: 9}})
		want(t, "once more is left", repeated(c, take(5, 2), 9), 0)

		peek := take(7, 1)
		peek.Verb = driver.Peek
		tell(c, key, peek, refusal(hour))
		want(t, "a Peek after a Peek", repeated(c, peek, 0), hour)
		want(t, "a Take after a Peek", repeated(c, take(7, 1), 0), 0)

		places := &driver.Op{Cost: 1, Plan: driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.InFlight, Limit: 1}})}
		tell(c, key, places, refusal(hour))
		want(t, "the lack of a place", repeated(c, places, 0)+recalled(c, places, 0), 0)
	})
}

func TestWhatIsRecalled(t *testing.T) {
	c := new(Cache)
	tell(c, key, take(5, 1), &driver.Result{Verdict: driver.Verdict{Reset: hour}})
	want(t, "the last hit, at another cost", recalled(c, take(5, 3), minute), hour-minute)
	want(t, "on a lower limit", recalled(c, take(4, 1), 0), hour)
	want(t, "on a higher one", recalled(c, take(6, 1), 0), 0)
	want(t, "when the time is up", recalled(c, take(5, 1), hour), 0)
	c.Changed(key)
	want(t, "after a refund", recalled(c, take(5, 1), 0), 0)

	blocked := refusal(hour)
	blocked.Blocked = hour
	tell(c, key, take(5, 2), refusal(minute))
	tell(c, key, take(5, 1), blocked)
	want(t, "a block, at a cost that had a shorter wait", recalled(c, take(5, 2), 0), hour)
	c.Blocked(key, 0, minute)
	c.Changed(key)
	want(t, "a block, after a shorter one and a refund", recalled(c, take(99, 9), 0), hour)
	tell(c, key, take(5, 1), &driver.Result{Verdict: driver.Verdict{Left: 1}})
	want(t, "a block that was lifted elsewhere", recalled(c, take(5, 1), 0), 0)
}

func TestAnswerFromBeforeAChangeIsNotKept(t *testing.T) {
	for name, change := range map[string]func(*Cache){
		"Changed": func(c *Cache) { c.Changed(key) },
		"Reset":   func(c *Cache) { c.Reset(key) },
		"Clear":   (*Cache).Clear,
		"Blocked": func(c *Cache) { c.Blocked(key, -1, 1) },
	} {
		for _, known := range []bool{false, true} {
			c, op := new(Cache), take(5, 1)
			if known {
				tell(c, key, op, refusal(minute))
			}
			asked := ticket(c, key, op)
			change(c)
			c.Answered(asked, op, 0, refusal(hour))
			want(t, name, repeated(c, op, 0)+recalled(c, op, 0), 0)
		}
	}
}

func TestBusyNeighbourKeepsNobodyOut(t *testing.T) {
	c, op := new(Cache), take(5, 1)
	for range 2 {
		asked := ticket(c, key, op)
		c.Changed(neighbour)
		c.Answered(asked, op, 0, refusal(hour))
	}
	want(t, "the second answer", recalled(c, op, 0), hour)
}

func TestOneAsksForAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, op, errDown := new(Cache), take(5, 1), errors.New("down")
		ask := func(op *driver.Op, alone bool) (*Flight, Ticket) {
			_, join, ticket := c.Ask(key, op, 0, alone, new(driver.Result))
			return join, ticket
		}
		tell(c, key, op, refusal(hour))
		time.Sleep(trustFor)
		_, leader := ask(op, false)
		join, _ := ask(op, false)
		if join == nil {
			t.Fatal("the second caller asks too")
		}
		if other, _ := ask(take(5, 2), false); other != nil {
			t.Error("a caller waits for the answer to another question")
		}
		if other, _ := ask(op, true); other != nil {
			t.Error("a caller that must ask alone waits")
		}
		if c.Unanswered(leader, errDown); !errors.Is(join.Wait(), errDown) {
			t.Error("the failure did not reach those who waited")
		}
		if other, _ := ask(op, false); other != nil {
			t.Error("a caller waits for a question that has ended")
		}
	})
}

func TestCacheIsBoundedAndKeepsLongRefusals(t *testing.T) {
	c, op := new(Cache), take(5, 1)
	tell(c, key, op, refusal(hour))
	for other := range uint64(3 * maxNotes) {
		tell(c, neighbour+other, op, refusal(minute))
	}
	if notes := len(c.shards[0].notes); notes != maxNotes {
		t.Errorf("a shard has %d notes, want %d", notes, maxNotes)
	}
	want(t, "the longest refusal", recalled(c, op, 0), hour)
}
