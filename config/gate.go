package weirconfig

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/route"
	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// A version is a file as it was put in force. It never changes, so a request sees
// the routes of one file.
type version struct {
	*spec.File
	keys     map[string]*keyfile.Keys // by path
	stamps   map[string]string        // of the keys files, from before they were read
	limiters map[string]*weir.Limiter // by name
	// gates has a list of none or one for each route, or one for everything if there
	// are no routes. They are lists so that a request allocates nothing.
	gates      [][]*weir.Gate
	keyHeaders []string

	needsMatch bool
}

func newVersion(file *spec.File) *version {
	return &version{File: file, stamps: stampsOf(file.KeysPaths()), limiters: map[string]*weir.Limiter{}, needsMatch: slices.ContainsFunc(file.Limiters, needsMatch)}
}

// Gate returns the gate that applies the file's routes, for an adapter's Guard. It
// follows each reload. With no routes, it applies all of the file's limiters to
// every request.
//
// A request pays for every route that the application might take its path and
// method to mean, so that no spelling escapes its limits. The handler gets it unchanged.
func (l *Limits) Gate() *weir.Gate { return l.gate }

func (v *version) buildGates() {
	for _, limiter := range v.limiters {
		if name, ok := strings.CutPrefix(limiter.Status().Key, "header:"); ok {
			v.keyHeaders = append(v.keyHeaders, name)
		}
	}
	for _, l := range v.Limiters {
		for i, part := range l.KeyParts() {
			if name, ok := strings.CutPrefix(part.Text, "header:"); ok && i > 0 {
				v.keyHeaders = append(v.keyHeaders, http.CanonicalHeaderKey(name))
			} else if part.Text == "api_key" || part.Text == "customer" {
				v.keyHeaders = append(v.keyHeaders, "X-Api-Key", "X-Goog-Api-Key")
			}
		}
	}
	slices.Sort(v.keyHeaders)
	v.keyHeaders = slices.Compact(v.keyHeaders)
	routes := v.Routes
	if len(routes) == 0 {
		routes = []spec.Route{{}}
		for _, name := range v.Names() {
			routes[0].Charges = append(routes[0].Charges, spec.Charge{Limiter: name})
		}
	}
	v.gates = make([][]*weir.Gate, len(routes))
	for i, r := range routes {
		var limiters []*weir.Limiter
		for _, c := range r.Charges {
			limiter := v.limiters[c.Limiter]
			if c.Cost > 0 {
				limiter = limiter.Costing(c.Cost)
			}
			limiters = append(limiters, limiter)
		}
		if limiters != nil {
			v.gates[i] = []*weir.Gate{weir.NewGate(limiters...)}
		}
	}
}

func (v *version) gatesFor(r weir.Request) (gates []*weir.Gate) {
	if len(v.Routes) == 0 {
		return v.gates[0]
	}
	reached, hasRivals := v.Table.Reached(make([]int, 0, 4), r.Request, r.Route, v.covers)
	if hasRivals {
		reached = v.reachedByForm(reached, r)
	}
	if len(reached) == 1 {
		return v.gates[reached[0]]
	}
	for _, i := range reached {
		gates = append(gates, v.gates[i]...)
	}
	return gates
}

// covers reports whether a route makes all the charges of another.
func (v *version) covers(i, other int) bool {
	for _, c := range v.Routes[other].Charges {
		if !slices.ContainsFunc(v.Routes[i].Charges, func(paid spec.Charge) bool { return paid.Limiter == c.Limiter && paid.Cost == c.Cost }) {
			return false
		}
	}
	return true
}

// formsBeingRead bounds the memory that stalled bodies hold, at about 32 MiB, since no
// limiter has been asked yet.
var formsBeingRead = make(chan struct{}, 256)

// reachedByForm adds the route of the method that a form names. It reads the body only if
// that could raise a charge. A form that it cannot read pays for every method.
func (v *version) reachedByForm(reached []int, r weir.Request) []int {
	rivals := slices.DeleteFunc(v.Table.Rivals(make([]int, 0, 4), r.Request, r.Route), func(rival int) bool {
		return len(v.gates[rival]) == 0 || slices.ContainsFunc(reached, func(i int) bool { return v.covers(i, rival) })
	})
	if len(rivals) == 0 {
		return reached
	}
	select {
	case formsBeingRead <- struct{}{}:
		defer func() { <-formsBeingRead }()
		if method, certain := r.Field(route.MethodField); certain {
			return v.Table.ReachedAs(reached, method, r.Request, r.Route)
		}
	default:
	}
	return append(reached, rivals...)
}

// KeyHeaders returns the names of the headers that the file's limiters key on. A program
// that forwards requests should remove those that its upstream may mistake for them, such
// as X_Api_Key. The caller must not change the slice.
func (l *Limits) KeyHeaders() []string { return l.inForce.Load().keyHeaders }

// TrustsProxy reports whether the peer that r came from is a proxy, according to
// the trusted_proxies or trusted_networks of any limiter in the file. A program
// that forwards requests can then believe the peer's other headers, such as
// X-Forwarded-Proto. With trusted_proxies above 0 and no trusted_networks, every
// peer is taken for a proxy.
func (l *Limits) TrustsProxy(r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // no network has the zero Addr
	addr := peer.Addr().Unmap().WithZone("")
	return slices.ContainsFunc(l.inForce.Load().Limiters, func(def *spec.Limiter) bool { return def.Trusts(addr) })
}
