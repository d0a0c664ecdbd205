package weir

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/line"
	"github.com/weir/weir/core/internal/lookup"
	"github.com/weir/weir/core/internal/rates"
	"github.com/weir/weir/core/internal/unsettled"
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
	doctor   doctor.Doctor
	// provisional is nil until one of the engine's charges has had to wait for
	// another limiter's decision while refusals start blocks.
	provisional atomic.Pointer[unsettled.Locks]
	lines       line.Lines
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
	e.doctor.Examine(s.forDoctor())
	e.backend = backend.New(s.name, e.clock, s.forBackend(), s.store, s.panel, func() { e.doctor.Note(doctor.KeysEvicted, "") })
	return e
}

// examine looks for mistakes in a new limiter. Its constructor must call it directly.
func (e *engine) examine() {
	if e.doctor.Log(); e.settings.Load().store != nil {
		return // its counts outlast it, wherever it was built
	}
	if decided := e.doctor.WatchBuilder(); decided != nil {
		e.observe(func(Event) { decided() })
	}
}

func (e *engine) reconfigure(rate Rate, opts []Option) error {
	s, err := newSettings(rate, e.defaults, opts)
	if err == nil {
		err = e.keepIdentity(s, opts)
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
	e.lines.WakeAll()
	e.doctor.Examine(s.forDoctor())
	e.doctor.Log()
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

// prepareOrOwn returns nil, meaning the limiter's own, for a rate that is zero or invalid.
func (e *engine) prepareOrOwn(rate *Rate) *rates.Prepared {
	if len(rate.rules.Rules()) == 0 {
		return nil
	}
	prepared, err := rate.rules.Prepare()
	if err != nil {
		e.doctor.Note(doctor.RateInvalid, err.Error())
	} else if prepared.Plan.Calendars != nil {
		e.doctor.SawCalendar()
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
		s.lookedUp = lookup.New(func(ctx context.Context, id string) (*rates.Prepared, error) {
			failed := true // by a panic too
			defer func() {
				if failed {
					e.lookupErrors.Add(1)
					e.doctor.Note(doctor.LookupFailed, "")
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
func isCustomers(rate *rates.Prepared) bool { return !rate.Is(rates.Deny) }
