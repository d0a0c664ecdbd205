package quota_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/quota"
)

// The answers of each kind are checked through limiters, by weirtest.TestStore and
// the model tests. These check what cannot be seen from there.

const second, minute, hour = int64(time.Second), int64(time.Minute), int64(time.Hour)

func window(limit, per int64) driver.Rule {
	return driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: limit, Per: per}}
}

func bucket(limit, per, burst int64) driver.Rule {
	return driver.Rule{Terms: driver.Terms{Kind: driver.Bucket, Limit: limit, Per: per, Burst: burst}}
}

func daily(limit int64) driver.Rule {
	return driver.Rule{Terms: driver.Terms{Kind: driver.Calendar, Limit: limit, Per: 1}}
}

func plan(rules ...driver.Rule) *driver.Plan { return driver.NewPlan(rules...) }

// A client is kept as a back end keeps one: encoded, and saved only if it changed.
type client struct {
	encoded    []byte
	dictionary *quota.Dictionary
	now        int64
}

func (c *client) at() quota.Time { return quota.Time{Now: c.now, Wall: c.now} }

func (c *client) state() *quota.State {
	s := new(quota.State)
	if err := s.Decode(c.encoded, c.dictionary, make([]byte, len(c.encoded))); err != nil {
		panic(err)
	}
	return s
}

func (c *client) apply(op driver.Op) (result driver.Result) {
	s := c.state()
	if s.Apply(&op, c.at(), &result) {
		c.encoded = make([]byte, s.Size(c.dictionary))
		s.Encode(c.encoded)
	}
	return result
}

func (c *client) take(p *driver.Plan, cost int64) driver.Result {
	return c.apply(driver.Op{Verb: driver.Take, Plan: p, Cost: cost})
}

func TestADictionaryChangesNoAnswerEvenWhenFull(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	plain, numbered := new(client), &client{dictionary: new(quota.Dictionary)}
	for range 3000 {
		op := driver.Op{Plan: plan(window(1+random.Int64N(40), minute), bucket(1+random.Int64N(40), minute, 9), daily(999)), Cost: 1}
		if random.IntN(9) == 0 {
			op.Verb, op.Actual = driver.Settle, 5
		}
		plain.now += random.Int64N(5 * second)
		numbered.now = plain.now
		if a, b := plain.apply(op), numbered.apply(op); !reflect.DeepEqual(a, b) {
			t.Fatalf("%+v without, and %+v with", a, b)
		}
	}
	if n := len(numbered.dictionary.All()); n != 64 || len(numbered.encoded) > len(plain.encoded) {
		t.Errorf("the dictionary has %d terms, and the state %d bytes to %d", n, len(numbered.encoded), len(plain.encoded))
	}
}

func TestACompactTakeIsApply(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	plans := []*driver.Plan{plan(window(3, second)), plan(window(500, minute)), plan(bucket(7, second, 5)), plan(bucket(9, second, 5))}
	var done int
	for range 400 {
		c, usual := &client{now: hour}, plans[random.IntN(len(plans))]
		c.take(usual, 1)
		for range 30 {
			op := driver.Op{Verb: driver.Take, Plan: usual, Cost: 1 + random.Int64N(3)}
			if random.IntN(20) == 0 {
				op.Plan = plans[random.IntN(len(plans))]
			}
			c.now += int64(random.IntN(2)) * random.Int64N(2*second)
			before := c.state()
			compact, fits := before.Counters[0].Compact()
			want := c.apply(op)
			if !fits || len(before.Counters) > 1 || before.Counters[0].Terms != *op.Plan.Sole {
				continue
			}
			verdict, after, stays := compact.Take(op.Plan.Sole, op.Cost, c.now, make([]byte, quota.LogRoom))
			wantAfter, wantStays := c.state().Counters[0].Compact()
			if stays != wantStays || stays && (verdict != want.Verdict || after != wantAfter || after.UntilFull(op.Plan.Sole, c.now) != want.Full) {
				t.Fatalf("%+v on %+v: got %+v and %+v, want %+v and %+v", op, compact, verdict, after, want, wantAfter)
			}
			if stays {
				done++
			}
		}
	}
	if done < 2000 {
		t.Errorf("only %d takes were compact", done)
	}
}

