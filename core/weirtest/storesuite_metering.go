package weirtest

import (
	"fmt"
	"math"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

// monthlyFrom is a quota that resets on a day of the month. A Clock starts on 1 January.
func monthlyFrom(limit, day int) weir.Rate {
	return weir.Calendar(limit, weir.Monthly, time.Date(2020, time.January, day, 0, 0, 0, 0, time.UTC))
}

var meteringCases = []storeCase{
	{"calendar", "a calendar admits its limit in each period, and tells the time to the boundary", func(t *trial) {
		c := t.client(monthlyFrom(5, 1))
		t.clock.Advance(day)
		t.equal("ResetAfter", c.allowed(4, 1).ResetAfter, 30*day)
		c.refused(2, 30*day)
		c.allowed(1, 0)
		t.clock.Advance(30*day - 1)
		c.refused(1, 1)
		t.clock.Advance(1)
		t.equal("FullAfter", c.allowed(5, 0).FullAfter(), 28*day)
	}},
	{"calendar-large", "a calendar is exact up to its largest limit, and over a year", func(t *trial) {
		most := int(min(1e15, int64(math.MaxInt)))
		c := t.client(weir.Calendar(most, weir.Yearly, time.Time{}))
		c.allowed(most-1, 1)
		t.clock.Advance(1)
		c.refused(2, 365*day-1)
		c.allowed(1, 0)
	}},
	{"calendar-change", "only a boundary at or after the end of the period in which a count began clears it", func(t *trial) {
		c := t.client(monthlyFrom(5, 1))
		c.allowed(5, 0)
		c.at(monthlyFrom(6, 1)).allowed(1, 0)
		c.at(weir.Calendar(1, weir.Daily, time.Time{})).allowed(1, 0)
		moved := c.at(monthlyFrom(6, 20))
		moved.refused(1, 50*day)
		t.clock.Advance(50*day - 1)
		moved.refused(1, 1)
		t.clock.Advance(1)
		moved.allowed(6, 0)
		t.clock.Advance(-40 * day)
		c.has(0)
	}},
	{"calendar-refund", "a refund returns nothing to a period that has ended, nor to the next", func(t *trial) {
		c := t.client(monthlyFrom(9, 1).And(weir.Window(99, second)))
		early, late := c.allowed(3, 6), c.allowed(2, 4)
		c.refund(early)
		c.has(7)
		t.clock.Advance(31 * day)
		c.allowed(4, 5)
		c.refund(late)
		c.has(5)
	}},
	{"calendar-own-clock", "without a given clock, a calendar follows the store's", func(t *trial) {
		t.clock = nil
		c := t.client(weir.Calendar(1, weir.Daily, time.Now().Add(-hour).UTC()))
		c.allowed(1, 0)
		if wait := c.take(1).RetryAfter; wait > 23*hour || wait < 23*hour-minute {
			t.Fatalf("the wait is %v, want just under 23h", wait)
		}
	}},
	{"settle-lower", "a lower cost returns the difference; in a bucket, what is kept refills first", func(t *trial) {
		for _, rate := range []weir.Rate{weir.Window(10, minute), weir.Bucket(10, minute, 0), monthlyFrom(10, 1)} {
			c := t.clientOf(t.limiter("", rate), rate.String())
			c.settle(c.allowed(8, 2), 3)
			c.has(7)
		}
		c := t.client(weir.Bucket(1, second, 10))
		d := c.allowed(8, 2)
		t.clock.Advance(second)
		c.settle(d, 3)
		c.has(8)
	}},
	{"settle-higher", "a higher cost is charged at that moment to every rate, past its limit, and starts no block", func(t *trial) {
		inWindow, inMonth := weir.Window(10, minute), monthlyFrom(100, 1)
		c := t.client(inWindow.And(inMonth), weir.WithBlockFor(day))
		d := c.allowed(1, 9)
		t.clock.Advance(10 * second)
		c.settle(d, 31)
		c.uses("31 31")
		t.clock.Advance(minute - 1)
		c.has(0)
		t.clock.Advance(1)
		c.uses("0 31")
		c.settle(c.allowed(1, 9), 500)
		t.clock.Advance(31*day - 70*second)
		c.allowed(1, 9)
	}},
	{"settle-debt", "a bucket repays its debt by refilling, whatever becomes of its rate", func(t *trial) {
		c := t.client(weir.Bucket(10_000, minute, 0))
		c.settle(c.allowed(100, 9900), 40_000)
		c.refused(100, 180_600*time.Millisecond)
		c.at(weir.Bucket(10_000, minute, 50_000)).allowed(1000, 9000)
		c.refused(100, 180_600*time.Millisecond)
		c.at(weir.Bucket(20_000, minute, 100)).refused(100, 90_300*time.Millisecond)
		t.clock.Advance(90_300 * time.Millisecond)
		c.at(weir.Bucket(20_000, minute, 100)).allowed(100, 0)
	}},
	{"settle-saturates", "sums saturate and never wrap", func(t *trial) {
		for rate, wait := range map[weir.Rate]time.Duration{
			weir.Window(1e9, minute): minute, weir.Bucket(1e9, minute, 0): minute + 60, weir.Bucket(3, day, 0): (10957 + 1) * day / 3, monthlyFrom(5, 1): 31 * day,
		} {
			c := t.clientOf(t.limiter("", rate), rate.String())
			for _, d := range []weir.Decision{c.take(1), c.take(1), c.take(1)} {
				c.settle(d, math.MaxInt)
			}
			c.refused(1, wait)
		}
	}},
	{"usage", "Usage tells of each rate in order and of a block, and records nothing", func(t *trial) {
		c := t.client(weir.Window(5, minute).And(weir.Bucket(1, second, 9)).And(monthlyFrom(7, 2)))
		c.uses("0 0 0")
		start := t.clock.Now()
		c.allowed(2, 3)
		t.clock.Advance(second / 2)
		c.allowed(1, 2)
		c.block(hour)
		usage := c.uses("3 3 3")
		t.equal("the block", usage.BlockedUntil.Sub(start), hour+second/2)
		for i, want := range [][2]time.Duration{{minute, minute + second/2}, {second, 3 * second}, {day, day}} {
			t.equal("ResetAt", usage.Rates[i].ResetAt.Sub(start), want[0])
			t.equal("FullAt", usage.Rates[i].FullAt.Sub(start), want[1])
		}
	}},
	{"places", "a request holds one place whatever its cost, until it is released once", func(t *trial) {
		c := t.client(weir.Window(100, hour).And(weir.InFlight(2)), weir.WithBlockFor(day)).onOneReplica()
		first := c.acquire(50)
		c.allowed(1, 49)
		c.acquire(1)
		if d := c.refused(1, second); d.Reason() != weir.ReasonInFlight || d.Limit != 2 {
			t.Fatalf("the refusal is for %q with a limit of %d", d.Reason(), d.Limit)
		}
		c.refund(first)
		c.uses("2 2")
		c.release(first)
		c.release(first)
		c.uses("2 1")
	}},
	{"places-reset", "Reset and Clear free a client's places, and a late release frees nobody else's", func(t *trial) {
		replica := t.limiter("", weir.InFlight(1))()
		c := t.clientOf(func() *weir.Limiter { return replica }, "client")
		for _, wipe := range []func(){c.reset, func() { t.must(replica.Clear(t.Context())) }} {
			late := c.acquire(1)
			wipe()
			now := c.acquire(1)
			c.release(late)
			c.refused(1, second)
			c.release(now)
		}
	}},
	{"places-held", "a holder keeps its place for as long as it lives", func(t *trial) {
		c := t.client(weir.InFlight(1)).onOneReplica()
		d := c.acquire(1)
		for _, pause := range []time.Duration{10 * second, 20 * second, hour} {
			t.clock.Advance(pause)
			c.refused(1, second)
		}
		c.release(d)
		c.has(1)
	}},
	{"places-atomic", "concurrent calls from many replicas get exactly the places", func(t *trial) {
		t.client(weir.InFlight(4)).rush(100, 4)
	}},
	{"leases", "a lease ends 25 s after it was taken or renewed, and only Restore puts back one that is missing", func(t *trial) {
		if t.store == nil {
			t.Skip("memory has no leases")
		}
		apply := func(op driver.Op) driver.Result {
			op.Now, op.Plan = t.clock.Now(), driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.InFlight, Limit: 9}})
			result, err := t.store.Apply(t.Context(), weir.StoreKey{Limiter: t.id}, op)
			t.must(err)
			return result
		}
		held := func(place uint64, want int64) {
			t.Helper()
			if used := apply(driver.Op{Cost: 1, Place: place, Report: true}).Usage[0].Used; used != want {
				t.Fatalf("%d places are held, want %d", used, want)
			}
		}
		held(1, 1)
		held(2, 2)
		t.clock.Advance(25*second - 1)
		apply(driver.Op{Verb: driver.Renew, Places: []uint64{1, 3}})
		held(0, 2)
		t.clock.Advance(1)
		held(0, 1)
		apply(driver.Op{Verb: driver.Renew, Places: []uint64{1, 2}, Restore: true})
		t.clock.Advance(25*second - 1)
		held(0, 2)
		t.clock.Advance(1)
		held(0, 0)
	}},
	{"unblock", "Unblock lifts a block and keeps the counts", func(t *trial) {
		c := t.client(weir.Window(3, minute))
		t.must(c.actor().Unblock(t.Context()))
		c.allowed(1, 2)
		c.block(hour)
		t.must(c.actor().Unblock(t.Context()))
		c.allowed(1, 1)
	}},
}

