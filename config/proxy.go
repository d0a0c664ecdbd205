package weirconfig

import (
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// Proxy is what weir serve supplies and requires. Only with it may a file have
// model_server, prices, usage_path, "cost: estimate" or a model in a key.
type Proxy struct {
	// ModelServer are the options of every limiter in a file with "model_server: true".
	ModelServer []weir.Option
	// Estimate gives the cost of "cost: estimate", in tokens, input_tokens, output_tokens or price.
	Estimate func(r weir.Request, unit string) int
	// Model names a request's model, or returns "".
	Model func(weir.Request) string
	// OnCharge, if set, is the [weir.WithOnCharge] of each limiter that has a quota, in its rate or a plan's.
	OnCharge func(context.Context, weir.Charge)

	// NeedsKeys makes a file with no keys file an error.
	NeedsKeys bool
	// HeadersOnly makes an error of each setting that needs a request's body or its response.
	HeadersOnly bool
	// AsksTwice makes an error of a quota, since one request may be charged twice.
	AsksTwice bool
}

// checkProxy reports what f and the program need of each other as to [Code.Proxy].
func (c *Code) checkProxy(f *spec.File) error {
	p := c.Proxy
	if p == nil {
		if s := f.Serving.First; s.Key != "" && c.DoWithout == nil {
			return f.Errorf(s.Line, "%s is only for weir serve", s.Key)
		}
		return nil
	}
	errs := []error{f.CheckServing()}
	if p.NeedsKeys && f.KeysPaths() == nil {
		errs = append(errs, f.Errorf(0, "WEIR_UPSTREAM_KEY is lent only to listed keys, so it needs a limiter with a keys_file"))
	}
	if p.HeadersOnly && f.Serving.UsagePath != "" {
		errs = append(errs, f.Errorf(0, "usage_path needs -upstream; under -forward-auth only the proxy answers clients"))
	}
	for _, l := range f.Limiters {
		if s, ok := l.NeedsExchange(); ok && p.HeadersOnly {
			errs = append(errs, f.Errorf(s.Line, "limiter %q: %s: %s needs -upstream; -forward-auth sees neither the body nor the response", l.Name, s.Key, s.Text))
		} else if quotas := l.Quotas(); quotas != nil && p.AsksTwice {
			errs = append(errs, f.Errorf(quotas[0].Line, "limiter %q: the quota %v needs -upstream, since this proxy may ask twice about one request", l.Name, quotas[0].Rate))
		}
	}
	return errors.Join(errs...)
}

func (p *Proxy) options(f *spec.File, l *spec.Limiter) (opts []weir.Option) {
	if p == nil {
		return nil
	}
	if f.Serving.ModelServer {
		opts = slices.Clone(p.ModelServer)
	}
	if p.OnCharge != nil && l.Quotas() != nil {
		opts = append(opts, weir.WithOnCharge(p.OnCharge))
	}
	if unit, _ := l.ModelUnit(); f.Estimates(l) {
		opts = append(opts, weir.WithCost(func(r weir.Request) int { return p.Estimate(r, unit) }))
	}
	return opts
}
