package weirstore_test

import (
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
)

func TestExpiresIsWhenAValueHoldsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(*fixture)
		want time.Duration // from the store's time at the end
	}{
		"a window, from its newest hit": {func(f *fixture) {
			f.allowed(ada, window, 1, 2)
			f.advance(20 * time.Second)
			f.allowed(ada, window, 1, 1)
		}, time.Minute},
		"a bucket, when it is full": {func(f *fixture) { f.allowed(ada, bucket, 2, 3) }, 20 * time.Second},
		"joined rates, the longest": {func(f *fixture) { f.allowed(ada, joined, 1, 2) }, time.Hour},
		"a block that outlasts the window": {func(f *fixture) {
			f.allowed(ada, window, 3, 0)
			f.apply(ada, driver.Op{Plan: window, Cost: 1, Span: int64(time.Hour)})
		}, time.Hour},
		"after a step back": {func(f *fixture) {
			f.allowed(ada, window, 1, 2)
			f.advance(-time.Hour)
			f.allowed(ada, window, 1, 1)
		}, time.Minute},
		"on a replica that is a little behind": {func(f *fixture) {
			f.allowed(ada, window, 1, 2)
			f.advance(-time.Second)
			f.allowed(ada, window, 1, 1)
		}, time.Minute + time.Second},
		"under a given clock, which may stand still": {func(f *fixture) {
			f.apply(ada, driver.Op{Plan: window, Cost: 1, Now: start.AddDate(-1, 0, 0)})
		}, 10 * time.Minute},
		"under a given clock and a long rate": {func(f *fixture) {
			f.apply(ada, driver.Op{Plan: joined, Cost: 1, Now: start.AddDate(1, 0, 0)})
		}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c.do(f)
			if got := f.writes[len(f.writes)-1].Expires.Sub(f.now); got != c.want {
				t.Errorf("expires in %v, want %v", got, c.want)
			}
		})
	}
}

func TestARefundOfEverythingDeletesTheValue(t *testing.T) {
	f := newFixture(t)
	charge := f.allowed(ada, joined, 2, 1)
	f.apply(ada, driver.Op{Verb: driver.Settle, Plan: joined, Cost: 2, At: charge.At, Backlog: charge.Backlog})
	if value, kept := f.byKey[ada]; kept {
		t.Errorf("kept %x", value)
	}
}

func TestAPeekOrARefusalWritesNothing(t *testing.T) {
	for name, rules := range map[string]*driver.Plan{"window": window, "bucket": bucket, "joined": joined} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			unwritten := func(what string, args driver.Op, refused bool) {
				t.Helper()
				f.advance(time.Second)
				f.writes, args.Plan = nil, rules
				if result := f.apply(ada, args); result.Wait > 0 != refused || len(f.writes) > 0 {
					t.Errorf("%s: got %+v and %d writes", what, result, len(f.writes))
				}
			}
			unwritten("a Peek at a new client", driver.Op{Cost: 1, Verb: driver.Peek}, false)
			f.apply(ada, driver.Op{Plan: rules, Cost: 3})
			unwritten("a refused Peek", driver.Op{Cost: 3, Verb: driver.Peek}, true)
			unwritten("a refusal", driver.Op{Cost: 3}, true)
			f.apply(ada, driver.Op{Verb: driver.Block, Span: int64(time.Minute)})
			unwritten("a refusal in a block", driver.Op{Cost: 1, Span: int64(time.Hour)}, true)
			f.advance(time.Minute)
			unwritten("an allowed Peek", driver.Op{Cost: 1, Verb: driver.Peek}, false)
		})
	}
}
