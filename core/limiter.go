package weir

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/table"
)

// A Limiter is one budget for each client: mounted on two routes, they share
// it. It is safe for concurrent use and needs no Close. The zero Limiter is
// not usable; call [New].
type Limiter struct {
	budget *budget
	cost   int // from Costing, else 0
}

// A budget is the state that a Limiter shares with its Costing views.
type budget struct {
	settings atomic.Pointer[settings]
	name     string
	clock    *clock.Clock
	table    *table.Table // with a shared store, used only during outages
	shared   *shared      // nil in memory
	doctor   doctor
	bases    [kindCustom + 1]client // for Actors whose key is text

	mu        sync.Mutex // orders changes to settings
	defaults  []Option   // the registry's
	observers []func(Event)
}

// New returns a limiter that holds each client to rate. Its error names the
// rate or option that is wrong.
func New(rate Rate, opts ...Option) (*Limiter, error) {
	s, err := newSettings(rate, nil, opts)
	if err == nil {
		err = s.checkStoreHasName()
	}
	if err != nil {
		return nil, named(s.name, err)
	}
	l := newLimiter(s, nil)
	l.budget.doctor.logSettings()
	return l, nil
}

// MustNew is like [New] but panics on an error.
func MustNew(rate Rate, opts ...Option) *Limiter {
	return must(New(rate, opts...))
}

func must(l *Limiter, err error) *Limiter {
	if err != nil {
		panic(err)
	}
	return l
}

func newLimiter(s *settings, defaults []Option) *Limiter {
	b := &budget{name: s.name, clock: clock.New(s.now), defaults: defaults}
	b.publish(s)
	for kind := kindUser; kind <= kindCustom; kind++ {
		b.bases[kind] = client{budget: b, key: key{kind: kind}, textOnly: true}
	}
	b.doctor.init(&b.settings)
	b.table = table.New(b.clock, s.maxKeys, b.doctor.evicting)
	if s.store != nil {
		b.shared = newShared(b, s.store)
	}
	return &Limiter{budget: b}
}

// publish puts s in force.
func (b *budget) publish(s *settings) {
	s.plain = s.store == nil && s.observers == nil && !s.shadow && s.blockOnRefusal() == 0
	b.settings.Store(s)
}

// Reconfigure swaps the rate and all options at once, over the registry's
// defaults, and keeps the counters. The name, store and clock stay if they are
// left out; changing one is an error. After an error nothing has changed.
func (l *Limiter) Reconfigure(rate Rate, opts ...Option) error {
	b := l.budget
	s, err := newSettings(rate, b.defaults, opts)
	if err == nil {
		err = b.keepIdentity(s, opts)
	}
	if err != nil {
		return named(b.name, err)
	}
	b.mu.Lock()
	s.observers = append(s.observers, b.observers...)
	b.publish(s)
	b.table.SetMaxKeys(s.maxKeys)
	b.mu.Unlock()
	b.doctor.reconfigured()
	return nil
}

// keepIdentity gives s what cannot change, unless opts ask for a change.
func (b *budget) keepIdentity(s *settings, opts []Option) error {
	var asked settings
	if err := asked.apply(opts); err != nil {
		return err
	}
	old := b.settings.Load()
	switch {
	case asked.name != "" && asked.name != old.name:
		return fmt.Errorf("Reconfigure cannot change the name to %q", asked.name)
	case asked.store != nil && !sameStore(asked.store, old.store):
		return errors.New("Reconfigure cannot change the store")
	case asked.now != nil && !b.clock.Follows(asked.now):
		return errors.New("Reconfigure cannot change the clock")
	}
	s.name, s.store, s.now = old.name, old.store, old.now
	return nil
}

func sameStore(a, b Store) bool {
	if reflect.ValueOf(a).Comparable() {
		return a == b
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b) // all that can be told without a panic
}

// observe adds an observer that outlasts Reconfigure.
func (b *budget) observe(fn func(Event)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.observers = append(b.observers, fn)
	s := *b.settings.Load()
	s.observers = append(slices.Clip(s.observers), fn)
	b.publish(&s)
}

// Costing returns a view of l that charges each request n, in place of any
// [WithCost], to the same budget. Mount it on an expensive route instead of l,
// or the route pays both. It panics if n is below 1.
func (l *Limiter) Costing(n int) *Limiter {
	if n < 1 {
		panic(named(l.budget.name, fmt.Errorf("Costing(%d): the cost must be at least 1", n)))
	}
	return &Limiter{budget: l.budget, cost: n}
}

// Actor returns the client behind r, with its rate. If r is skipped or exempt,
// the Actor's Take, Peek and Wait always pass.
func (l *Limiter) Actor(r Request) Actor {
	c := new(client)
	r.settings = l.budget.settings.Load()
	if l.budget.identify(r, c); c.skipped {
		l.budget.keyAndRate(r, c) // for Reset and Block
	}
	return c.actor()
}

// Key returns the client for which the function given to [By] returns key. It
// also serves jobs, queues and anything else that has no request.
func (l *Limiter) Key(key string) Actor {
	return Actor{base: &l.budget.bases[kindCustom], text: key}
}

// User returns the client that [ByUser] knows by id.
func (l *Limiter) User(id string) Actor {
	return Actor{base: &l.budget.bases[kindUser], text: id}
}

// Header returns the client that sends value in the header given to [ByHeader].
func (l *Limiter) Header(value string) Actor {
	return Actor{base: &l.budget.bases[kindHeader], text: value}
}

// IP returns the client at addr, or for IPv6 the network around it.
func (l *Limiter) IP(addr netip.Addr) Actor {
	c := &client{budget: l.budget}
	c.key.setAddress(addr.Unmap(), l.budget.settings.Load().ipv6Bits)
	return c.actor()
}

// ClientIP returns the address of the client behind r under l's proxy
// settings, or the zero Addr if it has none.
func (l *Limiter) ClientIP(r Request) netip.Addr {
	r.settings = l.budget.settings.Load()
	return r.ClientIP()
}

// Clear resets every client, on a shared store for all replicas. That may take
// a scan of the store, so ctx bounds it and the store timeout does not.
func (l *Limiter) Clear(ctx context.Context) error {
	l.budget.table.Clear()
	if l.budget.shared != nil {
		return l.budget.shared.clear(ctx)
	}
	return nil
}
