package weirconfig

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// A version is a file as it was put in force. It never changes, so a request sees
// the routes of one file.
type version struct {
	*spec.File
	keys     map[string]*keyfile.Keys // by path
	limiters map[string]*weir.Limiter // by name
	// gates has a list of none or one for each route, or one for everything if there
	// are no routes. They are lists so that a request allocates nothing.
	gates [][]*weir.Gate

	readsModels bool
}

// Gate returns the gate that applies the file's routes, for an adapter's Guard. It
// follows each reload. With no routes, it applies all of the file's limiters to
// every request.
//
// A request pays for every route that the application might take its path to mean,
// so that no spelling of a path escapes its limits. The request is not changed.
func (l *Limits) Gate() *weir.Gate { return l.gate }

func (v *version) buildGates() {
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
	reached := v.Table.Reached(make([]int, 0, 4), r.Request, r.Route)
	if len(reached) == 1 {
		return v.gates[reached[0]]
	}
	for _, route := range reached {
		gates = append(gates, v.gates[route]...)
	}
	return gates
}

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
