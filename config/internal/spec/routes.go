package spec

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/route"
	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

const (
	// maxRoutes keeps the search for conflicts, which may compare every pair, under a second.
	maxRoutes  = 5000
	maxPattern = 1000
)

// A Route is a pattern and what its requests pay. It has no limiter twice.
type Route struct {
	Pattern *route.Pattern
	Line    int
	Charges []Charge
}

// A Charge is one limiter of a route.
type Charge struct {
	Limiter string
	Cost    int // 0 for the limiter's own
	// Estimate is "cost: estimate", which is then the limiter's own cost.
	Estimate bool
	Line     int
}

// routes reads the routes of a file whose limiters have been read.
func (p *parser) routes(parent yamltree.Entry) {
	entries, err := parent.Value.Entries()
	if err == nil && len(entries) > maxRoutes {
		err = fmt.Errorf("want at most %d routes, found %d", maxRoutes, len(entries))
	}
	if err != nil {
		p.fail(parent.Line, "routes", err)
		return
	}
	limitersAreSound := p.problems == nil
	p.file.Table = new(route.Table)
	for _, e := range p.unique("routes", entries) {
		if p.full() {
			break
		}
		if err := p.route(e); err != nil {
			p.fail(e.Line, "route "+quote(e.Key), err)
		}
	}
	if limitersAreSound {
		p.settleEstimates()
		p.checkCosts()
	}
}

func (p *parser) route(e yamltree.Entry) (err error) {
	r := Route{Line: e.Line}
	if r.Pattern, err = readPattern(e.Key); err != nil {
		return err
	}
	if r.Charges, err = p.charges(e.Value); err != nil {
		return err
	}
	if i, ok := p.file.Table.Add(r.Pattern); !ok {
		rival := p.file.Routes[i]
		why := "some requests match both, and neither is more specific; give them the same method, or narrow one's path"
		if rival.Pattern.Identity() == r.Pattern.Identity() {
			why = "they match the same requests"
		}
		return fmt.Errorf("it conflicts with %s on line %d: %s", quote(rival.Pattern.String()), rival.Line, why)
	}
	p.file.Routes = append(p.file.Routes, r)
	return nil
}

var usualMethods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch,
	http.MethodDelete, http.MethodOptions, http.MethodConnect, http.MethodTrace,
}

func readPattern(text string) (*route.Pattern, error) {
	if len(text) > maxPattern || strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && isUnprintable(r) }) {
		return nil, fmt.Errorf("a pattern must be at most %d bytes of printable text", maxPattern)
	}
	pattern, err := route.Parse(text)
	if err != nil {
		return nil, err
	}
	// Any word is a valid method, so a slip would silently leave the route unlimited.
	if method := pattern.Method; method == "ANY" || method == "ALL" {
		return nil, errors.New("leave the method out to match all of them")
	} else if best := Nearest(method, usualMethods); best != "" && best != method {
		return nil, fmt.Errorf("unknown method %q; did you mean %q?", method, best)
	}
	return pattern, nil
}

func (p *parser) charges(v yamltree.Value) (charges []Charge, err error) {
	items := []yamltree.Value{v}
	if v.IsEmpty() {
		return nil, errors.New("want a list of limiters, or [] for none")
	} else if !v.IsMapping() {
		if items, err = v.List(); err != nil {
			return nil, err
		}
	}
	for _, item := range items {
		c, err := readCharge(item)
		switch {
		case err != nil:
			return nil, err
		case p.file.Limiter(c.Limiter) == nil && v.Is("none"):
		case p.file.Limiter(c.Limiter) == nil:
			return nil, item.Errorf("no limiter is named %s; %s", quote(c.Limiter), yamltree.Clip(suggest(c.Limiter, p.file.Names()...)))
		case slices.ContainsFunc(charges, func(other Charge) bool { return other.Limiter == c.Limiter }):
			return nil, item.Errorf("it has %q twice; give it once, as {limiter: NAME, cost: N}", c.Limiter)
		default:
			charges = append(charges, c)
		}
	}
	return charges, nil
}

func readCharge(v yamltree.Value) (c Charge, err error) {
	if c.Line = v.Line; !v.IsMapping() {
		c.Limiter, err = v.Text()
		return c, err
	}
	entries, err := v.Entries()
	for i := 0; err == nil && i < len(entries); i++ {
		switch e := entries[i]; {
		case e.Repeats != 0:
			err = duplicate(e)
		case e.Key == "limiter":
			c.Limiter, err = e.Value.Text()
		case e.Key == "cost" && e.Value.Is("estimate"):
			c.Estimate = true
		case e.Key == "cost":
			if c.Cost, err = wholeNumber(e.Value); err == nil && c.Cost < 1 {
				err = e.Value.Errorf("cost %v is below 1; to charge nothing, leave the limiter out", e.Value)
			}
		default:
			err = e.Value.Errorf("unknown key %s; %s", quote(e.Key), adviseKey(e, []string{"limiter", "cost"}))
		}
	}
	if err == nil && c.Limiter == "" {
		err = v.Errorf("no limiter is named; write {limiter: NAME, cost: N}")
	}
	return c, err
}

// checkCosts reports each limiter's highest cost, if no client could ever pay it.
func (p *parser) checkCosts() {
	highest := map[string]Charge{}
	for _, r := range p.file.Routes {
		for _, c := range r.Charges {
			if c.Cost > highest[c.Limiter].Cost {
				highest[c.Limiter] = c
			}
		}
	}
	for _, l := range p.file.Limiters {
		if c := highest[l.Name]; c.Cost > 1 && !l.canAdmit(c.Cost) {
			p.failf(c.Line, "", "a cost of %d can never fit limiter %q, whose rate is %v; lower the cost, or raise the limit or burst",
				c.Cost, l.Name, l.Rate())
		}
	}
}

// canAdmit reports whether cost fits l's rate or any plan's.
func (l *Limiter) canAdmit(cost int) bool {
	tried := map[weir.Rate]bool{}
	fits := func(rate weir.Rate) bool {
		if tried[rate] {
			return false
		}
		tried[rate] = true
		_, err := weir.MustNew(rate, weir.WithProduction(false), Silent, InMemory).Key("any").Take(context.Background(), cost)
		return err == nil
	}
	if fits(l.Rate()) {
		return true
	}
	for _, rate := range l.Plans() {
		if fits(rate.Value()) {
			return true
		}
	}
	return false
}

const unrouted = "limiter-unrouted"

// unroutedFindings returns a finding for each limiter that no route uses, if there are routes.
func (f *File) unroutedFindings() (findings []weir.Finding) {
	used := map[string]bool{}
	for _, r := range f.Routes {
		for _, c := range r.Charges {
			used[c.Limiter] = true
		}
	}
	for _, l := range f.Limiters {
		if len(f.Routes) > 0 && !used[l.Name] && !l.Silences(unrouted) {
			findings = append(findings, weir.Finding{
				Code: unrouted, Limiter: l.Name,
				Message: fmt.Sprintf("line %d: no route uses the limiter, so the file applies it to no request", l.Line),
				Fix:     "add it to a route; if the program applies it by name, add without_findings: [" + unrouted + "]",
			})
		}
	}
	return findings
}
