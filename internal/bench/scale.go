package main

import (
	"fmt"
	"runtime"
)

// scale holds one table at a time, as each would slow the collector for the others.
func (b *bench) scale() error {
	field := b.deciders()
	if _, err := b.raceFilled(field, b.million/10, b.rounds(), ""); err != nil {
		return err
	}
	results, err := b.raceFilled(field, b.million, min(b.repeats, 2), "")
	if err != nil {
		return err
	}
	best, _ := fastestPeer(results)
	field = filter(field, func(c contender) bool { return isWeir(c.name) || c.name == best.name })
	_, err = b.raceFilled(field, b.million*10, 1, " Only the fastest peer of the table above takes part.")
	return err
}

func (b *bench) raceFilled(field []contender, n, fillings int, note string) ([]result, error) {
	keys := newCrowd(n)
	defer runtime.KeepAlive(keys) // or its release would hide a table that lingers
	results, heaps := make([]result, len(field)), make([]float64, len(field))
	for range fillings {
		for i, c := range field {
			err := c.filled(n, func(l limiter, perClient float64) error {
				heaps[i] = perClient
				for range b.rounds() {
					s, err := load{n, 1, 5 * b.turn}.time(takeJob(c.name, l, keys))
					if err != nil {
						return err
					}
					results[i] = result{c.name, append(results[i].samples, s)}
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	var rows [][]string
	for i, r := range results {
		rows = append(rows, []string{r.name, fmt.Sprintf("%.1f", r.ns()), fmt.Sprintf("%.1f", r.allocs()), fmt.Sprintf("%.1f", heaps[i]), speed(r, results)})
	}
	b.printTable("Take among "+commas(n)+" clients",
		fmt.Sprintf("Known clients in random order; the median of %d samples.%s", fillings*b.rounds(), note),
		[]string{"Contender", "ns/op", "allocs/op", "Heap bytes a client", "Speed"}, rows)
	return results, nil
}
