package weirprom

import (
	"github.com/prometheus/client_golang/prometheus"

	weir "github.com/weir/weir/core"
)

var (
	keysDesc        = newDesc("weir_tracked_keys", "Clients held in this process's memory.")
	evictionsDesc   = newDesc("weir_evictions_total", "Clients that the key cap dropped with quota spent.")
	storeErrorsDesc = newDesc("weir_store_errors_total", "Calls to the shared store that failed or timed out.")
	breakerDesc     = newDesc("weir_store_breaker_open", "1 while the shared store is failing and is not being asked.")
	findingsDesc    = newDesc("weir_findings", "Mistakes that the doctor reports, by code.", "code")

	meteredDesc      = newDesc("weir_metered_cost_total", "The true costs that charges were settled to, by the unit of WithMeter.", "unit")
	inFlightDesc     = newDesc("weir_in_flight", "Places that this process holds under InFlight.")
	lookupErrorsDesc = newDesc("weir_lookup_errors_total", "Calls to the rate lookup that failed or panicked.")
	backlogDesc      = newDesc("weir_store_backlog", "Changes that wait for the shared store to recover.")
	droppedDesc      = newDesc("weir_store_backlog_dropped_total", "Changes for which the backlog had no room.")
)

func newDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"limiter"}, labels...), nil)
}

func describeStates(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		keysDesc, evictionsDesc, storeErrorsDesc, breakerDesc, findingsDesc,
		meteredDesc, inFlightDesc, lookupErrorsDesc, backlogDesc, droppedDesc,
	} {
		ch <- desc
	}
}

// A state is what a scrape reads from the limiters of one name.
type state struct {
	keys, evictions, storeErrors, breakerOpen float64
	inFlight, lookupErrors, backlog, dropped  float64

	shared   bool
	findings map[string]int
	metered  map[string]float64 // by unit
}

func newState() *state { return &state{findings: map[string]int{}, metered: map[string]float64{}} }

func (s *state) add(status weir.Status, findings []weir.Finding) {
	s.keys += float64(status.Keys)
	s.evictions += float64(status.Evictions)
	s.storeErrors += float64(status.StoreErrors)
	s.inFlight += float64(status.InFlight)
	s.lookupErrors += float64(status.LookupErrors)
	s.backlog += float64(status.Backlog)
	s.dropped += float64(status.BacklogDropped)
	if status.Meter != "" || status.Metered > 0 { // Actor.Settle has no unit
		s.metered[label(status.Meter)] += float64(status.Metered)
	}
	s.shared = s.shared || status.Shared
	if status.BreakerOpen {
		s.breakerOpen = 1
	}
	for _, f := range findings {
		s.findings[f.Code]++
	}
}

func (s *state) collect(ch chan<- prometheus.Metric, limiter string) {
	ch <- prometheus.MustNewConstMetric(keysDesc, prometheus.GaugeValue, s.keys, limiter)
	ch <- prometheus.MustNewConstMetric(evictionsDesc, prometheus.CounterValue, s.evictions, limiter)
	ch <- prometheus.MustNewConstMetric(inFlightDesc, prometheus.GaugeValue, s.inFlight, limiter)
	ch <- prometheus.MustNewConstMetric(lookupErrorsDesc, prometheus.CounterValue, s.lookupErrors, limiter)
	for unit, cost := range s.metered {
		ch <- prometheus.MustNewConstMetric(meteredDesc, prometheus.CounterValue, cost, limiter, unit)
	}
	if s.shared {
		ch <- prometheus.MustNewConstMetric(storeErrorsDesc, prometheus.CounterValue, s.storeErrors, limiter)
		ch <- prometheus.MustNewConstMetric(breakerDesc, prometheus.GaugeValue, s.breakerOpen, limiter)
		ch <- prometheus.MustNewConstMetric(backlogDesc, prometheus.GaugeValue, s.backlog, limiter)
		ch <- prometheus.MustNewConstMetric(droppedDesc, prometheus.CounterValue, s.dropped, limiter)
	}
	for code, n := range s.findings {
		ch <- prometheus.MustNewConstMetric(findingsDesc, prometheus.GaugeValue, float64(n), limiter, code)
	}
}
