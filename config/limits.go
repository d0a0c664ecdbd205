package weirconfig

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/config/internal/keyfile"
	weir "github.com/weir/weir/core"
)

// Limits are the limiters of one file. They are safe for concurrent use and
// need no Close. The zero Limits are not usable; call [Load].
type Limits struct {
	path     string
	code     Code
	registry *weir.Registry
	gate     *weir.Gate
	inForce  atomic.Pointer[version]
	refusal  atomic.Pointer[error] // of the last reload; never nil after Load

	mu         sync.Mutex // orders reloads
	content    []byte     // of the file in force
	quotaStore weir.Store // nil until Code.QuotaStore has given one
}

// Load reads the limiters and routes in the file at path. A gateway's node gives one,
// named [NodeName]. The error has a line for each mistake, as
// "limits.yaml:4: …", and matches [io/fs.ErrNotExist] if there is no file.
func Load(path string, code Code) (*Limits, error) {
	code.Defaults, code.Limiters, code.Keys = slices.Clone(code.Defaults), maps.Clone(code.Limiters), maps.Clone(code.Keys)
	l := &Limits{path: path, code: code, registry: code.newRegistry()}
	if err := l.Reload(); err != nil {
		return nil, err
	}
	l.gate = weir.NewGateFunc(func(r weir.Request) []*weir.Gate { return l.inForce.Load().gatesFor(r) }, slices.Concat(l.inForce.Load().gates...)...)
	return l, nil
}

// Registry returns the registry of the limiters, which is the same after any
// reload. Code may add to it; those limiters get [Code.Defaults], but not the
// file's defaults.
func (l *Limits) Registry() *weir.Registry { return l.registry }

// Rate returns the rate to which a limiter of the file now holds a plan, for
// [weir.Actor.At]. As for a request, a plan that it does not list gets its own rate.
func (l *Limits) Rate(limiter, plan string) (weir.Rate, error) {
	f := l.inForce.Load()
	def := f.Limiter(limiter)
	if def == nil {
		return weir.Rate{}, f.Errorf(0, "no limiter is named %q%s", limiter, didYouMean(limiter, f.Names()))
	}
	if plan == keyfile.Suspended && f.KeysPath(def) != "" {
		return def.SuspendedRate(keyfile.Terms{})
	}
	return cmp.Or(def.Plans().Rate(plan), def.Rate()), nil
}

// Doctor returns the findings in the file itself, such as what was ignored in a
// gateway's node, then the registry's.
func (l *Limits) Doctor() []weir.Finding {
	return append(l.inForce.Load().Findings(), l.registry.Doctor()...)
}