func TestNoOpOutgrowsItsRoomOrTouchesItsSource(t *testing.T) {
	c, p := new(client), plan(window(1e9, 8784*hour), window(1e9, 8783*hour))
	for range 300 {
		source, spare := bytes.Clone(c.encoded), make([]byte, len(c.encoded))
		op := driver.Op{Verb: driver.Settle, Plan: p, Actual: 9e6}
		var s quota.State
		allocations := testing.AllocsPerRun(1, func() {
			_ = s.Decode(c.encoded, nil, spare)
			if len(source) > 0 {
				s.Apply(&op, c.at(), new(driver.Result))
			}
		})
		if allocations > 0 || !bytes.Equal(source, c.encoded) {
			t.Fatalf("%v allocations, and the source is the same: %t", allocations, bytes.Equal(source, c.encoded))
		}
		c.apply(op)
		c.now += 88 * hour
	}
}

func TestForcedChargesBoundAWindowsLog(t *testing.T) {
	c, p := new(client), plan(window(5, hour))
	for range 1000 {
		c.now += second
		c.apply(driver.Op{Verb: driver.Settle, Plan: p, Actual: 1})
	}
	result := c.apply(driver.Op{Verb: driver.Peek, Plan: p, Cost: 1, Report: true})
	if len(c.encoded) > 1000 || result.Usage[0].Used != 1000 || result.Wait != hour {
		t.Errorf("%d bytes, and %+v", len(c.encoded), result)
	}
}

func TestASaturatedWindowDropsItsOldestHits(t *testing.T) {
	c, p := new(client), plan(window(1e9, 100*second))
	for _, hits := range []int64{100, 4e8, 4e8, 5e8} {
		c.now += 10 * second
		c.apply(driver.Op{Verb: driver.Settle, Plan: p, Actual: hits})
	}
	for cost, wait := range map[int64]int64{1: 80 * second, 1e8: 80 * second, 1e8 + 1: 90 * second, 5e8 + 1: 100 * second} {
		if got := c.take(p, cost); got.Wait != wait {
			t.Errorf("a cost of %d waits %v, want %v", cost, time.Duration(got.Wait), time.Duration(wait))
		}
	}
}

func TestALateChargeLeavesOutWhatHasPassed(t *testing.T) {
	p := plan(window(100, minute), bucket(1, second, 100))
	for age, want := range map[int64]string{0: "[50 50]", 20 * second: "[50 30]", minute: "[0 0]"} {
		c := &client{now: 25 * hour}
		c.apply(driver.Op{Verb: driver.Settle, Plan: p, Actual: 50, Age: age})
		var used []int64
		for _, u := range c.apply(driver.Op{Verb: driver.Peek, Plan: p, Cost: 1, Report: true}).Usage {
			used = append(used, u.Used)
		}
		if got := fmt.Sprint(used); got != want {
			t.Errorf("%v late: %s are used, want %s", time.Duration(age), got, want)
		}
	}
}

func TestWeights(t *testing.T) {
	spend := func(p *driver.Plan, cost, block int64) quota.Weight {
		c := new(client)
		c.take(p, cost)
		c.apply(driver.Op{Verb: driver.Block, Span: block})
		c.now += second / 2
		return c.state().Weigh(c.at())
	}
	joined := plan(window(2, second), window(20, hour))
	lightestFirst := []quota.Weight{
		spend(plan(window(5, second/2)), 5, 0),
		spend(joined, 1, 0),
		spend(plan(window(1, minute), window(10, 24*hour)), 1, 0),
		spend(plan(window(1e9, hour)), 2, 0),
		spend(plan(window(1, minute)), 1, 0),
		spend(joined, 2, 0),
		spend(plan(bucket(20, hour, 20)), 20, 0),
		spend(plan(daily(5)), 5, 0),
		spend(joined, 1, second),
		spend(joined, 1, minute),
	}
	for i, w := range lightestFirst[1:] {
		if !lightestFirst[i].Less(w) || w.Less(lightestFirst[i]) {
			t.Errorf("weight %d is %+v, and the next %+v", i, lightestFirst[i], w)
		}
	}
	if lightestFirst[0].Class != quota.Idle {
		t.Errorf("an expired client weighs %+v", lightestFirst[0])
	}
}

func FuzzDecode(f *testing.F) {
	c := new(client)
	for range 3 {
		c.now += second
		c.take(plan(window(5, minute), bucket(5, minute, 5), daily(5)), 1)
	}
	for size := range c.encoded {
		f.Add(c.encoded[:size+1])
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var s quota.State
		if s.Decode(encoded, nil, make([]byte, len(encoded))) != nil {
			return
		}
		again := make([]byte, s.Size(nil))
		if s.Encode(again); !bytes.Equal(again, encoded) {
			t.Errorf("%x was read as %x", encoded, again)
		}
	})
}

