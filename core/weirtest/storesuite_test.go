package weirtest

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestSuitePassesMemory(t *testing.T) { TestStore(t, nil) }

func TestSuitePassesStore(t *testing.T) {
	TestStore(t, func(*testing.T) weir.Store { return new(Store) })
}

func TestSuitePassesAStoreWithOnlyFiveMethods(t *testing.T) {
	TestStore(t, func(*testing.T) weir.Store { return struct{ weir.Store }{new(Store)} })
}

func TestSuiteCatchesFaults(t *testing.T) {
	for name, fault := range map[string]func(*weir.StoreTake){
		"window":       func(a *weir.StoreTake) { a.Now = a.Now.Truncate(time.Microsecond) },
		"free":         func(a *weir.StoreTake) { a.Peek = false },
		"joined":       func(a *weir.StoreTake) { a.Rules = a.Rules[:1] },
		"block-for":    func(a *weir.StoreTake) { a.BlockFor = 0 },
		"clear":        func(a *weir.StoreTake) { a.Key.Limiter = "" },
		"reset":        func(a *weir.StoreTake) { a.Key.Client = [16]byte{} },
		"clock-still":  func(a *weir.StoreTake) { a.Now = time.Time{} },
		"window-exact": func(a *weir.StoreTake) { a.Cost = 1 },
	} {
		wantCaught(t, name, &faultyStore{fault: fault})
	}
	for name, fault := range map[string]func(*weir.StoreSettle){
		"settle-lower":    func(a *weir.StoreSettle) { a.Cost = 0 },
		"settle-higher":   func(a *weir.StoreSettle) { a.Rules = a.Rules[:1] },
		"settle-debt":     func(a *weir.StoreSettle) { a.Cost = min(a.Cost, 10_000) },
		"calendar-refund": func(a *weir.StoreSettle) { a.At = a.Now },
		"places":          func(a *weir.StoreSettle) { a.Place = 0 },
	} {
		wantCaught(t, name, &faultySettler{fault: fault})
	}
}

func wantCaught(t *testing.T, name string, store weir.Store) {
	cases := slices.Concat(storeCases, meteringCases, leasingCases)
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

type faultySettler struct {
	Store
	fault func(*weir.StoreSettle)
}

func (s *faultySettler) Settle(ctx context.Context, args weir.StoreSettle) error {
	s.fault(&args)
	return s.Store.Settle(ctx, args)
}

type faultyStore struct {
	Store
	fault func(*weir.StoreTake)
}

func (s *faultyStore) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	s.fault(&args)
	return s.Store.Take(ctx, args)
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
