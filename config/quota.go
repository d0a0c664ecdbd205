package weirconfig

import (
	"slices"

	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// keepQuotas returns the option that gives def a store, or nil if it may do without.
// trial was built from def and opts, and has none. l.mu must be held.
func (l *Limits) keepQuotas(f *version, def *spec.Limiter, trial *weir.Limiter, opts []weir.Option) (weir.Option, error) {
	quotas := def.Quotas()
	switch {
	case quotas == nil || l.code.DoWithout != nil:
		return nil, nil
	case l.code.QuotaStore == nil:
		// The core knows which quotas need a store, but would meet a plan only with its first client.
		for _, q := range quotas {
			if trial.Reconfigure(q.Rate, slices.Concat(opts, []weir.Option{spec.Silent})...) != nil {
				return nil, f.Errorf(q.Line, "limiter %q: %v needs %s; to hand the quota out again at each restart, add without_findings: [%s]",
					def.Name, q.Rate, l.code.storeNeeded(), spec.InMemoryCode)
			}
		}
		return nil, nil
	case l.quotaStore == nil:
		store, err := l.code.QuotaStore()
		if err != nil {
			return nil, f.Errorf(quotas[0].Line, "limiter %q: %v", def.Name, err)
		}
		l.quotaStore = store
	}
	return weir.WithStore(l.quotaStore), nil
}

// leavingMemory names the running limiters that next moves to [Code.QuotaStore]. They
// have to be replaced, since a limiter never changes its store.
func (l *Limits) leavingMemory(running, next *version) (names []string) {
	for _, def := range next.Limiters {
		if limiter := running.limiters[def.Name]; limiter != nil && l.quotaStore != nil && !limiter.Status().Shared && def.Quotas() != nil {
			names = append(names, def.Name)
		}
	}
	return names
}
