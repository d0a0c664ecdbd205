package weir

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
)

// A Registry holds limiters by name: define each once, and apply it anywhere.
// It is safe for concurrent use.
type Registry struct {
	defaults []Option

	mu        sync.RWMutex
	limiters  map[string]*registered
	pending   list.List // of each *Definition begun but not registered
	observers []func(Event)
}

type registered struct {
	limiter *Limiter
	asked   atomic.Bool // for by name, so the program may be relying on it
}

// NewRegistry returns an empty registry whose limiters start from defaults.
func NewRegistry(defaults ...Option) *Registry {
	return &Registry{defaults: slices.Clone(defaults)}
}

// Get returns the limiter of that name. Its error lists the known names.
func (r *Registry) Get(name string) (*Limiter, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if entry := r.limiters[name]; entry != nil {
		if !entry.asked.Load() {
			entry.asked.Store(true)
		}
		return entry.limiter, nil
	}
	return nil, fmt.Errorf("weir: no limiter is named %q; the known names are %q, and For(%[1]q)…MustRegister() adds it",
		name, slices.Sorted(maps.Keys(r.limiters)))
}

// MustGet is like [Registry.Get] but panics on an error.
func (r *Registry) MustGet(name string) *Limiter { return must(r.Get(name)) }

// MustSelect returns the limiters of the given names, in that order, for an
// adapter's Limit. It panics with the error of [Registry.Get].
func (r *Registry) MustSelect(names ...string) []*Limiter {
	limiters := make([]*Limiter, len(names))
	for i, name := range names {
		limiters[i] = r.MustGet(name)
	}
	return limiters
}

// Limiters returns all registered limiters, sorted by name.
func (r *Registry) Limiters() []*Limiter {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var limiters []*Limiter
	for _, name := range slices.Sorted(maps.Keys(r.limiters)) {
		limiters = append(limiters, r.limiters[name].limiter)
	}
	return limiters
}

// Remove takes the named limiters out of the registry, so that the names are free
// again. It returns an error, and removes none, if the program has asked for one by
// its name, as [Registry.Get] and an adapter's Named do, since it may ask again. Unknown
// names are ignored, and a removed limiter still works for whoever holds it.
func (r *Registry) Remove(names ...string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		if entry := r.limiters[name]; entry != nil && entry.asked.Load() {
			return named(name, errors.New("the program has asked for it by name, so removing it takes a restart"))
		}
	}
	for _, name := range names {
		delete(r.limiters, name)
	}
	return nil
}

// TooManyAttempts records a hit for req on the named limiter, and reports
// whether it was refused. It is true with any error. There is no response to
// judge, so the hit counts even under [WithCountOnly].
func (r *Registry) TooManyAttempts(name string, req Request) (bool, error) {
	l, err := r.Get(name)
	if err != nil {
		return true, err
	}
	var c charge
	if c.prepare(l, nil, req, new(time.Time)); c.key.Kind() == clientkey.Ambiguous {
		err = c.takeUnderCeiling(req.Context(), &c.decision)
	} else {
		err = c.conclude(req.Context(), &c.decision, c.decide(req.Context(), &c.decision))
	}
	after := changes{req.Context(), c.failures}
	after.confirm(&c.payer, &c.decision)
	return !c.decision.Allowed, err
}

// ResetFor clears the hits and any block of req's client on the named limiter.
// After a sign-in, reset the account and never the address: a guesser could
// clear an address by signing in to an account of their own. The key is found
// afresh, so a key function must give the same result after the handler's work.
// If it finds the body consumed or the field ambiguous, that is an error and nothing is
// cleared. To avoid the first, take [Limiter.Actor] before reading the body, and Reset that.
func (r *Registry) ResetFor(name string, req Request) error {
	l, err := r.Get(name)
	if err != nil {
		return err
	}
	return l.Actor(req).Reset(req.Context())
}

// Clear calls [Limiter.Clear] on every limiter.
func (r *Registry) Clear(ctx context.Context) error { return r.each(ctx, (*Limiter).Clear) }

// Flush calls [Limiter.Flush] on every limiter.
func (r *Registry) Flush(ctx context.Context) error { return r.each(ctx, (*Limiter).Flush) }

func (r *Registry) each(ctx context.Context, do func(*Limiter, context.Context) error) error {
	var errs []error
	for _, l := range r.Limiters() {
		errs = append(errs, do(l, ctx))
	}
	return errors.Join(errs...)
}

// Observe adds an observer, as [WithObserver] does, to every limiter that is
// or will be registered. It outlasts [Limiter.Reconfigure].
func (r *Registry) Observe(fn func(Event)) {
	if fn == nil {
		panic("weir: Observe: the function is nil")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observers = append(r.observers, fn)
	for _, entry := range r.limiters {
		entry.limiter.engine.observe(fn)
	}
}

// Doctor returns the findings of every limiter, and one for each definition
// that was never registered.
func (r *Registry) Doctor() []Finding {
	var findings []Finding
	for _, l := range r.Limiters() {
		findings = append(findings, l.Doctor()...)
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	for e := r.pending.Front(); e != nil; e = e.Next() {
		if f, shown := e.Value.(*Definition).neverRegistered(); shown {
			findings = append(findings, Finding(f))
		}
	}
	return findings
}
