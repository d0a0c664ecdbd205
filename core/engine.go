package weir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/lookup"
)

// An engine is the working part of a limiter: its settings and its clients'
// quota. A Limiter and all its Costing views have the same one.
type engine struct {
	// settings is swapped whole, under mu. The name, store and clock in it never change.
	settings atomic.Pointer[settings]
	backend  *backend.Backend
	clock    *clock.Clock
	name     string
	serial   uint64 // unique; locks of several engines are taken in this order
	doctor   doctor
	// provisional is nil until one of the engine's charges has had to wait for
	// another limiter's decision while refusals start blocks.
	provisional atomic.Pointer[provisionalCharges]
	// lines is nil until somebody has had to wait.
	lines atomic.Pointer[lines]
	// outbound is set once it has paced a call, whose client only [Limiter.Key] finds.
	outbound atomic.Bool
	// Figures for Status.
	metered, lookupErrors atomic.Uint64

	mu        sync.Mutex
	defaults  []Option      // the registry's
	observers []func(Event) // those that outlast Reconfigure
}

var engines atomic.Uint64

func newEngine(s *settings, defaults []Option) *engine {
	e := &engine{name: s.name, serial: engines.Add(1), clock: clock.New(s.now), defaults: defaults}
	e.useLookup(s, nil)
	e.settings.Store(s)
	e.doctor.init(&e.settings)
	var remote backend.Remote
	if s.store != nil {
		remote = storeCalls{s.store, s.name}
	}
	e.backend = backend.New(e.clock, s.forBackend(), remote, s.panel, e.doctor.evicting)
	return e
}

func (e *engine) reconfigure(rate Rate, opts []Option) error {
	s, err := newSettings(rate, e.defaults, opts)
	if err == nil {
		err = cmp.Or(e.keepIdentity(s, opts), s.checkStoreSupports())
	}
	if err != nil {
		return err
	}
	e.mu.Lock()
	s.observers = append(s.observers, e.observers...)
	e.useLookup(s, e.settings.Load())
	e.settings.Store(s)
	e.backend.Configure(s.forBackend())
	e.mu.Unlock()
	e.lines.Load().wakeAll()
	e.doctor.reconfigured()
	return nil
}

// keepIdentity gives s what cannot change, unless opts ask for a change.
func (e *engine) keepIdentity(s *settings, opts []Option) error {
	var asked settings
	if err := asked.apply(opts); err != nil {
		return err
	}
	old := e.settings.Load()
	switch {
	case asked.name != "" && asked.name != old.name:
		return fmt.Errorf("Reconfigure cannot change the name to %q", asked.name)
	case asked.store != nil && !sameStore(asked.store, old.store):
		return errors.New("Reconfigure cannot change the store")
	case asked.now != nil && !e.clock.Follows(asked.now):
		return errors.New("Reconfigure cannot change the clock")
	}
	s.name, s.store, s.panel, s.now = old.name, old.store, old.panel, old.now
	return nil
}

func sameStore(a, b Store) bool {
	if reflect.ValueOf(a).Comparable() {
		return a == b
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b) // all that can be told without a panic
}

// prepareOrOwn returns nil, meaning the limiter's own, for a rate that is zero, or
// invalid, or more than the store can do.
func (e *engine) prepareOrOwn(rate *Rate) *preparedRate {
	if rate.count == 0 {
		return nil
	}
	prepared, err := prepare(rate)
	if err == nil && !onlyRolls(prepared.plan) {
		if err = supports(e.settings.Load().store, prepared.plan); err == nil && prepared.plan.Calendars != nil {
			e.doctor.sawCalendar()
		}
	}
	if err != nil {
		e.doctor.invalidRate(err)
		return nil
	}
	return prepared
}

// observe adds an observer that outlasts Reconfigure.
func (e *engine) observe(fn func(Event)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.observers = append(e.observers, fn)
	s := *e.settings.Load()
	s.observers = append(slices.Clip(s.observers), fn)
	e.settings.Store(&s)
}

// useLookup gives s a cache for its lookup. That is the one of the settings that
// it replaces, if both have the same Option, so that a reload forgets nobody.
func (e *engine) useLookup(s, old *settings) {
	switch {
	case s.lookup == nil:
	case old != nil && old.lookup == s.lookup:
		s.lookedUp = old.lookedUp
	default:
		find := s.lookup.find
		s.lookedUp = lookup.New(func(ctx context.Context, id string) (*preparedRate, error) {
			failed := true // by a panic too
			defer func() {
				if failed {
					e.lookupErrors.Add(1)
					e.doctor.lookupFailed()
				}
			}()
			rate, err := find(ctx, id)
			if failed = err != nil; failed {
				return nil, err
			}
			return e.prepareOrOwn(&rate), nil
		}, isCustomers, s.lookup.ttl, e.clock)
	}
}

// isCustomers reports whether a rate marks a real customer: Deny is also the natural
// answer for an id that is made up.
func isCustomers(rate *preparedRate) bool { return !rate.rate.is(deny) }
