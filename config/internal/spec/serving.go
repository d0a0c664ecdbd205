package spec

import (
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/yamltree"
)

// modelUnits are those that weir serve reads from a model's response.
var modelUnits = []string{"tokens", "input_tokens", "output_tokens", "price"}

// Serving is a file's settings for weir serve alone.
type Serving struct {
	ModelServer bool
	UsagePath   string           // "" for none
	Prices      map[string]Price // by [FoldModel]
	// First is the first such setting, a route's "cost: estimate" among them.
	First Setting
}

// A Price is what a million tokens cost.
type Price struct{ Input, Cached, Output int64 }

// maxPrice is the highest limit that a quota can have.
const maxPrice = 1e15

// FoldModel gives one spelling to the names that some server takes for one model.
func FoldModel(name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.ToUpper(strings.TrimSpace(name))), ":latest")
}

var servingKeys = []string{"model_server", "usage_path", "prices"}

func (s *Serving) note(key string, line int) {
	if s.First.Key == "" {
		s.First = Setting{Key: key, Line: line}
	}
}

func (p *parser) serving(e yamltree.Entry) {
	s := &p.file.Serving
	var err error
	switch s.note(e.Key, e.Line); e.Key {
	case "model_server":
		var on Setting
		on, err = flag(nil, nil)(e.Value)
		s.ModelServer = on.Text == "true"
	case "usage_path":
		s.UsagePath, err = e.Value.Text()
		if text := s.UsagePath; err == nil && (path.Clean("/"+text) != text || checkName(text) != nil || strings.ContainsAny(text, " ?#%{*")) {
			err = e.Value.Errorf("%v is not a plain path such as /v1/usage", e.Value)
		}
	case "prices":
		s.Prices, err = readPrices(e.Value)
	}
	if err != nil {
		p.fail(e.Line, e.Key, err)
	}
}

func readPrices(v yamltree.Value) (map[string]Price, error) {
	entries, err := v.Entries()
	if err != nil {
		return nil, err
	}
	prices := map[string]Price{}
	for _, e := range entries {
		name := FoldModel(e.Key)
		if _, repeats := prices[name]; repeats {
			return nil, e.Value.Errorf("%s has a price already; letter case and :latest make no difference", quote(e.Key))
		} else if name != "*" && strings.Contains(name, "*") {
			return nil, e.Value.Errorf(`%s is not a model's name; "*" alone stands for all others`, quote(e.Key))
		}
		if prices[name], err = readPrice(e); err != nil {
			return nil, err
		}
	}
	return prices, nil
}

func readPrice(model yamltree.Entry) (Price, error) {
	entries, err := model.Value.Entries()
	if err != nil {
		return Price{}, err
	}
	p := Price{-1, -1, -1}
	for _, e := range entries {
		amount := map[string]*int64{"input": &p.Input, "cached": &p.Cached, "output": &p.Output}[e.Key]
		n, err := wholeNumber(e.Value)
		switch {
		case e.Repeats != 0:
			return p, duplicate(e)
		case amount == nil:
			return p, e.Value.Errorf("unknown key %s; %s", quote(e.Key), suggest(e.Key, "input", "cached", "output"))
		case err != nil || n < 0 || int64(n) > maxPrice:
			return p, e.Value.Errorf("%s: %v is not a whole number from 0 to 1e15; for fractions choose a smaller unit, such as millionths of a dollar", e.Key, e.Value)
		}
		*amount = int64(n)
	}
	if p.Input < 0 || p.Output < 0 {
		return p, model.Value.Errorf("%s needs both input and output, which may be 0", quote(model.Key))
	}
	if p.Cached < 0 {
		p.Cached = p.Input
	}
	return p, nil
}

// ModelUnit returns the unit that l meters, if it is one of modelUnits.
func (l *Limiter) ModelUnit() (unit string, ok bool) {
	unit = l.settings["meter"].Text
	return unit, slices.Contains(modelUnits, unit)
}

// Estimates reports whether some route gives l "cost: estimate".
func (f *File) Estimates(l *Limiter) bool { return f.estimated[l.Name] }

// settleEstimates makes the estimate a limiter's own cost, so its other routes must say 1.
func (p *parser) settleEstimates() {
	f := p.file
	f.estimated = map[string]bool{}
	for _, r := range f.Routes {
		for _, c := range r.Charges {
			if !c.Estimate {
				continue
			}
			f.Serving.note("cost: estimate", c.Line)
			if _, f.estimated[c.Limiter] = f.Limiter(c.Limiter).ModelUnit(); !f.estimated[c.Limiter] {
				p.failf(c.Line, "", "cost: estimate needs limiter %q to have a meter of %s", c.Limiter, strings.Join(modelUnits, " or "))
			}
		}
	}
	for _, r := range f.Routes {
		for i, c := range r.Charges {
			if f.estimated[c.Limiter] && !c.Estimate {
				r.Charges[i].Cost = max(c.Cost, 1)
			}
		}
	}
}

// CheckServing reports what weir serve could not do as the file says. In a file with no
// Serving settings, price is a unit like any other, for the application to report.
func (f *File) CheckServing() error {
	for _, l := range f.Limiters {
		if s := l.settings["meter"]; s.Text == "price" && len(f.Serving.Prices) == 0 && f.Serving.First.Key != "" {
			return f.Errorf(s.Line, "limiter %q: meter: price needs prices at the top of the file, as in prices: {MODEL: {input: 3000000, output: 15000000}}", l.Name)
		}
	}
	if f.Serving.UsagePath != "" && f.KeysPaths() == nil {
		return f.Errorf(0, "usage_path answers only listed keys, so it needs a limiter with a keys_file")
	}
	return nil
}

// NeedsExchange returns a setting of l that needs a request's body or its response.
func (l *Limiter) NeedsExchange() (Setting, bool) {
	for _, s := range l.Settings() {
		switch s.Key {
		case "key":
			if l.hasKey("field:") || l.KeysOnModel() {
				return s, true
			}
		case "meter", "count_only":
			if s.option != nil {
				return s, true
			}
		case "rate", "plans", "anonymous":
			if strings.Contains(s.Text, " in flight") {
				return s, true
			}
		}
	}
	return Setting{}, false
}
