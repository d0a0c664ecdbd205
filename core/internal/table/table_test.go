package table

import (
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/quota"
)

const second, hour = int64(time.Second), int64(time.Hour)

// A fixture is a table on a clock that stands still, with seeded keys.
type fixture struct {
	*Table
	*testing.T
	random  *rand.Rand
	elapsed atomic.Int64
}

func newFixture(t *testing.T, maxKeys int) *fixture {
	f := &fixture{T: t, random: rand.New(rand.NewPCG(1, uint64(maxKeys)))}
	f.Table = New(clock.New(func() time.Time { return time.Unix(1e9, f.elapsed.Load()) }), maxKeys, func() {})
	return f
}

func windows(limitsAndLengths ...int64) *driver.Plan {
	var rules []driver.Rule
	for i := 0; i < len(limitsAndLengths); i += 2 {
		rules = append(rules, driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: limitsAndLengths[i], Per: limitsAndLengths[i+1]}})
	}
	return driver.NewPlan(rules...)
}

var oneAtATime = driver.NewPlan(windows(9, hour).Rules[0], driver.Rule{Terms: driver.Terms{Kind: driver.InFlight, Limit: 1}})

func (f *fixture) do(key uint64, op driver.Op) (result driver.Result) {
	if op.Verb == driver.Take && op.Plan.Sole != nil {
		var done bool
		if result.Verdict, result.Full, result.At, done = f.TakeAlone(key, op.Plan.Sole, op.Cost); done {
			return result
		}
		result = driver.Result{}
	}
	f.Apply(key, &op, &result)
	return result
}

// arrive does op for n new clients.
func (f *fixture) arrive(n int, op driver.Op) (keys []uint64) {
	for range n {
		keys = append(keys, f.random.Uint64())
		f.do(keys[len(keys)-1], op)
	}
	return keys
}

// refused counts the clients that a cost of 1 would not pass for.
func (f *fixture) refused(keys []uint64, plan *driver.Plan) (n int) {
	for _, key := range keys {
		if f.do(key, driver.Op{Verb: driver.Peek, Plan: plan, Cost: 1}).Wait > 0 {
			n++
		}
	}
	return n
}

