package weirconfig

import (
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/route"
	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// A View is the file as it was in force at one moment, for a [Proxy] to consult.
type View struct{ file *version }

// View returns the file now in force.
func (l *Limits) View() View { return View{l.inForce.Load()} }

// ModelServer returns the setting model_server.
func (v View) ModelServer() bool { return v.file.Serving.ModelServer }

// UsagePath returns the setting usage_path, or "".
func (v View) UsagePath() string { return v.file.Serving.UsagePath }

// NeedsMatch reports whether any limiter has a meter or keys on the model. If none does, a
// [Match] tells only of the key.
func (v View) NeedsMatch() bool { return v.file.needsMatch }

func needsMatch(l *spec.Limiter) bool { return l.Setting("meter").Text != "" || l.KeysOnModel() }

// A Price is what a million tokens cost.
type Price struct{ Input, Cached, Output int64 }

// Price returns a model's, or else that of "*".
func (v View) Price(model string) (Price, bool) {
	price, ok := v.file.Serving.Prices[spec.FoldModel(model)]
	if !ok {
		price, ok = v.file.Serving.Prices["*"]
	}
	return Price(price), ok
}

// HighestPrice returns one that no model's is above.
func (v View) HighestPrice() (most Price) {
	for p := range maps.Values(v.file.Serving.Prices) {
		most = Price{max(most.Input, p.Input), max(most.Cached, p.Cached), max(most.Output, p.Output)}
	}
	return most
}

// Covers reports whether r, under that method, is on a route however its path is read. With
// no routes, all requests are.
func (v View) Covers(method string, r *http.Request) bool {
	return len(v.file.Routes) == 0 || v.file.Table.Covers(method, r)
}

// ClientIP returns the address of r's client, by the proxy settings of the file's first limiter.
func (v View) ClientIP(r *http.Request) netip.Addr {
	return v.file.limiters[v.file.Limiters[0].Name].ClientIP(weir.NewRequest(r, nil))
}

// Paths returns all that an application might take r's path to be, unescaped, or nil if
// those are too many to try.
func Paths(r *http.Request) []string { return route.Paths(r.URL) }

// A Match is what the limiters on a request's routes want to know of it.
type Match struct {
	// Meters reports that one of them has a meter.
	Meters bool
	// Units are those of their meters that a model's response tells, each once. Without
	// prices in the file, price is not among them.
	Units []string
	// Estimates and KeysOnModel report that they will call [Proxy.Estimate] and [Proxy.Model].
	Estimates, KeysOnModel bool
	// Stranger reports that one of them has a keys file, and the key is unlisted or suspended.
	Stranger bool
	// Key is the request's key, if their keys files list it or, if they have none, any does.
	Key string
	// KeyHeader is the header that has Key, under "key: header:NAME".
	KeyHeader string
}

// Match returns what applies to r.
func (v View) Match(r *http.Request) (m Match) {
	f := v.file
	limiters := f.Limiters
	if len(f.Routes) > 0 {
		limiters = nil
		unmatched := func() string { return "" }
		reached, hasRivals := f.Table.Reached(make([]int, 0, 4), r, unmatched, f.covers)
		if hasRivals {
			reached = append(reached, f.Table.Rivals(nil, r, unmatched)...)
		}
		for _, i := range reached {
			for _, c := range f.Routes[i].Charges {
				limiters, m.Estimates = append(limiters, f.Limiter(c.Limiter)), m.Estimates || c.Estimate
			}
		}
	}
	checksKeys := false
	for _, l := range limiters {
		unit, isModels := l.ModelUnit()
		if m.Meters = m.Meters || unit != ""; isModels && !slices.Contains(m.Units, unit) && (unit != "price" || len(f.Serving.Prices) > 0) {
			m.Units = append(m.Units, unit)
		}
		m.KeysOnModel, checksKeys = m.KeysOnModel || l.KeysOnModel(), checksKeys || l.Setting("keys_file").Text != ""
	}
	if !checksKeys {
		limiters = f.Limiters
	}
	for i := 0; m.Key == "" && i < len(limiters); i++ {
		// Where no limiter would stop a suspended key, it counts as unlisted.
		if key := f.listedKey(limiters[i], r); checksKeys || !key.Suspended {
			m.Key, m.Stranger = key.Text, checksKeys && (key.Text == "" || key.Suspended)
		}
		if name, ok := strings.CutPrefix(limiters[i].FirstKey(), "header:"); ok && m.Key != "" {
			m.KeyHeader = name
		}
	}
	return m
}

// Accounts returns the limiters under which r's key is listed and has a budget of its own, and that key.
func (v View) Accounts(r *http.Request) (limiters []*weir.Limiter, key string) {
	for _, l := range v.file.Limiters {
		if listed := v.file.listedKey(l, r).Text; listed != "" && len(l.KeyParts()) == 1 {
			limiters, key = append(limiters, v.file.limiters[l.Name]), listed
		}
	}
	return limiters, key
}

// listedKey returns the key that l sees in r, if its keys file has it.
func (v *version) listedKey(l *spec.Limiter, r *http.Request) keyfile.Key {
	keys := v.keys[v.KeysPath(l)]
	if keys == nil {
		return keyfile.Key{}
	}
	name, isHeader := strings.CutPrefix(l.FirstKey(), "header:")
	text := r.Header.Get(name)
	if name == "bearer" && !isHeader {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if text = strings.TrimSpace(token); !strings.EqualFold(scheme, "bearer") {
			return keyfile.Key{}
		}
	} else if !isHeader {
		text = weir.NewRequest(r, nil).APIKey()
	}
	key, known := keys.Find(text)
	if known {
		key.Text = text
	}
	return key
}
