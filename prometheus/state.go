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
)

func newDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"limiter"}, labels...), nil)
}

func describeStates(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{keysDesc, evictionsDesc, storeErrorsDesc, breakerDesc, findingsDesc} {
		ch <- desc
	}
}

// A state is what a scrape reads from the limiters of one name.
type state struct {
	keys, evictions, storeErrors, breakerOpen float64

	shared   bool
	findings map[string]int
}

func (s *state) add(status weir.Status, findings []weir.Finding) {
	s.keys += float64(status.Keys)
	s.evictions += float64(status.Evictions)
	s.storeErrors += float64(status.StoreErrors)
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
	if s.shared {
		ch <- prometheus.MustNewConstMetric(storeErrorsDesc, prometheus.CounterValue, s.storeErrors, limiter)
		ch <- prometheus.MustNewConstMetric(breakerDesc, prometheus.GaugeValue, s.breakerOpen, limiter)
	}
	for code, n := range s.findings {
		ch <- prometheus.MustNewConstMetric(findingsDesc, prometheus.GaugeValue, float64(n), limiter, code)
	}
}
