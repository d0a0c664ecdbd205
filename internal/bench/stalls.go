package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"
)

// A flood is new keys, one hit each, with every decision timed.
type flood struct {
	title, note string
	quota       quota
	known, keys int           // clients before the flood, and in it
	spread      time.Duration // the least time that it takes
	includes    func(contender) bool
	rounds      int
	mostTail    float64 // the floor for Weir's p99.99, in microseconds; 0 for none
}

var quantiles = []float64{0.5, 0.99, 0.999, 0.9999, 1}

// tail is the index of p99.99 in quantiles.
const tail = 3

func (b *bench) stalls() error {
	n := b.million
	// At the default size, the flood outlasts two sweeps of a second's interval.
	spread := time.Duration(n) * 2500 * time.Nanosecond
	for _, f := range []flood{
		{
			title: "grows", note: "The table starts empty.",
			quota: lasting(n), keys: n, includes: func(contender) bool { return true },
			rounds: b.rounds(), mostTail: 200,
		},
		{
			title: "evicts", note: "The table starts full, at a cap of as many.",
			quota: lasting(n), known: n, keys: n, includes: func(c contender) bool { return c.capped }, rounds: 1,
		},
		{
			title: "sweeps", note: fmt.Sprintf("They arrive over %v and expire in 100ms; the peers are set to sweep every second.", spread),
			quota: quota{limit: 1, per: 100 * time.Millisecond, maxKeys: n, sweepEvery: time.Second},
			keys:  n, spread: spread, includes: func(c contender) bool { return c.sweeps }, rounds: 1,
		},
	} {
		if err := b.raceFlood(f); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) raceFlood(f flood) error {
	field := filter(b.deciders(), f.includes)
	if b.includes(noLimiter) {
		idle := func(quota) limiter { return limiter{take: func(string) bool { return true }} }
		field = slices.Insert(field, 0, contender{name: noLimiter, new: idle})
	}
	took := make([]time.Duration, f.keys)
	defer runtime.KeepAlive(took)
	runs, held := make([][][]time.Duration, len(field)), make([]string, len(field))
	for round := range f.rounds {
		for i, c := range field {
			if round > 0 && isPeer(c.name) { // no floor here rests on a peer
				continue
			}
			err := alone(func(float64) error {
				l := c.new(f.quota)
				defer l.stop()
				err := f.pour(c.name, l, took)
				if l.held != nil {
					held[i] = commas(l.held())
				}
				return err
			})
			if err != nil {
				return err
			}
			slices.Sort(took)
			var run []time.Duration
			for _, q := range quantiles {
				run = append(run, took[int(q*float64(len(took)-1))])
			}
			runs[i] = append(runs[i], run)
		}
	}
	title := "Slowest decisions while the table " + f.title
	var rows [][]string
	for i, c := range field {
		row := []string{c.name}
		for q := range quantiles {
			micros := median(runs[i], func(run []time.Duration) float64 { return float64(run[q]) / 1e3 })
			row = append(row, fmt.Sprintf("%.2f", micros))
			if q == tail && f.mostTail > 0 && isWeir(c.name) {
				b.check(title, c.name, fmt.Sprintf("p99.99 of %.0f µs", micros), fmt.Sprintf("at most %.0f", f.mostTail), micros <= f.mostTail)
			}
		}
		rows = append(rows, append(row, held[i]))
	}
	floods := "one flood"
	if f.rounds > 1 {
		floods = fmt.Sprintf("the median of %d floods, or one for a peer", f.rounds)
	}
	b.printTable(title, fmt.Sprintf("Microseconds for each of %s new keys; %s. %s", commas(f.keys), floods, f.note),
		[]string{"Contender", "p50", "p99", "p99.9", "p99.99", "Slowest", "Keys left"}, rows)
	return nil
}

// pour floods l, and records in took how long each decision was.
func (f flood) pour(name string, l limiter, took []time.Duration) error {
	if err := fill(name, l, f.known); err != nil {
		return err
	}
	start, gap := time.Now(), f.spread/time.Duration(f.keys)
	for i := range took {
		key, due := address(f.known+i), time.Duration(i)*gap
		began := time.Since(start)
		for began < due { // a sleep is far too coarse
			began = time.Since(start)
		}
		allowed := l.take(key)
		took[i] = time.Since(start) - began
		if !allowed {
			return fmt.Errorf("%s refused new key %d", name, i)
		}
	}
	return nil
}
