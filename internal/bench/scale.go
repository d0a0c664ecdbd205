package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
)

// A population is clients that a limiter knows before it is timed.
type population struct {
	title, note string
	clients     int
	quota       func(clients int) quota
	hits        []int // that the clients have, in rotation
	floor       floor
}

func (b *bench) scale() error {
	field := b.deciders()
	known := func(clients int, note string, f floor) population {
		return population{"Take among " + commas(clients) + " clients", note, clients, lasting, []int{1}, f}
	}
	if _, err := b.racePopulation(field, known(b.million/10, "", floor{})); err != nil {
		return err
	}
	results, err := b.racePopulation(field, known(b.million, "", floor{bucket: 2.0, window: 2.0}))
	if err != nil {
		return err
	}
	// No peer records hits apart, so more of them leave the peers' order as it is.
	if _, err := b.racePopulation(leaders(field, results, 3), population{
		title: "Take among " + commas(b.million) + " clients with three to five hits",
		note:  " At a limit of 100, where a window records each hit apart. The three fastest peers of the table above take part.",
		// A mixture, so that each sample has its share of the records that outgrow their room.
		clients: b.million, quota: exact, hits: []int{3, 4, 5}, floor: floor{window: 0.9},
	}); err != nil {
		return err
	}
	_, err = b.racePopulation(leaders(field, results, 1),
		known(b.million*10, " Only the peer that was fastest among "+commas(b.million)+" takes part.", floor{bucket: 2.0, window: 2.0}))
	return err
}

// leaders returns Weir and the n peers that were fastest in results.
func leaders(field []contender, results []result, n int) []contender {
	peers := filter(results, func(r result) bool { return isPeer(r.name) })
	slices.SortFunc(peers, func(a, b result) int { return cmp.Compare(1, a.speedOver(b)) })
	peers = peers[:min(n, len(peers))]
	return filter(field, func(c contender) bool {
		return isWeir(c.name) || slices.ContainsFunc(peers, func(r result) bool { return r.name == c.name })
	})
}

// racePopulation holds all the tables at once, so that the contenders can take turns.
func (b *bench) racePopulation(field []contender, p population) (results []result, err error) {
	keys := newCrowd(p.clients)
	defer runtime.KeepAlive(keys) // or its release would hide a table that lingers
	err = alone(func(float64) (err error) {
		var jobs []job
		for _, c := range field {
			l := c.new(p.quota(p.clients))
			defer l.stop()
			if err := p.settle(c.name, l); err != nil {
				return err
			}
			jobs = append(jobs, takeJob(c.name, l, keys))
		}
		results, err = b.relay(jobs, p.clients, b.million)
		return err
	})
	if err != nil {
		return nil, err
	}
	b.printRace(p.title, fmt.Sprintf("Known clients in random order. Each contender makes the same %s decisions, cut into %d samples.%s",
		commas(b.million), b.repeats, p.note), results, p.floor)
	return results, nil
}

// settle gives the clients their hits, a pass apart so that no two share a time.
func (p population) settle(name string, l limiter) error {
	for pass := range slices.Max(p.hits) {
		for client := range p.clients {
			if pass < p.hits[client%len(p.hits)] && !l.take(address(client)) {
				return fmt.Errorf("%s refused hit %d of client %d", name, pass+1, client)
			}
		}
	}
	return l.holds(name, p.clients)
}
