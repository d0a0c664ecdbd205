package weirconfig

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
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
	// the limiter's own rate, no request waits in line, and counts stay in memory unless
	// Defaults has a store, for which the wait is 10 s.
	DoWithout func(limiter, setting string)
}

// unhurried is the store timeout under DoWithout, where no request is waiting.
const unhurried = 10 * time.Second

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
		opts = append(opts, spec.InMemory, weir.WithStoreTimeout(unhurried))
	}
	keys := f.keys[f.KeysPath(l)]
	var errs []error
	opts = append(opts, l.KeyOptions(func(part string) weir.Option {
		option, err := c.keyOption(f, l, part)
		errs = append(errs, err)
		return option
	})...)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	known := c.knownKeys(keys)
	if may, must := l.KnownKeys(); may && known != nil {
		// First, so that one from Limiters replaces it.
		opts = slices.Insert(opts, 0, weir.WithKnownKeys(known))
	} else if must && !c.doesWithout(l, "known_keys") {
		return nil, f.Errorf(l.Setting("known_keys").Line, "limiter %q: known_keys needs Code.KnownKeys, which the program does not supply, or a keys_file", l.Name)
	}
	if keys != nil {
		opts = append(ratesIn(keys, l), opts...)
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
	return opts, nil
}

// keyOption returns the option for a part of l's key that the YAML alone cannot give.
func (c *Code) keyOption(f *version, l *spec.Limiter, part string) (weir.Option, error) {
	name, isCustom := strings.CutPrefix(part, "custom:")
	switch {
	case part == "customer":
		keys := f.keys[f.KeysPath(l)]
		return weir.ByAPIKey(func(text string) string {
			key, _ := keys.Find(text)
			return key.Customer
		}), nil
	case part == "model" && c.Proxy != nil:
		return weir.By(func(r weir.Request) string { return spec.FoldModel(c.Proxy.Model(r)) }), nil
	case isCustom && c.Keys[name] != nil:
		return weir.By(c.Keys[name]), nil
	case c.doesWithout(l, "key"):
		return weir.By(func(weir.Request) string { return "" }), nil
	}
	return nil, f.Errorf(l.Setting("key").Line, "limiter %q: key needs Code.Keys[%q], which the program does not supply%s",
		l.Name, name, didYouMean(name, slices.Sorted(maps.Keys(c.Keys))))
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
		_, isName := keys.Customer(key) // it would get that customer's plan
		return known || inCode != nil && !isName && inCode(key)
	}
}

// ratesIn returns the options that hold each key to its line. Plans come through a lookup,
// which unlike WithRateFor also serves an Actor found by its id, as on the admin page.
// Nothing goes stale: a reload brings a new one.
func ratesIn(keys *keyfile.Keys, l *spec.Limiter) (opts []weir.Option) {
	if keys.HasSuspended {
		opts = append(opts, weir.WithRateForKey(func(text string) (rate weir.Rate) {
			if key, _ := keys.Find(text); key.Suspended {
				rate, _ = l.SuspendedRate(key.Terms) // the date has been read once
			}
			return rate
		}))
	}
	if len(l.Plans()) == 0 && (!keys.HasDates || l.Quotas() == nil) {
		return opts
	}
	byCustomer := l.FirstKey() == "customer"
	return append(opts, weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) {
		key, known := keys.Find(id)
		if !known && byCustomer {
			key, _ = keys.Customer(id)
		}
		if key.Suspended {
			return l.SuspendedRate(key.Terms)
		}
		return l.RateOf(key.Terms)
	}, 24*time.Hour))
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
