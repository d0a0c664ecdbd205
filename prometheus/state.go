package weirprom

import (
	"github.com/prometheus/client_golang/prometheus"

	weir "github.com/weir/weir/core"
)

// A figure is a metric that a scrape reads from the limiters themselves.
type figure struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

var (
	keys         = newFigure(gauge, "weir_tracked_keys", "Clients held in this process's memory.")
	evictions    = newFigure(counter, "weir_evictions_total", "Clients that the key cap dropped with quota spent.")
	storeErrors  = newFigure(counter, "weir_store_errors_total", "Calls to the shared store that failed or timed out.")
	breakerOpen  = newFigure(gauge, "weir_store_breaker_open", "1 while the shared store is failing and is not being asked.")
	findings     = newFigure(gauge, "weir_findings", "Mistakes that the doctor reports, by code.", "code")
	metered      = newFigure(counter, "weir_metered_cost_total", "The true costs that charges were settled to, by the unit of WithMeter.", "unit")
	inFlight     = newFigure(gauge, "weir_in_flight", "Places that this process holds under InFlight.")
	lookupErrors = newFigure(counter, "weir_lookup_errors_total", "Calls to the rate lookup that failed or panicked.")
	backlog      = newFigure(gauge, "weir_store_backlog", "Changes that wait for the shared store to recover.")
	dropped      = newFigure(counter, "weir_store_backlog_dropped_total", "Changes to throttles for which the backlog had no room.")

	figures = []figure{keys, evictions, storeErrors, breakerOpen, findings, metered, inFlight, lookupErrors, backlog, dropped}
)

func newFigure(kind prometheus.ValueType, name, help string, labels ...string) figure {
	return figure{prometheus.NewDesc(name, help, append([]string{"limiter"}, labels...), nil), kind}
}

// readings are those of one scrape, in which limiters of one name add up.
type readings map[reading]float64

type reading struct {
	figure
	limiter, detail string // the second label is only for findings and metered
}

func (r readings) add(status weir.Status, found []weir.Finding) {
	name := label(status.Name)
	r[reading{keys, name, ""}] += float64(status.Keys)
	r[reading{evictions, name, ""}] += float64(status.Evictions)
	r[reading{inFlight, name, ""}] += float64(status.InFlight)
	r[reading{lookupErrors, name, ""}] += float64(status.LookupErrors)
	if status.Meter != "" || status.Metered > 0 { // Actor.Settle has no unit
		r[reading{metered, name, label(status.Meter)}] += float64(status.Metered)
	}
	if status.Shared {
		r[reading{storeErrors, name, ""}] += float64(status.StoreErrors)
		r[reading{backlog, name, ""}] += float64(status.Backlog)
		r[reading{dropped, name, ""}] += float64(status.BacklogDropped)
		r[reading{breakerOpen, name, ""}] += 0 // so that it is exported while it is closed
	}
	if status.BreakerOpen {
		r[reading{breakerOpen, name, ""}] = 1
	}
	for _, f := range found {
		r[reading{findings, name, f.Code}]++
	}
}

func (r readings) collect(ch chan<- prometheus.Metric) {
	for of, value := range r {
		labels := []string{of.limiter}
		if of.figure == findings || of.figure == metered {
			labels = append(labels, of.detail)
		}
		ch <- prometheus.MustNewConstMetric(of.desc, of.kind, value, labels...)
	}
}
