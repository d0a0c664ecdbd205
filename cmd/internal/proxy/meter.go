package proxy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	weir "github.com/weir/weir/core"
)

const meterHeader = "Weir-Meter"

// A meter gives the limiters of one request the costs that the upstream reports. The
// nil meter is that of a request which no limiter meters, and only removes reports.
type meter struct {
	proxy  *Proxy
	client context.Context // ends when the client hangs up
	final  chan struct{}   // closed once no further report can come
}

func newMeter(client context.Context, p *Proxy) *meter {
	if client.Value(weir.MeterKey) == nil {
		return nil
	}
	return &meter{p, client, make(chan struct{})}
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
	select {
	case <-ctx.Done():
	case <-m.final:
	case <-m.proxy.closed:
	case <-time.After(m.proxy.settings.Linger):
	}
}

func (m *meter) expectNoMore() {
	if m != nil {
		close(m.final)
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
		return false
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
				weir.Meter(m.client, unit, cost)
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
