package main

import (
	"fmt"
	"time"

	weir "github.com/weir/weir/core"
)

// A variant is Weir with a feature that is measured against Weir without it.
type variant struct {
	name string
	new  func(quota) limiter
}

func (b *bench) takeObserved() error {
	idle := weir.WithObserver(func(weir.Event) {})
	return b.raceVariants("Take with an observer", "The observer does nothing.", 1.3, map[string]variant{
		weirBucket: {"observed", func(q quota) limiter { return newWeir(q, q.bucket(), idle) }},
		weirWindow: {"observed", func(q quota) limiter { return newWeir(q, q.window(), idle) }},
	})
}

func (b *bench) takeJoined() error {
	daily := quota{limit: ample.limit * 10, per: 24 * time.Hour}
	return b.raceVariants("Take under joined rates", "An hourly rate and a daily one.", 2, map[string]variant{
		weirBucket: {"two joined", func(q quota) limiter { return newWeir(q, q.bucket().And(daily.bucket())) }},
		weirWindow: {"two joined", func(q quota) limiter { return newWeir(q, q.window().And(daily.window())) }},
	})
}

// raceVariants races the contenders that variants names, each beside its variant,
// which may take most times as long unless that is 0.
func (b *bench) raceVariants(title, note string, most float64, variants map[string]variant) error {
	keys := newCrowd(manyClients)
	var jobs []job // in pairs
	for _, plain := range b.contenders() {
		v, ok := variants[plain.name]
		if !ok {
			continue
		}
		for _, c := range []contender{plain, {name: plain.name + ", " + v.name, new: v.new}} {
			l := c.new(ample)
			defer l.stop()
			if err := fill(c.name, l, manyClients); err != nil {
				return err
			}
			jobs = append(jobs, takeJob(c.name, l, keys))
		}
	}
	return b.racePairs(title, note, most, jobs)
}

// racePairs races jobs, of which every second may take most times as long as the one before.
func (b *bench) racePairs(title, note string, most float64, jobs []job) error {
	results, err := b.race(jobs, load{manyClients, 1, b.turn})
	if err != nil {
		return err
	}
	var rows [][]string
	for i, r := range results {
		var multiple string
		if i%2 == 1 {
			times := results[i-1].speedOver(r)
			multiple = fmt.Sprintf("%.2f times", times)
			if most > 0 {
				b.check(title, r.name, multiple, fmt.Sprintf("at most %.1f", most), times <= most)
			}
		}
		rows = append(rows, []string{r.name, fmt.Sprintf("%.1f", r.ns()), fmt.Sprintf("%.1f", r.allocs()), multiple})
	}
	b.printTable(title, note+" Among 1,024 clients.", []string{"Contender", "ns/op", "allocs/op", "Time over the row above"}, rows)
	return nil
}
