package weirprom

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	weir "github.com/weir/weir/core"
)

// A Collector is a [prometheus.Collector] for limiters. Limiters of one name
// are added together. It is safe for concurrent use. The zero Collector is not
// usable; call [New].
type Collector struct {
	registries []*weir.Registry
	counters   *counters
	series     sync.Map // a limiter's name to its *series

	mu      sync.Mutex // guards tracked
	tracked map[*weir.Limiter]bool
}

// New returns a Collector for every limiter that is or will be in the
// registries. It panics if one is nil.
func New(registries ...*weir.Registry) *Collector {
	if slices.Contains(registries, nil) {
		panic("weirprom: New: a registry is nil")
	}
	c := &Collector{counters: newCounters(), tracked: map[*weir.Limiter]bool{}}
	for _, reg := range registries {
		if !slices.Contains(c.registries, reg) {
			c.registries = append(c.registries, reg)
			reg.Observe(c.Observe)
		}
	}
	return c
}

// Track exports the state of a limiter outside the registries: all that its
// Status and Doctor tell. To count its decisions, build
// it with [Collector.Observe]. Track panics if l is nil or has no name.
func (c *Collector) Track(l *weir.Limiter) {
	if l == nil || l.Name() == "" {
		panic("weirprom: Track: the limiter is nil or has no name; build it with weir.WithName")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tracked[l] = true
}

// limiters returns each limiter once.
func (c *Collector) limiters() map[*weir.Limiter]bool {
	c.mu.Lock()
	all := maps.Clone(c.tracked)
	c.mu.Unlock()
	for _, reg := range c.registries {
		for _, l := range reg.Limiters() {
			all[l] = true
		}
	}
	return all
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(ch chan<- *prometheus.Desc) {
	for _, counters := range c.counters.all() {
		counters.Describe(ch)
	}
	for _, f := range figures {
		ch <- f.desc
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	read := readings{}
	for l := range c.limiters() {
		status := l.Status()
		// An idle limiter exports zeros, or rate() would miss its first events.
		if s := c.seriesOf(status.Name); status.Shared {
			s.storeTime()
		}
		read.add(status, l.Doctor())
	}
	read.collect(ch)
	for _, counters := range c.counters.all() {
		counters.Collect(ch)
	}
}
