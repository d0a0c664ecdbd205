package weir

import (
	"container/list"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/doctor"
)

// A Definition describes a limiter until it is registered. Unless told
// otherwise, it allows each address 60 requests a minute. Build each from one
// goroutine.
type Definition struct {
	registry *Registry
	name     string
	limit    int
	every    time.Duration
	rate     Rate
	calls    struct{ limit, every, rate int } // of the methods of those names
	opts     []Option                         // guarded by registry.mu, since Doctor reads them
	place    *list.Element                    // in registry.pending
}

// For begins the definition of a limiter. End it with [Definition.Register] or
// [Definition.MustRegister].
func (r *Registry) For(name string) *Definition {
	d := &Definition{registry: r, name: name, limit: 60, every: time.Minute}
	r.mu.Lock()
	defer r.mu.Unlock()
	d.place = r.pending.PushBack(d)
	return d
}

// Limit sets the limit of a [Window].
func (d *Definition) Limit(n int) *Definition {
	d.limit, d.calls.limit = n, d.calls.limit+1
	return d
}

// Every sets the length of a [Window].
func (d *Definition) Every(per time.Duration) *Definition {
	d.every, d.calls.every = per, d.calls.every+1
	return d
}

// Rate sets any rate, in place of Limit and Every. Call it once: [Rate.And] joins several.
func (d *Definition) Rate(rate Rate) *Definition {
	d.rate, d.calls.rate = rate, d.calls.rate+1
	return d
}

// ByIP adds the option [ByIP].
func (d *Definition) ByIP() *Definition { return d.With(ByIP()) }

// ByUser adds the option [ByUser].
func (d *Definition) ByUser() *Definition { return d.With(ByUser()) }

// ByAPIKey adds the option [ByHeader].
func (d *Definition) ByAPIKey(header string) *Definition { return d.With(ByHeader(header)) }

// By adds the option [By].
func (d *Definition) By(fn func(Request) string) *Definition { return d.With(By(fn)) }

// TrustedProxies adds the option [WithTrustedProxies].
func (d *Definition) TrustedProxies(n int) *Definition { return d.With(WithTrustedProxies(n)) }

// With adds options, which apply after the registry's defaults.
func (d *Definition) With(opts ...Option) *Definition {
	d.registry.mu.Lock()
	defer d.registry.mu.Unlock()
	d.opts = append(d.opts, opts...)
	return d
}

// Register builds the limiter and adds it to the registry. A name can be
// registered only once.
func (d *Definition) Register() (*Limiter, error) {
	r := d.registry
	r.mu.Lock()
	r.pending.Remove(d.place) // harmless a second time
	r.mu.Unlock()

	l, err := r.register(d)
	if err != nil {
		return nil, named(d.name, err)
	}
	l.engine.examine()
	return l, nil
}

// MustRegister is like [Definition.Register] but panics on an error.
func (d *Definition) MustRegister() *Limiter { return must(d.Register()) }

func (d *Definition) settings() (*settings, error) {
	rate := d.rate
	switch calls := d.calls; {
	case max(calls.limit, calls.every, calls.rate) > 1:
		return nil, errors.New("Rate, Limit or Every is given twice, which would drop the first; join rates with And, as in Rate(a.And(b))")
	case calls.rate == 0:
		rate = Window(d.limit, d.every)
	case calls.limit+calls.every > 0:
		return nil, errors.New("Rate is given with Limit or Every; use one or the other")
	}
	s, err := newSettings(rate, d.registry.defaults, append([]Option{WithName(d.name)}, d.opts...))
	if err == nil && s.name != d.name {
		err = fmt.Errorf("WithName(%q) differs from the name given to For", s.name)
	}
	return s, err
}

// neverRegistered returns the finding for d, and whether it is to be shown.
func (d *Definition) neverRegistered() (doctor.Finding, bool) {
	var s settings
	_ = s.apply(slices.Concat(d.registry.defaults, d.opts)) // Register reports any error
	return (&doctor.Profile{Limiter: d.name, Silenced: s.silenced}).Finding(doctor.NeverRegistered, "")
}

func (r *Registry) register(d *Definition) (*Limiter, error) {
	s, err := d.settings()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters[d.name] != nil {
		return nil, errors.New("the name is already registered; choose another, or change that limiter with Reconfigure")
	}
	l := newLimiter(s, r.defaults)
	for _, fn := range r.observers {
		l.engine.observe(fn)
	}
	if r.limiters == nil {
		r.limiters = map[string]*registered{}
	}
	r.limiters[d.name] = &registered{limiter: l}
	return l, nil
}
