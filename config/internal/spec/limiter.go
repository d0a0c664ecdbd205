package spec

import (
	"errors"
	"net/netip"
	"slices"
	"unique"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// A Limiter is one limiter of a file, with the file's defaults filled in.
type Limiter struct {
	Name     string
	Line     int
	settings map[string]Setting
	fixed    []weir.Option // what a node does whatever its keys
}

// A Setting is a key and its value. The zero Setting is one that was not given.
type Setting struct {
	Key  string
	Line int
	Text string // the value as understood

	inherited bool        // from the defaults
	option    weir.Option // nil if the value asks for nothing, or for something from code
	rate      weir.Rate
	plans     Plans
	parts     []KeyPart
	networks  []netip.Prefix
	months    []yamltree.Value // the rates whose M may have been meant as months
}

// Plans has a rate for each plan's name. The rates are interned, since a Rate
// is large and aliases can repeat a few of them a quarter of a million times.
type Plans map[string]unique.Handle[weir.Rate]

// Rate returns the zero Rate for a plan that is not listed.
func (p Plans) Rate(plan string) weir.Rate {
	if rate, ok := p[plan]; ok {
		return rate.Value()
	}
	return weir.Rate{}
}

// Setting returns the setting for key.
func (l *Limiter) Setting(key string) Setting { return l.settings[key] }

// Settings returns those that were given, in the order of [Keys].
func (l *Limiter) Settings() (settings []Setting) {
	for _, k := range keys {
		if s, ok := l.settings[k.name]; ok {
			settings = append(settings, s)
		}
	}
	return settings
}

// Rate returns the limiter's own rate.
func (l *Limiter) Rate() weir.Rate { return l.settings["rate"].rate }

// Plans returns each plan's rate. The map must not be changed.
func (l *Limiter) Plans() Plans { return l.settings["plans"].plans }

// KnownKeys reports whether header values may be checked, and whether they must be.
func (l *Limiter) KnownKeys() (may, must bool) {
	given := l.settings["known_keys"].Text
	may = l.HasHeaderKey() && given != "false"
	return may, may && given == "true"
}

// Trusts reports whether l takes the peer at addr for a proxy.
func (l *Limiter) Trusts(addr netip.Addr) bool {
	if s := l.settings["trusted_networks"]; s.option != nil {
		return slices.ContainsFunc(s.networks, func(network netip.Prefix) bool { return network.Contains(addr) })
	}
	count := l.settings["trusted_proxies"]
	return count.option != nil && count.Text != "0"
}

// CheckStandalone reports a setting of l that only a Go program can give a meaning.
func (f *File) CheckStandalone(l *Limiter) error {
	if s, why := l.needsProgram(); why != "" {
		return f.Errorf(s.Line, "limiter %q: %s", l.Name, why)
	}
	return nil
}

func (l *Limiter) needsProgram() (Setting, string) {
	key, hasKeys := l.settings["key"], l.settings["keys_file"].Text != ""
	switch _, mustKnow := l.KnownKeys(); {
	case l.hasKey("user") || l.hasKey("custom:"):
		return key, "key: " + key.Text + ` needs a Go program that names the client; use api_key, bearer, "header:NAME" or "field:NAME"`
	case mustKnow && !hasKeys:
		return l.settings["known_keys"], "known_keys needs a keys_file that lists the keys"
	case len(l.Plans()) > 0 && !hasKeys:
		return l.settings["plans"], `plans needs key: api_key, customer, bearer or "header:NAME", and a keys_file that gives each key's plan`
	case l.settings["per_route"].option != nil:
		return l.settings["per_route"], "per_route needs a Go program's router; give each route a limiter of its own"
	case l.settings["error_handler_body"].option != nil:
		return l.settings["error_handler_body"], "error_handler_body needs a Go program's error handler; leave it out"
	}
	return Setting{}, ""
}

// StoreSetting returns a setting that means nothing without a shared store, if l has
// one of its own or, with orDefault, from the defaults.
func (l *Limiter) StoreSetting(orDefault bool) (Setting, bool) {
	for _, key := range []string{"failure", "store_timeout"} {
		if s, ok := l.settings[key]; ok && (orDefault || !s.inherited) {
			return s, true
		}
	}
	return Setting{}, false
}

// Options returns the options that need nothing from code, but for the key's.
func (l *Limiter) Options() (opts []weir.Option) {
	for _, s := range l.Settings() {
		if s.option != nil {
			opts = append(opts, s.option)
		}
	}
	return append(opts, l.fixed...)
}

// checkGlobal drops a default block or plans from a global limiter, and reports its own.
func (l *Limiter) checkGlobal() error {
	if l.settings["key"].Text != "global" {
		return nil
	}
	for _, key := range []string{"block_for", "plans"} {
		if s, ok := l.settings[key]; s.inherited {
			delete(l.settings, key)
		} else if ok && s.Text != "none" {
			return &yamltree.Error{Line: s.Line, Message: key + " is for single clients, but under key: global all share one budget; drop one"}
		}
	}
	return nil
}

// check settles, or reports, what takes more than one setting to get wrong.
func (l *Limiter) check() error {
	if l.Rate() == (weir.Rate{}) {
		return errors.New("no rate is given; add one such as rate: 5/min")
	}
	if err := l.checkKey(); err != nil {
		return err
	}
	if err := l.checkGlobal(); err != nil {
		return err
	}
	// As in a registry, a limiter's "no proxies" or networks override the other's default.
	if count, networks := l.settings["trusted_proxies"], l.settings["trusted_networks"]; count.Text == "0" && networks.option != nil {
		switch {
		case count.inherited == networks.inherited:
			return &yamltree.Error{Line: networks.Line, Message: "trusted_networks names proxies, but trusted_proxies: 0 says that there are none; drop one"}
		case count.inherited:
			delete(l.settings, "trusted_proxies")
		default:
			delete(l.settings, "trusted_networks")
		}
	}
	if l.settings["trusted_proxies"].option != nil || l.settings["trusted_networks"].option != nil {
		return nil
	}
	for _, key := range []string{"proxy_header", "exempt"} {
		if s := l.settings[key]; s.option != nil {
			return &yamltree.Error{Line: s.Line,
				Message: key + " needs trusted_proxies or trusted_networks; trusted_proxies: 0 declares that there are no proxies"}
		}
	}
	return nil
}
