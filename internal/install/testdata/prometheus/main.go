package main

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	weir "github.com/weir/weir/core"
	weirprom "github.com/weir/weir/prometheus"
)

func main() {
	limits, metrics := weir.NewRegistry(), prometheus.NewRegistry()
	metrics.MustRegister(weirprom.New(limits))
	if _, err := limits.For("api").MustRegister().Key("job").Take(context.Background(), 1); err != nil {
		log.Fatal(err)
	}
	families, err := metrics.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "weir_tracked_keys" {
			fmt.Println("keys:", family.GetMetric()[0].GetGauge().GetValue())
		}
	}
}
