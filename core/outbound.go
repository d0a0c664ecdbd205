package weir

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/outgoing"
)

// Send waits until all of g's limiters admit an outgoing request, and sends it through
// base, which must not be nil. It keeps the rules of [http.RoundTripper]. Applications
// use it as weirhttp.Transport, which describes it.
func (g *Gate) Send(base http.RoundTripper, r Request) (*http.Response, error) {
	r.Request = r.WithContext(r.Context()) // callbacks may replace the body, and the caller's must not change
	return outgoing.Send(base, r.Request, &outboundCall{gate: g, request: r})
}

// An outboundCall is the [outgoing.Limits] of one call, whose methods it describes.
type outboundCall struct {
	gate      *Gate
	request   Request
	charges   charges
	narrowest *charge // of those that can refuse, or nil
}

func (o *outboundCall) Prepare(host string) (narrowest *clientkey.Key) {
	g := o.gate.chosen(o.request)
	if g == nil {
		return nil
	}
	o.charges = make(charges, len(g.limiters))
	for i, l := range g.limiters {
		c := &o.charges[i]
		if c.prepareOutbound(l, o.request, host); c.canRefuse() && outgoing.Narrowness(&c.key) > outgoing.Narrowness(narrowest) {
			o.narrowest, narrowest = c, &c.key
		}
	}
	return narrowest
}

// prepareOutbound is prepare for a call to host.
func (c *charge) prepareOutbound(l *Limiter, r Request, host string) {
	e, s := l.engine, l.engine.settings.Load()
	if c.engine, c.settings, r.settings, c.pends = e, s, s, true; !e.outbound.Load() {
		e.outbound.Store(true)
	}
	if c.skipped = slices.ContainsFunc(s.skips, func(skip func(Request) bool) bool { return skip(r) }); c.skipped {
		return
	}
	if keyed := s.source.Kind != clientkey.Address && e.setKey(r, s, &c.payer); s.source.Kind != clientkey.Everyone {
		outgoing.SetClient(&c.key, host, keyed)
	}
	if s.rateFor != nil && !c.rateGiven {
		giveRate(&c.payer, s.rateFor, r)
	}
	c.cost = int64(l.costOf(r))
}

func withoutHost(text string) string { return outgoing.WithoutHost(text) }

// partCharge counts nothing, so only a pause refuses it.
func (o *outboundCall) partCharge(part *clientkey.Key) (c charge) {
	c.payer, c.cost, c.quiet = o.narrowest.payer, 1, true
	c.key, c.rate, c.rateGiven = *part, outgoing.Unlimited, true
	return c
}

func (o *outboundCall) Admit(ctx context.Context, part *clientkey.Key) (outgoing.Pending, error) {
	cs := o.charges
	if part != nil {
		cs = append(charges{o.partCharge(part)}, cs...)
	}
	if cs == nil {
		return nil, nil
	}
	if err := (waiting{hold: true, outbound: true}).admit(ctx, cs); err != nil {
		if c := &cs[0]; c.quiet && c.decision.cause == byBlock && !errors.Is(err, context.Canceled) {
			c.quiet = false // observers hear of a part only when it turns a call away
			cs[:1].conclude(ctx, false)
		}
		return nil, err
	}
	copy(o.charges, cs[len(cs)-len(o.charges):])
	if pending := newPending(o.request.Context(), nil, nil, o.charges); pending != nil {
		pending.outbound = true
		return pending, nil
	}
	return nil, nil
}

func (o *outboundCall) Arrived(took time.Duration) {
	request := changes{ctx: o.request.Context()}
	for i := range o.charges {
		c := &o.charges[i]
		// A cost that may yet be settled must stay where its decision can find it.
		if d := c.decision; d.charged > 0 && !d.Degraded && c.settings.counts == nil && c.settings.meter == "" {
			if d.rate, d.receipt = outgoing.WindowsToMove(d.rate, took), nil; d.rate == nil {
				continue
			}
			if _, err := request.settle(&c.payer, &d, settlement{to: d.charged}); err == nil {
				_ = request.undo(&c.payer, &d) // last, so that there is never room in between
			}
		}
	}
}

func (o *outboundCall) Pause(part *clientkey.Key, span time.Duration) {
	request, cs := changes{ctx: o.request.Context()}, o.charges
	if part != nil {
		cs = charges{o.partCharge(part)}
	}
	for i := range cs {
		if c := &cs[i]; part != nil || c.canRefuse() && outgoing.Narrowness(&c.key) == outgoing.Narrowness(&o.narrowest.key) {
			_ = request.block(&c.payer, span) // one that fails is kept
		}
	}
}
