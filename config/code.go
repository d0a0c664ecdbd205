package weirconfig

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// Code supplies what a file cannot. Every field is optional, but a file that
// needs one which is missing does not load.
type Code struct {
	// Defaults are the registry's: [weir.WithStore], [weir.WithUser] and the
	// like. The file's settings come after them. Leave plain data to the file,
	// whose "shadow: false" cannot undo a [weir.WithShadow] here.
	Defaults []weir.Option
	// Limiters has further options, such as [weir.WithCost], by limiter name.
	// The file must define each of the names.
	Limiters map[string][]weir.Option
	// Keys has the function for each "key: custom:NAME", by NAME. See [weir.By].
	Keys map[string]func(weir.Request) string
	// KnownKeys checks the values of every header key, unless its limiter has
	// "known_keys: false". See [weir.WithKnownKeys].
	KnownKeys func(string) bool
	// Plan names a request's plan. A name that is not among a limiter's plans
	// means that limiter's own rate.
	Plan func(weir.Request) string
	// QuotaStore opens a store for the limiters that have a quota, in their rate or a
	// plan's, and no other store. It is called when a file first has one, and not again
	// once it has succeeded. A limiter that gains its first quota in a reload is
	// replaced, so its throttles start afresh.
	QuotaStore func() (weir.Store, error)
	// Logger takes findings and reloads. The default is [slog.Default].
	Logger *slog.Logger
	// Standalone is for a program that has no users, router or key functions of its
	// own, such as weir serve. A setting that needs one is then an error, in words
	// for someone who cannot change the program.
	Standalone bool
	// Proxy is for weir serve.
	Proxy *Proxy
	// DoWithout is for trying a file away from its program, as weir replay does. It is
	// told of each setting that needs something missing, by its key in the file, and the
	// file loads all the same: a custom key is the address, keys go unchecked, plans get
	// the limiter's own rate, counts stay in memory, and no request waits in line.
	DoWithout func(limiter, setting string)
}

func (c *Code) log() *slog.Logger {
	if c.Logger == nil {
		return slog.Default()
	}
	return c.Logger
}

func (c *Code) newRegistry() *weir.Registry {
	if c.Logger == nil {
		return weir.NewRegistry(c.Defaults...)
	}
	return weir.NewRegistry(append([]weir.Option{weir.WithLogger(c.Logger)}, c.Defaults...)...)
}

// options returns all of l's options but the registry's defaults.
func (c *Code) options(f *version, l *spec.Limiter) ([]weir.Option, error) {
	if c.Standalone {
		if err := f.CheckStandalone(l); err != nil {
			return nil, err
		}
	}
	if l.HasQueue() && c.doesWithout(l, "queue") {
		l = l.WithoutQueue()
	}
	opts := slices.Concat([]weir.Option{f.Fixes(c.Standalone)}, c.Proxy.options(f.File, l), c.Limiters[l.Name], l.Options())
	if c.DoWithout != nil {
		opts = append(opts, spec.InMemory)
	}
	if name, ok := l.CustomKey(); ok {
		key := c.Keys[name]
		if key == nil && c.doesWithout(l, "key") {
			key = func(weir.Request) string { return "" }
		} else if key == nil {
			return nil, f.Errorf(l.Setting("key").Line, "limiter %q: key needs Code.Keys[%q], which the program does not supply%s",
				l.Name, name, didYouMean(name, slices.Sorted(maps.Keys(c.Keys))))
		}
		opts = append(opts, weir.By(key))
	}
	keys := f.keys[f.KeysPath(l)]
	known := c.knownKeys(keys)
	if may, must := l.KnownKeys(); may && known != nil {
		// First, so that one from Limiters replaces it.
		opts = slices.Insert(opts, 0, weir.WithKnownKeys(known))
	} else if must && !c.doesWithout(l, "known_keys") {
		return nil, f.Errorf(l.Setting("known_keys").Line, "limiter %q: known_keys needs Code.KnownKeys, which the program does not supply, or a keys_file", l.Name)
	}
	plans, planOf := l.Plans(), c.Plan
	if len(plans) == 0 {
		return opts, nil
	}
	if planOf == nil && keys == nil && !c.doesWithout(l, "plans") {
		var otherwise string
		if l.HasHeaderKey() {
			otherwise = ", or a keys_file"
		}
		return nil, f.Errorf(l.Setting("plans").Line, "limiter %q: plans needs Code.Plan, which the program does not supply%s", l.Name, otherwise)
	}
	if planOf != nil {
		opts = append(opts, weir.WithRateFor(func(r weir.Request) weir.Rate { return plans.Rate(planOf(r)) }))
	}
	if keys != nil {
		opts = slices.Insert(opts, 0, lookUpIn(keys, plans))
	}
	return opts, nil
}

// doesWithout reports whether l may load with a setting unmet, and if so tells the program.
func (c *Code) doesWithout(l *spec.Limiter, setting string) bool {
	if c.DoWithout != nil {
		c.DoWithout(l.Name, setting)
	}
	return c.DoWithout != nil
}

// knownKeys returns the check that accepts what code or keys know, or nil if there is neither.
func (c *Code) knownKeys(keys *keyfile.Keys) func(string) bool {
	inCode := c.KnownKeys
	if keys == nil {
		return inCode
	}
	return func(key string) bool {
		_, known := keys.Find(key)
		return known || inCode != nil && inCode(key)
	}
}

// lookUpIn gives plans through a lookup, which unlike WithRateFor also serves an Actor
// found by its key, as on the admin page. Nothing goes stale: a reload brings a new one.
func lookUpIn(keys *keyfile.Keys, plans spec.Plans) weir.Option {
	return weir.WithRateLookup(func(_ context.Context, key string) (weir.Rate, error) {
		plan, _ := keys.Find(key)
		return plans.Rate(plan), nil
	}, 24*time.Hour)
}

// storeNeeded says what a file with a setting for a store lacks.
func (c *Code) storeNeeded() string {
	if c.Standalone {
		return "a shared store, and none is given; start weir serve with -store"
	}
	return "a weir.WithStore in Code.Defaults, which the program does not supply"
}

func didYouMean(name string, names []string) string {
	if best := spec.Nearest(name, names); best != "" && best != name {
		return "; did you mean " + strconv.Quote(best) + "?"
	}
	return ""
}
