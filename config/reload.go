package weirconfig

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/spec"
	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// Reload applies the file and its keys files as they are now, and keeps the
// counters. After an error the running limits stay in force, but each keys file that
// suits them has been applied, so that no mistake elsewhere holds up a revocation.
//
// It refuses a file that looks half written. So a file may drop a route, a limiter
// or its last lines only if it ends with the line "...", and never a limiter that
// the program has asked the registry for.
func (l *Limits) Reload() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	content, err := yamltree.ReadFile(l.path)
	if err == nil {
		err = l.apply(content)
	}
	if err != nil {
		l.applyKeys()
	}
	l.refusal.Store(&err)
	return err
}

// ReloadError returns why the last reload, by [Limits.Reload] or [Limits.Watch], was
// refused, or nil if the files are in force. It never waits, so it suits a metric.
func (l *Limits) ReloadError() error { return *l.refusal.Load() }

// apply puts content in force. l.mu must be held.
func (l *Limits) apply(content []byte) error {
	file, err := spec.Parse(l.path, content)
	if err != nil {
		return err
	}
	if err := l.code.checkProxy(file); err != nil {
		return err
	}
	next := newVersion(file)
	if next.keys, err = file.ReadKeys(); err != nil {
		return err
	}
	running := l.inForce.Load()
	if running == nil {
		running = &version{File: new(spec.File)}
	} else if err := checkComplete(running, next, l.content, content); err != nil {
		return err
	}
	if err = l.install(running, next); err == nil {
		l.content = content
	}
	return err
}

// applyKeys puts in force, under the running file, each of its keys files that has changed
// and can be used. l.mu must be held.
func (l *Limits) applyKeys() {
	running := l.inForce.Load()
	if running == nil {
		return
	}
	next := newVersion(running.File)
	next.keys = maps.Clone(running.keys)
	for path, old := range running.keys {
		if next.stamps[path] == running.stamps[path] {
			continue
		}
		if keys, problems := running.ReadKeysFile(path); problems == nil && checkKeysEnding(path, old, keys) == nil {
			next.keys[path] = keys
		} else {
			next.stamps[path] = running.stamps[path]
		}
	}
	if !maps.Equal(next.keys, running.keys) && l.install(running, next) == nil {
		l.code.log().Info("weir: the keys were reloaded, though not the limits", "file", l.path)
	}
}

// install puts next in place of running. l.mu must be held.
func (l *Limits) install(running, next *version) error {
	options, err := l.rehearse(running.File, next)
	if err != nil {
		return err
	}

	// Removals and additions go first: they alone can still fail, the additions only
	// if code takes a name meanwhile.
	moved := l.leavingMemory(running, next)
	if err := l.registry.Remove(append(droppedLimiters(running.File, next.File), moved...)...); err != nil && moved != nil {
		return next.Errorf(0, "a first quota for %q means a new limiter; %s", moved, strings.TrimPrefix(err.Error(), "weir: "))
	} else if err != nil {
		return next.Errorf(0, "%s, and shadow: true stops it refusing", strings.TrimPrefix(err.Error(), "weir: "))
	}
	for _, def := range next.Limiters {
		if next.limiters[def.Name] = running.limiters[def.Name]; next.limiters[def.Name] == nil || slices.Contains(moved, def.Name) {
			if next.limiters[def.Name], err = l.registry.For(def.Name).Rate(def.Rate()).With(options[def.Name]...).Register(); err != nil {
				return err
			}
		}
	}
	for _, def := range next.Limiters {
		if limiter := running.limiters[def.Name]; limiter == next.limiters[def.Name] {
			if err := limiter.Reconfigure(def.Rate(), options[def.Name]...); err != nil {
				return err
			}
		}
	}
	next.buildGates()
	l.inForce.Store(next)

	for _, name := range moved {
		l.code.log().Warn("weir: the limiter has moved to the store with its first quota, so its throttles and blocks start afresh", "limiter", name)
	}
	logged := running.Findings()
	for _, f := range next.Findings() {
		if !slices.Contains(logged, f) {
			l.code.log().Warn("weir: "+f.Message, "code", f.Code, "limiter", f.Limiter, "file", l.path, "fix", f.Fix)
		}
	}
	return nil
}

// rehearse builds every limiter of next in a registry of its own, silently, and
// returns the options with which that worked.
func (l *Limits) rehearse(running *spec.File, next *version) (map[string][]weir.Option, error) {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(l.code.Limiters)) {
		if next.Limiter(name) == nil {
			errs = append(errs, next.Errorf(0, "Code.Limiters has options for %q, which the file does not define%s", name, didYouMean(name, next.Names())))
		}
	}
	taken := map[string]bool{}
	for _, limiter := range l.registry.Limiters() {
		taken[limiter.Name()] = running.Limiter(limiter.Name()) == nil
	}
	stage, options, inMemory := l.code.newRegistry(), map[string][]weir.Option{}, []*spec.Limiter{}
	for _, def := range next.Limiters {
		opts, shared, err := l.try(stage, next, def)
		switch options[def.Name] = opts; {
		case err != nil:
			errs = append(errs, err)
		case taken[def.Name]:
			errs = append(errs, next.Errorf(def.Line, "limiter %q: the program has registered that name itself", def.Name))
		case !shared:
			inMemory = append(inMemory, def)
		}
	}
	for _, def := range inMemory {
		// Among the defaults, it is for whichever limiters have a store.
		if s, ok := def.StoreSetting(len(inMemory) == len(next.Limiters)); ok && !l.code.doesWithout(def, s.Key) {
			errs = append(errs, next.Errorf(s.Line, "limiter %q: %s needs %s", def.Name, s.Key, l.code.storeNeeded()))
		}
	}
	return options, errors.Join(errs...)
}

// try builds one limiter in stage, and returns its options and whether it has a store.
func (l *Limits) try(stage *weir.Registry, f *version, def *spec.Limiter) (opts []weir.Option, shared bool, err error) {
	if opts, err = l.code.options(f, def); err != nil {
		return nil, false, err
	}
	trial, err := stage.For(def.Name).Rate(def.Rate()).With(opts...).With(spec.Silent, spec.InMemory).Register()
	if err != nil {
		return nil, false, f.Errorf(def.Line, "%s", strings.TrimPrefix(err.Error(), "weir: "))
	}
	if trial.Status().Shared {
		return opts, true, nil
	}
	withStore, err := l.keepQuotas(f, def, trial, opts)
	if withStore == nil {
		return opts, false, err
	}
	return append(opts, withStore), true, nil
}