func TestARefundFindsOnlyItsOwnGrain(t *testing.T) {
	c, p := &client{now: hour}, plan(window(5, minute))
	old := c.take(p, 1)
	c.apply(driver.Op{Verb: driver.Reset})
	c.now++
	c.take(p, 2)
	c.apply(driver.Op{Verb: driver.Settle, Plan: p, Cost: 1, At: old.At})
	if left := c.take(p, 1).Left; left != 2 {
		t.Errorf("%d are left, want 2: a hit from before the Reset took back a later one", left)
	}
}

func TestAnExtraHasTheGrainOfItsOwnRule(t *testing.T) {
	c, exact := &client{now: 1000 * second}, plan(window(5, 100*second))
	c.take(plan(window(500, 100*second)), 1)
	c.now += second / 2
	c.apply(driver.Op{Verb: driver.Settle, Plan: exact, Actual: 4})
	if wait := c.take(exact, 1).Wait; wait != 100*second-second/2 {
		t.Errorf("the wait is %v, want that for the first hit alone", time.Duration(wait))
	}
}

func TestABucketThatMoves(t *testing.T) {
	const year = 8766 * hour
	large, small := plan(bucket(1, second, 100)), plan(bucket(1, second, 10))
	used := func(c *client, p *driver.Plan) int64 {
		return c.apply(driver.Op{Verb: driver.Peek, Plan: p, Cost: 1, Report: true}).Usage[0].Used
	}

	c := new(client)
	c.take(plan(bucket(1e9, year, 1e9)), 1e9)
	c.take(plan(bucket(1, year, 1)), 1)
	if got := used(c, plan(bucket(1e9, year, 1e9))); got != 11 {
		t.Errorf("%d are remembered, want the burst and ten years' refill", got)
	}

	c = new(client)
	first := c.take(small, 8)
	c.apply(driver.Op{Verb: driver.Settle, Plan: small, Actual: 22})
	c.apply(driver.Op{Verb: driver.Settle, Plan: small, Cost: 8, At: first.At})
	if got := used(c, plan(bucket(1, second, 2))); got != 2+12 {
		t.Errorf("%d are used under a burst of 2, want a debt of 12 above it", got)
	}

	c = new(client)
	c.take(large, 50)
	c.take(small, 1)
	c.now += 5 * second
	if got := c.take(small, 1); got.Backlog != 5*second || got.Full != 6*second {
		t.Errorf("%+v, want a backlog of 5s and full in 6s: hidden tokens come last", got)
	}
}

func TestACalendarOutlivesItsPeriodByAnother(t *testing.T) {
	c := &client{now: 12 * hour}
	c.take(plan(daily(5)), 5)
	for now, kept := range map[int64]bool{47 * hour: true, 72 * hour: false} {
		if c.now = now; c.state().Prune(c.at()).Keep > 0 != kept {
			t.Errorf("after %v the count is kept: %t", time.Duration(now), !kept)
		}
	}
}

func TestWhatARefusalTellsAStoresCache(t *testing.T) {
	c, p := new(client), plan(window(1, hour))
	c.take(p, 1)
	c.apply(driver.Op{Verb: driver.Block, Span: minute})
	if got := c.take(p, 1); got.Wait != hour || got.Reset != minute || got.Blocked != minute {
		t.Errorf("%+v, want a wait of 1h that stands until the block ends in 1m", got)
	}
}

func TestTheBacklogIsTheLeastAmongTheBuckets(t *testing.T) {
	c, p := new(client), plan(bucket(1, second, 9), bucket(1, minute, 9))
	c.take(p, 2)
	if got := c.take(p, 1).Backlog; got != 2*second {
		t.Errorf("the backlog is %v, want 2s", time.Duration(got))
	}
}

func TestANewCounterNeverReplacesOneOfItsOwnPlan(t *testing.T) {
	c, brief := new(client), window(1, second)
	for i := range int64(15) {
		c.take(plan(window(1, hour+i)), 1)
	}
	c.take(plan(brief, window(1, minute)), 1)
	if c.take(plan(brief), 1).Wait == 0 {
		t.Error("the counter that ends first was dropped for the one joined to it")
	}
}