// onOneReplica keeps s to one limiter, which is who renews its places.
func (s subject) onOneReplica() subject {
	a := s.actor()
	return subject{s.t, func() weir.Actor { return a }}
}

func (s subject) settle(d weir.Decision, cost int) {
	s.t.Helper()
	s.t.must(s.actor().Settle(s.t.Context(), d, cost))
}

func (s subject) acquire(cost int) weir.Decision {
	s.t.Helper()
	d, err := s.actor().TryAcquire(s.t.Context(), cost)
	if s.t.must(err); !d.Allowed {
		s.t.Fatalf("TryAcquire(%d): refused for %q", cost, d.Reason())
	}
	return d
}

func (s subject) release(d weir.Decision) {
	s.t.Helper()
	s.t.must(s.actor().Release(s.t.Context(), d))
}

// uses checks what Usage says is used of each rate, as in "3 0".
func (s subject) uses(want string) weir.Usage {
	s.t.Helper()
	usage, err := s.actor().Usage(s.t.Context())
	s.t.must(err)
	var used []int
	for _, rate := range usage.Rates {
		used = append(used, rate.Used)
	}
	if got := fmt.Sprint(used); got != "["+want+"]" {
		s.t.Fatalf("Usage: %s are used, want [%s]", got, want)
	}
	return usage
}
