package weirprom

import (
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	weir "github.com/weir/weir/core"
)

// storeBuckets run from a store on the same host to well past the default
// timeout. No bound is at 0.1, where the waits that time out would straddle it.
var storeBuckets = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .09, .25, 1}

var reasons = [...]weir.Reason{
	weir.ReasonRate, weir.ReasonQuota, weir.ReasonInFlight, weir.ReasonBlocked, weir.ReasonDenied, weir.ReasonCost, weir.ReasonUnavailable,
}

// counters are the metrics that events feed.
type counters struct {
	decisions, refusals, degraded *prometheus.CounterVec
	storeTime                     *prometheus.HistogramVec
}

func newCounters() *counters {
	return &counters{
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_decisions_total",
			Help: "Decisions by outcome: allowed, refused, would_refuse (in shadow mode) or unavailable (a 503).",
		}, []string{"limiter", "outcome"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_refusals_total",
			Help: "Decisions that were refused or unavailable, by reason. Those in shadow mode are left out.",
		}, []string{"limiter", "reason"}),
		degraded: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_degraded_decisions_total",
			Help: "Decisions that the failure policy made because the shared store or the rate lookup failed.",
		}, []string{"limiter"}),
		storeTime: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "weir_store_duration_seconds",
			Help:    "Time that a decision waited for the shared store.",
			Buckets: storeBuckets,
		}, []string{"limiter"}),
	}
}

func (c *counters) all() []prometheus.Collector {
	return []prometheus.Collector{c.decisions, c.refusals, c.degraded, c.storeTime}
}

// series are one limiter's counters, looked up once.
type series struct {
	allowed, refused, wouldRefuse, unavailable, degraded prometheus.Counter

	refusals  [len(reasons)]prometheus.Counter
	storeTime func() prometheus.Observer // made on first use: a limiter in memory has none
}

// Observe counts one decision. Give it to [weir.WithObserver], with
// [weir.WithName], for a limiter outside the registries given to [New]; one
// inside them would be counted twice. It takes no lock and does not allocate.
func (c *Collector) Observe(e weir.Event) {
	s := c.seriesOf(e.Limiter)
	switch {
	case e.Outcome == weir.Allowed:
		s.allowed.Inc()
	case e.Shadow:
		s.wouldRefuse.Inc()
	case e.Outcome == weir.Unavailable:
		s.unavailable.Inc()
	default:
		s.refused.Inc()
	}
	if e.Outcome != weir.Allowed && !e.Shadow {
		if i := slices.Index(reasons[:], e.Decision.Reason()); i >= 0 {
			s.refusals[i].Inc()
		}
	}
	if e.Degraded {
		s.degraded.Inc()
	}
	if e.StoreTime > 0 {
		s.storeTime().Observe(e.StoreTime.Seconds())
	}
}

func (c *Collector) seriesOf(limiter string) *series {
	if s, ok := c.series.Load(limiter); ok {
		return s.(*series)
	}
	name, decisions := label(limiter), c.counters.decisions
	fresh := &series{
		allowed:     decisions.WithLabelValues(name, "allowed"),
		refused:     decisions.WithLabelValues(name, "refused"),
		wouldRefuse: decisions.WithLabelValues(name, "would_refuse"),
		unavailable: decisions.WithLabelValues(name, "unavailable"),
		degraded:    c.counters.degraded.WithLabelValues(name),
		storeTime:   sync.OnceValue(func() prometheus.Observer { return c.counters.storeTime.WithLabelValues(name) }),
	}
	for i, reason := range reasons {
		fresh.refusals[i] = c.counters.refusals.WithLabelValues(name, string(reason))
	}
	s, _ := c.series.LoadOrStore(limiter, fresh)
	return s.(*series)
}

// label makes a name safe for Prometheus, which panics on invalid UTF-8.
func label(limiter string) string { return strings.ToValidUTF8(limiter, "\uFFFD") }
