package proxy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/cmd/internal/model"
	weir "github.com/weir/weir/core"
)

const meterHeader = "Weir-Meter"

// A meter gives the limiters of one request the costs that the upstream reports. The
// nil meter is that of a request which no limiter meters, and only removes reports.
type meter struct {
	proxy  *Proxy
	client context.Context // ends when the client hangs up
	final  chan struct{}   // closed once no further report can come

	// The rest is for a request to a model.
	call     *model.Call
	units    []string
	response *model.Response // nil until there is one
	status   int
	reported []string    // the units in Weir-Meter, which the body's usage then leaves alone
	guesses  atomic.Bool // a hang-up ends the request, and what was seen tells the cost
}

func newMeter(client context.Context, p *Proxy, order Order) *meter {
	m := &meter{proxy: p, client: client, final: make(chan struct{}), call: order.Call, units: order.Units}
	m.guesses.Store(m.call != nil && m.call.Streams)
	return m
}

// begin takes the report out of a response's header, and has a model's usage read from its body.
func (m *meter) begin(res *http.Response) {
	switch m.take(res.Header); {
	case m == nil:
	case m.call != nil:
		if _, announced := res.Trailer[meterHeader]; announced || m.reported != nil {
			m.guesses.Store(false)
		}
		m.response, m.status = m.call.Watch(res), res.StatusCode
	case res.ProtoMajor == 1 && res.ContentLength >= 0:
		close(m.final) // such a response has no place for a trailer
	}
}

// conclude reports a model's usage, once its response is closed. An error is not guessed at.
func (m *meter) conclude() {
	if m == nil || m.call == nil {
		return
	}
	usage, isOwed := m.call.Unanswered(), m.client.Err() != nil
	if m.response != nil {
		usage, isOwed = m.response.Usage()
		isOwed = isOwed || m.status < http.StatusMultipleChoices
	}
	for _, unit := range m.units {
		if isOwed && !slices.Contains(m.reported, unit) {
			weir.Meter(m.client, unit, usage.In(unit, m.call.Price))
		}
	}
}

// outliveClient returns the context for the upstream's request. It goes on after a
// hang-up while a report may still come, or hanging up would be a way not to pay.
func (m *meter) outliveClient() (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(m.client))
	stopWatching := context.AfterFunc(m.client, func() {
		m.linger(ctx)
		cancel()
	})
	return ctx, func() { stopWatching(); cancel() }
}

// linger returns when no report is worth waiting for, or ctx ends.
func (m *meter) linger(ctx context.Context) {
	if m.guesses.Load() {
		return
	}
	select {
	case <-ctx.Done():
	case <-m.final:
	case <-m.proxy.closed:
	case <-time.After(m.proxy.settings.Linger):
	}
}

// isSettled reports that the client has gone and that what was reported is what it owes:
// either no more can come, or it is the proxy that will not wait.
func (m *meter) isSettled() bool {
	if m == nil {
		return false
	}
	select {
	case <-m.final:
	case <-m.proxy.closed:
	default:
		if !m.guesses.Load() {
			return false
		}
	}
	return m.client.Err() != nil
}

// take removes the reports from h, and meters them.
func (m *meter) take(h http.Header) {
	lines := h[meterHeader]
	delete(h, meterHeader)
	if m == nil {
		return
	}
	for _, line := range lines {
		for report := range strings.SplitSeq(line, ",") {
			if unit, cost, ok := parseReport(report); ok {
				if weir.Meter(m.client, unit, cost); m.call != nil {
					m.reported = append(m.reported, unit)
				}
			} else if strings.TrimSpace(report) != "" {
				m.proxy.badReports.note(fmt.Sprintf("%.80s", report))
			}
		}
	}
}

// parseReport reads "tokens=1234". A cost too large to hold counts as the largest.
func parseReport(report string) (unit string, cost int, ok bool) {
	unit, digits, _ := strings.Cut(report, "=")
	unit, digits = strings.TrimSpace(unit), strings.TrimSpace(digits)
	n, err := strconv.ParseUint(digits, 10, 64)
	tooLarge := errors.Is(err, strconv.ErrRange) && strings.Trim(digits, "0123456789") == ""
	return unit, int(min(n, math.MaxInt)), unit != "" && (err == nil || tooLarge)
}
