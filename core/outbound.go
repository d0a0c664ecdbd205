package weir

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/headervalue"
	"github.com/weir/weir/core/internal/pause"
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
	var charges []charge
	if g = g.chosen(r); g != nil {
		charges = make([]charge, len(g.limiters))
		host := headervalue.Host(r.URL.Host)
		for i, l := range g.limiters {
			charges[i].prepareOutbound(l, r, host)
		}
		if err := (waiting{hold: true, outbound: true}).admit(ctx, charges); err != nil {
			return nil, err
		}
	}
	sent = true
	return send(base, r.Request, charges)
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
	switch keyed := s.kind != clientkey.Address && e.setKey(r, &c.key); {
	case s.kind == clientkey.Everyone:
	case keyed && c.key.Text() != "":
		c.key.SetText(clientkey.Custom, host+" "+c.key.Text())
	default:
		c.key.SetText(clientkey.Custom, host)
	}
	if s.rateFor != nil {
		rate := s.rateFor(r)
		c.rate = e.prepareOrOwn(&rate)
		c.rateGiven = c.rate != nil
	}
	c.call.Op.Cost = int64(l.costOf(r))
}

// withoutHost returns the limiter's own key in an outbound client's, else the host.
func withoutHost(text string) string { return text[strings.IndexByte(text, ' ')+1:] }

// send makes a call that has been admitted. r is its own to change.
func send(base http.RoundTripper, r *http.Request, charges []charge) (*http.Response, error) {
	ctx := r.Context()
	pending, answered := newPending(ctx, charges), false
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
	if span := pause.Of(response.StatusCode, response.Header, time.Now()); span > 0 {
		pauseClient(ctx, charges, span)
	}
	if response.Request == nil {
		response.Request = r
	}
	if answered = true; pending != nil {
		response.Body = settleOnClose(response, pending)
	}
	return response, nil
}

// pauseClient blocks the narrowest of a call's clients. That stops all calls like it,
// while one token that is spent does not stop its host, nor one host all the others.
func pauseClient(ctx context.Context, charges []charge, span time.Duration) {
	narrowest, request := 1, changes{ctx: ctx}
	for i := range charges {
		narrowest = max(narrowest, charges[i].narrowness())
	}
	for i := range charges {
		if c := &charges[i]; c.narrowness() == narrowest {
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

// A settlingBody ends a call when it is closed.
type settlingBody struct {
	io.ReadCloser
	pending *Pending
	status  int
}

func settleOnClose(response *http.Response, pending *Pending) io.ReadCloser {
	body := &settlingBody{response.Body, pending, response.StatusCode}
	switch original := response.Body.(type) {
	case nil: // http.Client accepts that of a RoundTripper
		body.ReadCloser = http.NoBody
	case io.Writer: // after a 101, the body is the connection
		return struct {
			io.ReadCloser
			io.Writer
		}{body, original}
	}
	return body
}

func (b *settlingBody) Close() error {
	defer b.pending.Settle(b.status)
	return b.ReadCloser.Close()
}
