package weirtest

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

func TestSuitePassesMemory(t *testing.T) { TestStore(t, nil) }

func TestSuitePassesStore(t *testing.T) {
	TestStore(t, func(*testing.T) weir.Store { return new(Store) })
}

func TestSuiteCatchesFaults(t *testing.T) {
	first := func(op *driver.Op) { op.Plan = driver.NewPlan(op.Plan.Rules[0]) }
	for name, store := range map[string]faultyStore{
		"window":        {verb: driver.Take, fault: func(op *driver.Op) { op.Now = op.Now.Truncate(time.Microsecond) }},
		"free":          {verb: driver.Peek, fault: func(op *driver.Op) { op.Verb = driver.Take }},
		"joined":        {verb: driver.Take, fault: first},
		"block-for":     {verb: driver.Take, fault: func(op *driver.Op) { op.Span = 0 }},
		"reset":         {verb: driver.Reset, fault: func(op *driver.Op) { op.Verb = driver.Unblock }},
		"clock-still":   {verb: driver.Take, fault: func(op *driver.Op) { op.Now = time.Time{} }},
		"window-exact":  {verb: driver.Take, fault: func(op *driver.Op) { op.Cost = 1 }},
		"settle-lower":  {verb: driver.Settle, fault: func(op *driver.Op) { op.Actual = 0 }},
		"settle-higher": {verb: driver.Settle, fault: func(op *driver.Op) { op.Actual = op.Cost }},
		"settle-debt":   {verb: driver.Settle, fault: func(op *driver.Op) { op.Actual = min(op.Actual, 10_000) }},
		"entries":       {verb: driver.Take, fault: func(op *driver.Op) { op.Entry = nil }},
		"grant":         {verb: driver.Grant, fault: func(op *driver.Op) { op.ID, op.Entry = 0, nil }},
		"places":        {verb: driver.Settle, fault: func(op *driver.Op) { op.Place = 0 }},
	} {
		store.Store = new(Store)
		wantCaught(t, name, &store)
	}
}

func wantCaught(t *testing.T, name string, store weir.Store) {
	cases := slices.Concat(storeCases, meteringCases, ledgerCases)
	c := cases[slices.IndexFunc(cases, func(c storeCase) bool { return c.name == name })]
	v := &verdict{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.check(v, store)
	}()
	if <-done; !v.Failed() {
		t.Errorf("%s passed a store that breaks its rule", name)
	}
}

type faultyStore struct {
	weir.Store
	verb  driver.Verb
	fault func(*driver.Op)
}

func (s *faultyStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if op.Verb == s.verb {
		s.fault(&op)
	}
	return s.Store.Apply(ctx, key, op)
}

// A verdict notes a failure instead of failing the test.
type verdict struct {
	testing.TB
	failed atomic.Bool
}

func (v *verdict) Failed() bool          { return v.failed.Load() }
func (v *verdict) Log(...any)            {}
func (v *verdict) Errorf(string, ...any) { v.failed.Store(true) }
func (v *verdict) Fatalf(string, ...any) { v.Fatal() }
func (v *verdict) Fatal(...any) {
	v.failed.Store(true)
	runtime.Goexit()
}
