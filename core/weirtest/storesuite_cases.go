package weirtest

import (
	"math"
	"time"

	weir "github.com/weir/weir/core"
)

const (
	second  = time.Second
	minute  = time.Minute
	hour    = time.Hour
	day     = 24 * hour
	century = 36525 * day
)

var storeCases = []storeCase{
	{"window", "a hit counts from t until, not including, t+per", func(t *trial) {
		c := t.client(weir.Window(3, minute))
		t.equal("ResetAfter", c.allowed(1, 2).ResetAfter, minute)
		t.clock.Advance(10 * second)
		t.equal("ResetAfter", c.allowed(2, 0).ResetAfter, 50*second)
		c.refused(1, 50*second)
		t.clock.Advance(50*second - 1)
		c.refused(1, 1)
		t.clock.Advance(1)
		c.allowed(1, 0)
		c.refused(1, 10*second)
	}},
	{"window-exact", "up to a limit of 100, each hit leaves at its own time, and a cost waits for as many as it needs", func(t *trial) {
		c := t.client(weir.Window(100, minute))
		for i := range 100 {
			c.allowed(1, 99-i)
			t.clock.Advance(1)
		}
		c.refused(1, minute-100)
		c.refused(40, minute-61)
		t.clock.Advance(minute - 61)
		c.allowed(1, 39)
	}},
	{"window-large", "above a limit of 100, quota returns at most 1% of the window late, and never early", func(t *trial) {
		c := t.client(weir.Window(200, 100*second))
		for i := range 200 {
			c.allowed(1, 199-i)
			t.clock.Advance(300 * time.Millisecond)
		}
		wait := c.take(1).RetryAfter
		if wait < 40*second || wait > 41*second {
			t.Fatalf("the wait is %v, want 40s to 41s", wait)
		}
		t.clock.Advance(wait - 1)
		c.refused(1, 1)
		t.clock.Advance(1)
		if !c.take(1).Allowed {
			t.Fatal("refused after the wait that was given")
		}
	}},
	{"bucket", "a bucket starts full, refills continuously and never holds more than its burst", func(t *trial) {
		c := t.client(weir.Bucket(1, second, 5))
		t.equal("ResetAfter", c.allowed(5, 0).ResetAfter, second)
		c.refused(3, 3*second)
		t.clock.Advance(2500 * time.Millisecond)
		t.equal("ResetAfter", c.allowed(2, 0).ResetAfter, second/2)
		t.clock.Advance(hour)
		c.has(5)
	}},
	{"bucket-fractions", "a bucket keeps fractions of a token exactly, and rounds waits up", func(t *trial) {
		c := t.client(weir.Bucket(7, minute, 0))
		for i := range 7 {
			c.allowed(1, 6-i)
		}
		c.refused(1, minute/7+1)
		t.clock.Advance(minute - 1)
		c.refused(7, 1)
		t.clock.Advance(1)
		c.allowed(7, 0)
	}},
	{"extremes", "the largest and smallest rates are exact to the nanosecond", func(t *trial) {
		for _, x := range []struct {
			rate weir.Rate
			all  int
			span time.Duration
		}{
			{weir.Window(1, time.Millisecond), 1, time.Millisecond},
			{weir.Window(1e9, 366*day-1), 1e9, 366*day - 1},
			{weir.Bucket(1e9, time.Millisecond, 0), 1e9, time.Millisecond},
			{weir.Bucket(999_999_937, 366*day-1, 0), 999_999_937, 366*day - 1},
			{weir.Bucket(1, 365*day+1, 100), 100, 36500*day + 100},
		} {
			c := t.clientOf(t.limiter("", x.rate), x.rate.String())
			c.allowed(x.all, 0)
			c.refused(x.all, x.span)
			t.clock.Advance(x.span - 1)
			c.refused(x.all, 1)
			t.clock.Advance(1)
			c.allowed(x.all, 0)
		}
	}},
	{"free", "a refusal and a Peek cost nothing", func(t *trial) {
		for _, rate := range []weir.Rate{weir.Window(5, minute), weir.Bucket(3, minute, 5)} {
			c := t.client(rate)
			c.has(5)
			c.allowed(3, 2)
			c.refused(5, minute)
			c.has(2)
			c.allowed(2, 0)
		}
	}},
	{"joined", "joined rates are charged together or not at all; the answer is that of the longest wait, else the least left", func(t *trial) {
		c := t.client(weir.Bucket(2, second, 0).And(weir.Window(3, minute)))
		first := c.allowed(2, 0)
		c.refused(1, second/2)
		t.clock.Advance(second / 2)
		c.allowed(1, 0)
		last := c.refused(1, minute-second/2)
		if first.Limit != 2 || last.Limit != 3 {
			t.Fatalf("the limits reported are %d and %d, want 2 and 3", first.Limit, last.Limit)
		}
		t.clock.Advance(second)
		c.refused(1, minute-3*second/2)
		c.at(weir.Bucket(2, second, 0)).has(2)
	}},
	{"joined-alike", "joined rates of one algorithm and period each have a counter", func(t *trial) {
		c := t.client(weir.Window(5, minute).And(weir.Window(3, minute)).And(weir.Bucket(4, minute, 0)).And(weir.Bucket(9, minute, 0)))
		c.allowed(1, 2)
		c.allowed(2, 0)
		c.refused(1, minute)
	}},
	{"refund-window", "a refund removes that very hit from a window, and nothing once the hit has left", func(t *trial) {
		c := t.client(weir.Window(3, minute))
		var hits [3]weir.Decision
		for i := range hits {
			hits[i] = c.allowed(1, 2-i)
			t.clock.Advance(10 * second)
		}
		c.refund(hits[1])
		c.refused(2, 30*second)
		c.refused(3, 50*second)
		t.clock.Advance(30 * second)
		c.refund(hits[0])
		c.has(2)
		c.refund(hits[2])
		c.has(3)
	}},
	{"refund-bucket", "a refund returns what has not been refilled; tokens refill in the order they were spent", func(t *trial) {
		c := t.client(weir.Bucket(1, second, 10))
		first, later := c.allowed(4, 6), c.allowed(4, 2)
		t.clock.Advance(3 * second)
		c.refund(later)
		c.has(9)
		c.allowed(5, 4)
		c.refund(first)
		c.has(5)
	}},
	{"refund-after-reset", "a refund never lifts quota above the limit", func(t *trial) {
		for _, rate := range []weir.Rate{weir.Window(3, minute), weir.Bucket(3, minute, 0)} {
			c := t.client(rate)
			d := c.allowed(2, 1)
			c.reset()
			c.refund(d)
			c.allowed(3, 0)
		}
	}},
	{"block", "a block refuses until its end under any rate, and does not shorten a longer one", func(t *trial) {
		c := t.client(weir.Window(3, minute))
		c.block(century)
		c.block(second)
		c.has(0)
		c.at(weir.Bucket(9, hour, 0)).refused(1, century)
		t.clock.Advance(century - 1)
		c.refused(1, 1)
		t.clock.Advance(1)
		c.allowed(1, 2)
	}},
	{"unlimited", "Unlimited and Deny count nothing and leave what is counted, and a block holds under Unlimited", func(t *trial) {
		c := t.client(weir.Window(3, minute))
		c.allowed(2, 1)
		c.at(weir.Unlimited()).allowed(1e9, math.MaxInt)
		c.at(weir.Deny()).has(0)
		c.has(1)
		c.block(hour)
		c.at(weir.Unlimited()).refused(1, hour)
	}},
	{"block-for", "the first refusal starts a block; later ones do not extend it, and Peek starts none", func(t *trial) {
		c := t.client(weir.Window(1, minute), weir.WithBlockFor(hour))
		c.allowed(1, 0)
		c.has(0)
		t.clock.Advance(minute)
		c.allowed(1, 0)
		c.refused(1, hour)
		t.clock.Advance(second)
		c.refused(1, hour-second)
		t.clock.Advance(hour - second)
		c.allowed(1, 0)
	}},
	{"reset", "Reset clears the hits and the block of one client", func(t *trial) {
		l := t.limiter("", weir.Window(2, minute))
		a, b := t.clientOf(l, "a"), t.clientOf(l, "b")
		a.reset()
		a.allowed(2, 0)
		b.allowed(1, 1)
		a.block(hour)
		a.reset()
		a.has(2)
		b.has(1)
	}},
	{"clear", "names are any text: each is a budget of its own, and Clear resets the clients of one", func(t *trial) {
		names := []string{"*", "?", "[a]", `\a`, "a", "A", "a:b", "a%3Ab", "a b", "a+b", "{a}", "é\n"}
		var limiters []func() *weir.Limiter
		for _, name := range names {
			l := t.limiter(name, weir.Window(2, minute))
			limiters = append(limiters, l)
			t.clientOf(l, "a").allowed(1, 1)
			t.clientOf(l, "b").block(hour)
		}
		for _, l := range limiters {
			t.clientOf(l, "a").has(1)
			t.must(l().Clear(t.Context()))
			t.clientOf(l, "a").has(2)
			t.clientOf(l, "b").has(2)
		}
	}},
	{"change-window", "under a new rate a window of the same length keeps its hits, and another starts afresh once", func(t *trial) {
		c := t.client(weir.Window(5, minute))
		c.allowed(4, 1)
		c.at(weir.Window(2, minute)).refused(1, minute)
		c.at(weir.Window(500, minute)).allowed(1, 495)
		c.at(weir.Window(5, hour)).allowed(5, 0)
		c.refused(1, minute)
		c.at(weir.Window(5, hour)).refused(1, hour)
	}},
	{"change-bucket", "a bucket of the same period keeps what it has spent up to the new burst, and switching back hands out nothing", func(t *trial) {
		large := t.client(weir.Bucket(60, minute, 10))
		small := large.at(weir.Bucket(60, minute, 2))
		large.allowed(10, 0)
		small.refused(1, second)
		large.refused(1, second)
		t.clock.Advance(second)
		large.allowed(1, 0)
		small.refused(1, second)
		t.clock.Advance(second)
		small.allowed(1, 0)
		large.refused(1, second)
	}},
	{"change-peek", "a bucket refills under the rate of the last Take, not of the last Peek", func(t *trial) {
		c := t.client(weir.Bucket(1, minute, 10))
		c.allowed(10, 0)
		c.at(weir.Bucket(600, minute, 10)).has(0)
		t.clock.Advance(minute)
		c.has(1)
	}},
	{"counters", "a client has at most 16 counters; a new one replaces the first to expire, else the oldest", func(t *trial) {
		c := t.client(weir.Window(1, minute))
		for i := range time.Duration(17) {
			c.at(weir.Window(1, minute+i)).allowed(1, 0)
		}
		c.at(weir.Window(1, minute+1)).refused(1, minute+1)
		c.has(1)

		c.reset()
		for i := range time.Duration(17) {
			c.at(weir.Window(1, minute-i)).allowed(1, 0)
			t.clock.Advance(1)
		}
		c.at(weir.Window(1, minute-1)).refused(1, minute-17)
		c.has(1)
	}},
	{"clock-back", "a given clock that steps back counts as standing still", func(t *trial) {
		c := t.client(weir.Window(2, minute).And(weir.Bucket(2, minute, 0)))
		c.allowed(1, 1)
		t.clock.Advance(-hour)
		c.allowed(1, 0)
		c.refused(1, minute)
		t.clock.Advance(hour + minute)
		c.has(2)
	}},
	{"clock-still", "state lasts by the given clock, not by the real one", func(t *trial) {
		c := t.client(weir.Window(1, time.Millisecond))
		c.allowed(1, 0)
		time.Sleep(20 * time.Millisecond)
		c.refused(1, time.Millisecond)
	}},
	{"clock-own", "without a given clock the store's own applies", func(t *trial) {
		t.clock = nil
		c := t.client(weir.Window(1, hour))
		d := c.allowed(1, 0)
		if wait := c.take(1).RetryAfter; wait > hour || wait < hour-minute {
			t.Fatalf("the wait is %v, want just under 1h", wait)
		}
		c.refund(d)
		c.allowed(1, 0)

		brief := c.at(weir.Window(1, 10*time.Millisecond))
		brief.allowed(1, 0)
		time.Sleep(20 * time.Millisecond)
		brief.allowed(1, 0)
	}},
	{"atomic", "concurrent calls from many replicas admit exactly the limit", func(t *trial) {
		c := t.client(weir.Window(100, hour).And(weir.Bucket(1, hour, 150)))
		c.rush(300, 100)
		c.at(weir.Bucket(1, hour, 150)).has(50)
	}},
}
