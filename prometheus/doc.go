// Package weirprom exports Weir's decisions and state as Prometheus metrics.
//
//	prometheus.MustRegister(weirprom.New(limits))
//
// That covers every limiter in the registry, those registered later too. For a
// limiter outside a registry, see [Collector.Observe] and [Collector.Track].
//
// Every metric has the label limiter. No label comes from a request, so clients
// can neither appear in the metrics nor add series to them.
//
//	weir_decisions_total              by outcome: allowed, refused, would_refuse or unavailable
//	weir_refusals_total               by reason, as weir.Reason spells it
//	weir_metered_cost_total           true costs that charges were settled to, by unit
//	weir_in_flight                    places that this process holds
//	weir_lookup_errors_total          calls to the rate lookup that failed
//	weir_degraded_decisions_total     decisions made by the failure policy
//	weir_store_duration_seconds       histogram of waits for a shared store
//	weir_store_errors_total           calls to it that failed or timed out
//	weir_store_breaker_open           1 while it is not being asked
//	weir_store_backlog                changes that wait for it to recover
//	weir_store_backlog_dropped_total  changes for which there was no room
//	weir_tracked_keys                 clients in this process's memory
//	weir_evictions_total              clients dropped at the key cap with quota spent
//	weir_findings                     the doctor's findings, by code
//
// docs/monitoring.md has alert rules.
package weirprom
