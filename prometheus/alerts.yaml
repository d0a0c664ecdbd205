# Prometheus alert rules to start from. docs/monitoring.md describes the metrics.
groups:
  - name: weir
    rules:
      - alert: WeirStoreFailing
        expr: sum by (limiter) (rate(weir_degraded_decisions_total[1m])) > 0
        for: 2m
        annotations:
          summary: "{{ $labels.limiter }} is deciding without its store or its rate lookup"

      - alert: WeirLosingCharges
        expr: sum by (limiter) (increase(weir_store_backlog_dropped_total[5m])) > 0
        annotations:
          summary: "{{ $labels.limiter }} has dropped changes to throttles that its store will never get"

      - alert: WeirLookupFailing
        expr: sum by (limiter) (rate(weir_lookup_errors_total[5m])) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.limiter }} cannot look rates up, so changes of plan do not take effect"

      - alert: WeirRefusingMany
        expr: |
          sum by (limiter) (rate(weir_decisions_total{outcome="refused"}[5m])) > 1
          and
          sum by (limiter) (rate(weir_decisions_total{outcome="refused"}[5m]))
            / sum by (limiter) (rate(weir_decisions_total[5m])) > 0.2
        for: 10m
        annotations:
          summary: "{{ $labels.limiter }} refuses over a fifth of requests: an attack, a low limit or an undeclared proxy"

      - alert: WeirEvicting
        expr: sum by (limiter) (rate(weir_evictions_total[5m])) > 0
        for: 10m
        annotations:
          summary: "{{ $labels.limiter }} is at its key cap, and evicted clients start afresh"
