package weir

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/headervalue"
	"github.com/weir/weir/core/internal/outgoing"
)

// Send waits until all of g's limiters admit an outgoing request, and sends it through
// base, which must not be nil. It keeps the rules of [http.RoundTripper]. Applications
// use it as weirhttp.Transport, which describes it.
func (g *Gate) Send(base http.RoundTripper, r Request) (*http.Response, error) {
	// Callbacks may replace the body, and the caller's request must not change.
	ctx := r.Context()
	r.Request = r.WithContext(ctx)
	sent := false
	defer func() {
		if !sent && r.Body != nil {
			_ = r.Body.Close() // the caller is told why it was not sent
		}
	}()
	if r.URL == nil {
		return nil, errors.New("weir: the request has no URL")
	}
	var cs charges
	if g = g.chosen(r); g != nil {
		cs = make(charges, len(g.limiters))
		host := headervalue.Host(r.URL.Host)
		for i, l := range g.limiters {
			cs[i].prepareOutbound(l, r, host)
		}
		if err := (waiting{hold: true, outbound: true}).admit(ctx, cs); err != nil {
			return nil, err
		}
	}
	sent = true
	return send(base, r.Request, cs)
}

// prepareOutbound is prepare for a call to host. Its client is what [Limiter.Key] finds
// by the host, followed by a space and the limiter's own key if the request has one.
func (c *charge) prepareOutbound(l *Limiter, r Request, host string) {
	e, s := l.engine, l.engine.settings.Load()
	if c.engine, c.settings, r.settings = e, s, s; !e.outbound.Load() {
		e.outbound.Store(true)
	}
	if c.skipped = slices.ContainsFunc(s.skips, func(skip func(Request) bool) bool { return skip(r) }); c.skipped {
		return
	}
	switch keyed := s.source.Kind != clientkey.Address && e.setKey(r, &c.key); {
	case s.source.Kind == clientkey.Everyone:
	case keyed && c.key.Text() != "":
		c.key.SetText(clientkey.Custom, host+" "+c.key.Text())
	default:
		c.key.SetText(clientkey.Custom, host)
	}
	if s.rateFor != nil {
		e.giveRate(r, &c.payer)
	}
	c.cost = int64(l.costOf(r))
}

// withoutHost returns the limiter's own key in an outbound client's, else the host.
func withoutHost(text string) string { return text[strings.IndexByte(text, ' ')+1:] }

// send makes a call that has been admitted. r is its own to change.
func send(base http.RoundTripper, r *http.Request, cs charges) (*http.Response, error) {
	ctx := r.Context()
	pending, answered := newPending(ctx, cs), false
	if pending != nil {
		if pending.outbound = true; pending.metered {
			r = r.WithContext(pending.Context())
		}
		defer func() {
			if !answered {
				pending.Settle(0)
			}
		}()
	}
	response, err := base.RoundTrip(r)
	if err != nil || response == nil {
		return response, err
	}
	if span := outgoing.Pause(response.StatusCode, response.Header, time.Now()); span > 0 {
		pauseClient(ctx, cs, span)
	}
	if response.Request == nil {
		response.Request = r
	}
	if answered = true; pending != nil {
		status := response.StatusCode
		response.Body = outgoing.OnClose(response.Body, func() { pending.Settle(status) })
	}
	return response, nil
}

// pauseClient blocks the narrowest of a call's clients. That stops all calls like it,
// while one token that is spent does not stop its host, nor one host all the others.
func pauseClient(ctx context.Context, cs charges, span time.Duration) {
	narrowest, request := 1, changes{ctx: ctx}
	for i := range cs {
		narrowest = max(narrowest, cs[i].narrowness())
	}
	for i := range cs {
		if c := &cs[i]; c.narrowness() == narrowest {
			_ = request.block(&c.payer, span) // one that fails is kept
		}
	}
}

// narrowness ranks an outbound client: everyone, a host, or a key at a host. It is 0
// where a block would stop nothing.
func (c *charge) narrowness() int {
	switch {
	case !c.canRefuse():
		return 0
	case c.key.Kind() == clientkey.Everyone:
		return 1
	case !strings.Contains(c.key.Text(), " "):
		return 2
	}
	return 3
}
