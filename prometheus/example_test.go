package weirprom_test

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	weir "github.com/weir/weir/core"
	weirprom "github.com/weir/weir/prometheus"
)

func Example() {
	limits := weir.NewRegistry()
	mux := http.NewServeMux()

	prometheus.MustRegister(weirprom.New(limits))
	mux.Handle("GET /metrics", promhttp.Handler())
}

func ExampleCollector_Track() {
	metrics := weirprom.New()
	jobs := weir.MustNew(weir.Window(10, time.Second), weir.WithName("jobs"), weir.WithObserver(metrics.Observe))
	metrics.Track(jobs)
	prometheus.MustRegister(metrics)
}
