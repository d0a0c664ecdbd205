package weirredis_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

func (h *history) quotaPlan() *driver.Plan {
	var rules []driver.Rule
	for _, per := range h.Perm(5)[:pick(h, 1, 1, 2, 5)] {
		rule := driver.Rule{Terms: driver.Terms{Kind: driver.Calendar, Per: int64(per), Limit: pick[int64](h, 50, 1000, 1e15)}, Soft: h.IntN(4) == 0}
		if rule.Start = pick[int64](h, 0, 0, 14*86400+3600, 25*86400+7200); per == 0 {
			rule.Kind, rule.Start = driver.Total, 0
		}
		if rules = append(rules, rule); h.IntN(8) == 0 && len(rules) < 3 {
			rule.Limit, rule.Soft = rule.Limit/2, !rule.Soft
			rules = append(rules, rule)
		}
	}
	if h.IntN(3) == 0 {
		rules = append(rules, rolling(30, time.Minute, pick(h, 0, 20)))
	}
	return driver.NewPlan(rules...)
}

// amended returns plan with another limit or schedule for its first quota.
func (h *history) amended(plan *driver.Plan) *driver.Plan {
	rules := slices.Clone(plan.Rules)
	if first := &rules[0]; first.Kind == driver.Calendar && h.IntN(2) == 0 && len(plan.Quotas.Rules) == 1 {
		first.Start = pick[int64](h, 0, 14*86400+3600, 25*86400+7200)
	} else {
		first.Limit = pick[int64](h, 1000, 1e6, 1e15)
	}
	return driver.NewPlan(rules...)
}

// The script and the Go arithmetic give the same answers, and the same ledger to the byte, to
// entries that fit and that do not, to merges of earlier copies, and to a clock that jumps. The
// script's small part stores just what its general part would.
func TestLedgerAgreesWithReference(t *testing.T) {
	s := startServer(t)
	stores := [3]weir.Store{
		new(weirtest.Store), weirredis.New(s.countingGeneral()),
		weirredis.New(s.editing("if usual ~= 0 then", "if false then"), weirredis.WithPrefix("general:")),
	}
	statuses, longest, calls := map[driver.Status]int{}, 0, 0
	for seed := range *histories {
		h, key := newHistory(3<<32+seed), keyOf(int(seed))
		plans := []*driver.Plan{h.quotaPlan(), h.quotaPlan(), h.quotaPlan()}[:pick(h, 1, 2, 3)]
		calm := seed%2 == 1 // mostly Takes under one plan, which are usual
		if calm {
			plans = plans[:1]
		}
		now, books, copies := time.Date(2030, 1, 30, 22, 0, 0, 0, time.UTC), pick(h, 2, 6, 200), [][]byte{nil}
		numbers, stamps := map[uint64]uint32{}, []int64{0}
		for range 300 {
			if calm && h.IntN(15) == 0 {
				plans[0] = h.amended(plans[0])
			}
			plan := h.IntN(len(plans))
			book := uint64(h.IntN(books)*len(plans)+plan+1) * 0x9e3779b97f4a7c15
			number := numbers[book] + pick[uint32](h, 0, 0, 0, 0, 0, 1, 30)
			op := driver.Op{Now: now, Plan: plans[plan], Cost: 1 + h.Int64N(20), Report: h.IntN(5) == 0, Entry: &driver.Entry{
				Book: book, Round: uint32(h.IntN(30) / 29), Number: number, Done: max(numbers[book], 9) - 9,
				History: pick[int64](h, 0, 0, 0, 0, 40), Since: now.UnixMilli() + 1000,
			}}
			if numbers[book] += uint32(min(h.IntN(9), 1)); h.IntN(10) == 0 {
				op.Entry = nil
			}
			switch n := h.IntN(100); {
			case n < 40:
			case calm && h.IntN(6) > 0:
				now = now.Add(h.span(1, time.Minute).Truncate(time.Millisecond)) // as fine as a stored skew
				op.Now = now
			case n < 45:
				op.Verb = driver.Peek
			case n < 60:
				op.Verb, op.Cost, op.Stamp = driver.Settle, 0, stamps[len(stamps)-1-h.IntN(min(len(stamps), 9))]
				op.Amount = pick(h, -5, 7, 300, 1+h.Int64N(50), 1+(driver.MaxCharge-1)*int64(h.IntN(40)/39))
			case n < 68:
				op.Verb, op.Amount, op.ID = driver.Grant, pick[int64](h, 100, 100, -60, 1e15), uint64(h.IntN(50))*0xbf58476d1ce4e5b9
				if op.Entry != nil {
					op.Entry.Book, op.Entry.Number, op.Entry.Done = cmp.Or(op.ID, h.Uint64()), 0, 0
				}
			case n < 74:
				op.Verb, op.ID = driver.Claim, 1+h.Uint64N(3)
			case n < 82:
				op.Verb, op.Plan, op.Entry = driver.Merge, driver.NewPlan(), &driver.Entry{Ledger: pick(h, copies...)}
			case n < 83:
				op.Verb = pick(h, driver.Reset, driver.Unthrottle)
			case n < 84 && books < 200:
				for _, store := range stores { // the store forgets
					must(t, store.Clear(t.Context(), key.Limiter))
				}
				continue
			default:
				if now = now.Add(pick(h, time.Millisecond, time.Second, time.Minute)); books < 200 {
					now = now.Add(pick(h, 0, 0, 0, time.Hour, 3*time.Hour, day, 9*day, 40*day, -time.Second, -2*day))
				}
				continue
			}
			h.note("%+v with %+v under %v", op, op.Entry, op.Plan.Rules)
			var got [3]driver.Result
			for i, store := range stores {
				var err error
				if got[i], err = store.Apply(t.Context(), key, op); err != nil {
					t.Fatalf("seed %d:\n%s%v", seed, &h.log, err)
				}
				if got[i].Forgetful = false; op.Verb > driver.Peek || got[i].Status != driver.Applied {
					got[i].At, got[i].Usage = 0, nil
				}
			}
			if !reflect.DeepEqual(got[0], got[1]) || !reflect.DeepEqual(got[0], got[2]) {
				t.Fatalf("seed %d:\n%sreference %+v\nRedis     %+v\ngeneral   %+v", seed, &h.log, got[0], got[1], got[2])
			}
			name := fmt.Sprintf("v1:api:%x", key.Client)
			if values := s.admin.MGet(t.Context(), "weir:"+name, "general:"+name).Val(); values[0] != values[1] {
				t.Fatalf("seed %d:\n%sstored  %x\ngeneral %x", seed, &h.log, values[0], values[1])
			}
			calls++
			statuses[got[0].Status]++
			copies, stamps, longest = append(copies, got[0].Ledger), append(stamps, got[0].Stamp), max(longest, len(got[0].Ledger))
		}
	}
	if len(statuses) != 4 || statuses[driver.Applied] < 2*statuses[driver.Stale] || longest < 2900 || longest > 3315 {
		t.Errorf("the statuses were %v, and the longest ledger had %d bytes", statuses, longest)
	}
	usual := calls - s.calls("echo")
	if t.Logf("%d of %d calls were usual", usual, calls); usual < calls/50 {
		t.Error("too few were, so this test shows little of that part")
	}
}
