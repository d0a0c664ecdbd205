package main

import (
	"fmt"
	"time"
)

func (b *bench) take() error {
	return b.raceTake("Take, one goroutine", "A decision alone, among 1,024 clients.",
		ample, load{manyClients, 1, b.turn}, floor{bucket: 1.1, window: 1.1, limitsAllocs: true})
}

func (b *bench) takeParallel() error {
	return b.raceTake("Take, two goroutines", "Elapsed time over the decisions of both.",
		ample, load{manyClients, 2, b.turn}, floor{bucket: 1.4, window: 1.2})
}

// takeSliding shows the work that a long window hides. No client can reach the
// limit: that would take 100 million decisions a second.
func (b *bench) takeSliding() error {
	return b.raceTake("Take, while old hits expire", "At 100 a millisecond, so that a window records each hit and drops an old one.",
		quota{limit: 100, per: time.Millisecond}, load{manyClients, 1, b.turn}, floor{})
}

func (b *bench) hotKey() error {
	if err := b.raceTake("One hot key, one goroutine", "", vast, load{1, 1, b.turn}, floor{}); err != nil {
		return err
	}
	return b.raceTake("One hot key, two goroutines", "", vast, load{1, 2, b.turn}, floor{})
}

func (b *bench) raceTake(title, note string, q quota, l load, f floor) error {
	keys := newCrowd(l.clients)
	var jobs []job
	for _, c := range b.deciders() {
		lim := c.new(q)
		defer lim.stop()
		if err := fill(c.name, lim, l.clients); err != nil {
			return err
		}
		jobs = append(jobs, takeJob(c.name, lim, keys))
	}
	results, err := b.race(jobs, l)
	b.printRace(title, note, results, f)
	return err
}

func takeJob(name string, l limiter, keys crowd) job {
	return job{name, func(client int) bool { return l.take(keys.at(client)) }}
}

// fill gives each of the first n clients one more hit.
func fill(name string, l limiter, n int) error {
	for i := range n {
		if !l.take(address(i)) {
			return fmt.Errorf("%s refused client %d within its quota", name, i)
		}
	}
	return nil
}