func (f *fixture) want(what string, got, want int) {
	f.Helper()
	if got != want {
		f.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func (f *fixture) keyCount() int {
	keys, _ := f.Size()
	return keys
}

// checkInvariants returns the bytes that the slots and arenas take.
func (f *fixture) checkInvariants() (bytes int) {
	f.Helper()
	var counted int
	for i := range f.shards {
		s := f.shards[i].Load()
		if s == nil {
			continue
		}
		s.mu.Lock()
		var used, owned, blocked, holding int
		for index, slot := range s.slots.all {
			if slot.key == 0 {
				continue
			}
			if found, _ := s.slots.find(slot.key); found != index {
				f.Fatalf("slot %d is not found", index)
			}
			used, owned = used+1, owned+slot.class.size()
			blocked, holding = blocked+int(slot.flags&isBlocked/isBlocked), holding+int(slot.flags&isHolding/isHolding)
		}
		if got, want := [...]int{s.slots.used, s.arena.owned, s.blocked, s.holding}, [...]int{used, owned, blocked, holding}; got != want {
			f.Fatalf("a shard counts %v, and has %v", got, want)
		}
		counted, bytes = counted+used-holding, bytes+24*cap(s.slots.all)+cap(s.arena.bytes)
		s.mu.Unlock()
	}
	f.want("keys under the cap", int(f.keys.Load()), counted)
	return bytes
}

// Few shards and home slots make keys collide, wrap around and move.
func TestItKeepsWhatAMapWould(t *testing.T) {
	f := newFixture(t, 1<<20)
	plans := []*driver.Plan{windows(100, 60*second), windows(3, second), windows(1000, 20*second, 50, 90*second), oneAtATime}
	for limit := range int64(80) { // more than the dictionary holds
		plans = append(plans, windows(1+limit, 5*second))
	}
	states := map[uint64]*quota.State{}
	for step := range 60_000 {
		number := f.random.Uint64N(uint64(20 + step/10_000%2*400))
		key := number%2<<56 | number<<32 | uint64(^uint32(0)-uint32(number%7)*1e8) | 1
		op := driver.Op{Verb: driver.Take, Plan: plans[number%3], Cost: 1, Place: 0}
		switch n := f.random.IntN(1000); {
		case n < 5:
			op.Verb = driver.Reset
		case n < 10:
			op.Verb, op.Span = driver.Block, second
		case n < 100:
			op.Plan = plans[f.random.IntN(len(plans))]
		case n < 130:
			op.Plan, op.Place = oneAtATime, 7
		case n < 200:
			op.Verb, op.Plan, op.Actual, op.Place = driver.Settle, oneAtATime, 1, 7
		case n == 200:
			f.elapsed.Add(f.random.Int64N(60 * second))
			f.sweep()
			f.checkInvariants()
		}
		f.elapsed.Add(f.random.Int64N(second / 50))

		if states[key] == nil {
			states[key] = new(quota.State)
		}
		var want driver.Result
		states[key].Apply(&op, f.clock.Now(), &want)
		got := f.do(key, op)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("step %d, %+v: got %+v, want %+v", step, op, got, want)
		}
	}
	f.Clear()
	f.want("bytes after Clear", f.checkInvariants(), 0)
}

func TestAFloodOfTwoRequestsFreesNobodyWhoSpentTheHour(t *testing.T) {
	const maxKeys = 1000
	f, plan := newFixture(t, maxKeys), windows(2, second, 20, hour)
	two := driver.Op{Plan: plan, Cost: 2}
	spenders := f.arrive(100, two)
	for range 9 {
		f.elapsed.Add(second)
		for _, key := range spenders {
			f.do(key, two)
		}
	}
	f.elapsed.Add(second)
	f.arrive(10*maxKeys, two)
	f.want("still refused", f.refused(spenders, plan), 100)
	f.want("keys", f.keyCount(), maxKeys)
	f.checkInvariants()
}

func TestHeavyNewcomersEvictTheLight(t *testing.T) {
	f, plan := newFixture(t, 2000), windows(5, hour)
	throttled := f.arrive(1000, driver.Op{Plan: plan, Cost: 5})
	f.arrive(1000, driver.Op{Plan: plan, Cost: 1})
	throttled = append(throttled, f.arrive(600, driver.Op{Plan: plan, Cost: 5})...)
	f.want("still refused", f.refused(throttled, plan), 1600)
}

func TestABlockGoesOnlyWhenNothingElseCan(t *testing.T) {
	for _, maxKeys := range []int{2, 100, 3000} {
		f, plan := newFixture(t, maxKeys), windows(1, 1000*hour)
		var blocked []uint64
		for range maxKeys - 1 {
			blocked = append(blocked, f.arrive(1, driver.Op{Verb: driver.Block, Span: second})...)
			f.arrive(2, driver.Op{Plan: plan, Cost: 1})
		}
		f.want("blocks", f.refused(blocked, plan), maxKeys-1)

		blocked = append(blocked, f.arrive(1, driver.Op{Verb: driver.Block, Span: second})...)
		f.want("a newcomer among none but blocks", f.refused(f.arrive(1, driver.Op{Plan: plan, Cost: 1}), plan), 1)
		f.want("blocks after that", f.refused(blocked, plan), maxKeys-1)
		f.checkInvariants()
	}
}

func TestHoldersAreOutsideTheCap(t *testing.T) {
	f := newFixture(t, 10)
	throttled := f.arrive(9, driver.Op{Plan: windows(9, hour), Cost: 9})
	holders := f.arrive(100, driver.Op{Plan: oneAtATime, Cost: 1, Place: 7})
	f.arrive(1000, driver.Op{Plan: windows(9, hour), Cost: 2})
	f.want("without a place to spare", f.refused(holders, oneAtATime), 100)
	f.want("throttled", f.refused(throttled, windows(9, hour)), 9)
	if keys, places := f.Size(); keys != 110 || places != 100 {
		t.Errorf("%d keys and %d places", keys, places)
	}
	for _, key := range holders {
		f.do(key, driver.Op{Verb: driver.Settle, Plan: oneAtATime, Place: 7})
	}
	if keys, places := f.Size(); keys != 10 || places != 0 {
		t.Errorf("after the releases, %d keys and %d places", keys, places)
	}
	f.checkInvariants()
}

func TestMemoryFollowsTheClientsThatRemain(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.arrive(100_000, driver.Op{Plan: windows(5, second, 5, 2*second), Cost: 1})
	lasting := f.arrive(2000, driver.Op{Plan: windows(1, hour, 1, 2*hour), Cost: 1})
	f.elapsed.Add(2 * second)
	f.sweep()
	f.want("keys", f.keyCount(), 2000)
	f.want("still refused", f.refused(lasting, windows(1, hour)), 2000)
	if bytes := f.checkInvariants(); bytes > 2000*150 {
		t.Errorf("%d bytes for 2,000 clients", bytes)
	}
	f.elapsed.Add(2 * hour)
	f.sweep()
	f.want("bytes at the end", f.checkInvariants(), 0)
}

func TestFreedBlocksServeAgain(t *testing.T) {
	f, joined := newFixture(t, 1<<20), driver.Op{Plan: windows(5, hour, 5, 2*hour), Cost: 1}
	keys := f.arrive(5000, joined)
	churn := func() {
		for _, key := range keys {
			f.do(key, driver.Op{Verb: driver.Reset})
			f.do(key, joined)
		}
	}
	if allocations := testing.AllocsPerRun(1, churn); allocations > 50 {
		t.Errorf("%v allocations for 5,000 clients who left and came back", allocations)
	}
}

func TestASweepNotesThatABlockHasEnded(t *testing.T) {
	f := newFixture(t, 100)
	key := f.random.Uint64()
	f.do(key, driver.Op{Plan: windows(5, hour), Cost: 1})
	f.do(key, driver.Op{Verb: driver.Block, Span: second})
	f.elapsed.Add(second)
	f.sweep()
	f.want("blocked", f.shards[shardOf(key)].Load().blocked, 0)
}

func TestAVictimThatHasSpentMoreMeanwhileStays(t *testing.T) {
	f, plan := newFixture(t, 100), windows(5, hour)
	others := f.arrive(3, driver.Op{Plan: plan, Cost: 3})
	victim := f.arrive(1, driver.Op{Plan: plan, Cost: 5})
	f.maxKeys.Store(3)
	f.evict(candidate{victim[0] | 1, quota.Weight{Class: quota.Passing}}, others[0]|1)
	f.want("still refused", f.refused(victim, plan), 1)
	f.want("keys", f.keyCount(), 3)
}

func TestATableBelowItsCapSparesNobody(t *testing.T) {
	f, plan := newFixture(t, 100), windows(5, hour)
	f.arrive(90, driver.Op{Plan: windows(5, second), Cost: 1})
	early := f.arrive(10, driver.Op{Plan: plan, Cost: 1})
	f.elapsed.Add(second)
	f.sweep()
	f.arrive(100, driver.Op{Plan: plan, Cost: 5})
	f.want("evictions", int(f.Evictions()), 10)
	for _, key := range early {
		f.want("left to one of the early and light", int(f.do(key, driver.Op{Verb: driver.Peek, Plan: plan, Cost: 1}).Left), 5)
	}
}
