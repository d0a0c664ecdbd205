// Package weirprom exports what Weir's limiters are doing as Prometheus metrics.
// Give [New] your registry of limiters, and register the result:
//
//	prometheus.MustRegister(weirprom.New(limits))
//	mux.Handle("GET /metrics", promhttp.Handler())
//
// That covers every limiter in the registry, including any that you add later. For a
// limiter outside a registry, use [Collector.Observe] and [Collector.Track].
// Reconfigure replaces all of a limiter's options, so pass it the observer again.
//
// # Metrics
//
// Every metric has a label named limiter. No label comes from a request, so clients
// never appear in the metrics and cannot add series to them.
//
//	weir_decisions_total           decisions, by outcome: allowed, refused, would_refuse or unavailable
//	weir_refusals_total            refusals, by the text of their weir.Reason
//	weir_degraded_decisions_total  decisions made while the store or the rate lookup was failing
//	weir_metered_cost_total        what metered requests finally paid, by unit
//	weir_in_flight                 requests in progress in this process, under weir.InFlight
//	weir_lookup_errors_total       calls to the rate lookup that failed
//	weir_tracked_keys              clients in this process's memory
//	weir_evictions_total           clients whose counts were dropped because that memory was full
//	weir_findings                  mistakes that the limiter's Doctor reports, by code
//
// A limiter with a shared store has five more:
//
//	weir_store_duration_seconds       a histogram of how long decisions waited for the store
//	weir_store_errors_total           calls to the store that failed or timed out
//	weir_store_breaker_open           1 while the store is failing and is not being asked
//	weir_store_backlog                changes that are waiting for the store to recover
//	weir_store_backlog_dropped_total  changes to throttles that were lost because too many were waiting
//
// Skipped and exempt requests are not counted, and a refund subtracts nothing. Store errors
// do not rise while the breaker is open. With a shared store, the tracked keys are the
// clients that the process would need in an outage.
//
// Counters exist before any traffic. The exception is the metered cost of a limiter without
// WithMeter, which appears at the first Settle, with an empty unit. When a limiter is
// removed, its decisions, refusals and store durations stay, and its other metrics go.
//
// The file alerts.yaml, beside this one, has alert rules.
package weirprom
