// Package outgoing makes a call to another API within its limits, and follows what the
// response says of them: how long to pause, and which calls that concerns.
package outgoing

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/headervalue"
)

// Limits are the limiters of one call. A part, where it is not nil, is the client that
// stands for one of the API's own budgets, and is kept by the narrowest limiter.
type Limits interface {
	// Prepare finds the call's clients. It returns the narrowest whose limiter can refuse, or nil.
	Prepare(host string) *clientkey.Key
	// Admit waits until the limiters admit the call and its part is not paused. After an
	// error nothing is charged, and it may be called again. The Pending may be nil.
	Admit(ctx context.Context, part *clientkey.Key) (Pending, error)
	// Arrived charges the call anew to its [WindowsToMove], in place of when it left.
	Arrived(took time.Duration)
	// Pause blocks a part, or else the narrowest clients. That stops all calls like this one,
	// while one token that is spent does not stop its host, nor one host all the others.
	Pause(part *clientkey.Key, span time.Duration)
}

// A Pending is weir.Pending.
type Pending interface {
	Context() context.Context
	Settle(status int)
}

// A call is one request on its way.
type call struct {
	limits             Limits
	host, method, path string
	client             *clientkey.Key // the narrowest, or nil if no pause would stop anything
}

// Send sends r, which is its own to change, once limits admit it.
func Send(base http.RoundTripper, r *http.Request, limits Limits) (response *http.Response, err error) {
	var pending Pending
	var sent, answered bool
	defer func() {
		if !sent && r.Body != nil {
			_ = r.Body.Close() // the caller is told why it was not sent
		}
		if !answered && pending != nil {
			pending.Settle(0)
		}
	}()
	if r.URL == nil {
		return nil, errors.New("weir: the request has no URL")
	}
	c := &call{limits: limits, host: headervalue.Host(r.URL.Host), method: r.Method, path: r.URL.Path}
	c.client = limits.Prepare(c.host)
	if pending, err = c.admit(r.Context()); err != nil {
		return nil, err
	}
	if pending != nil && pending.Context() != nil {
		r = r.WithContext(pending.Context())
	}
	sent = true
	start := time.Now()
	if response, err = base.RoundTrip(r); err != nil || response == nil {
		return response, err
	}
	if took := time.Since(start); c.client != nil {
		c.heed(response.StatusCode, response.Header)
		limits.Arrived(took)
	}
	if response.Request == nil {
		response.Request = r
	}
	if answered = true; pending != nil {
		status := response.StatusCode
		response.Body = onClose(response.Body, func() { pending.Settle(status) })
	}
	return response, nil
}

// admit starts again if the call turns out, while it waits, to belong to a part that is paused.
func (c *call) admit(ctx context.Context) (Pending, error) {
	if c.client == nil {
		return c.limits.Admit(ctx, nil)
	}
	defer parts.leave(c)
	for {
		attempt, recall := context.WithCancel(ctx)
		pending, err := c.limits.Admit(attempt, c.clientOf(parts.join(c, recall)))
		recalled := attempt.Err() != nil && ctx.Err() == nil
		if recall(); !recalled || !errors.Is(err, context.Canceled) {
			return pending, err
		}
	}
}

// heed starts any pause that a response asks for.
func (c *call) heed(status int, h http.Header) {
	now := time.Now()
	span, told := Pause(status, h, now)
	if backOff := silences.after(c.client.Hash(), status == http.StatusTooManyRequests && !told, now); backOff > 0 {
		span = backOff
	}
	part := parts.learn(c, h)
	if span <= 0 {
		return
	}
	if !concernsPart(h) {
		part = ""
	}
	if c.limits.Pause(c.clientOf(part), span); part != "" {
		parts.recall(c.host, part)
	}
}
