package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"
)

// relay is race for work that changes a table: every job serves the same clients
// in the same order, whatever its speed. The operations go round the clients and
// are cut into one leg for each round.
//
// It collects only at the start, since with large tables that takes seconds. So
// a contender that allocates pays less for it than it would in a server.
func (b *bench) relay(jobs []job, clients, operations int) ([]result, error) {
	results := make([]result, len(jobs))
	order, legs := rand.New(rand.NewPCG(1, 2)), min(b.repeats, operations)
	runtime.GC()
	for leg := range legs {
		for _, i := range order.Perm(len(jobs)) {
			s, err := timeLeg(jobs[i], clients, leg*operations/legs, (leg+1)*operations/legs)
			if err != nil {
				return nil, err
			}
			results[i] = result{jobs[i].name, append(results[i].samples, s)}
		}
	}
	return results, nil
}

func timeLeg(j job, clients, from, to int) (sample, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start, client := time.Now(), from%clients
	for range to - from {
		if !j.do(client) {
			return sample{}, fmt.Errorf("%s gave client %d the wrong answer", j.name, client)
		}
		if client++; client == clients {
			client = 0
		}
	}
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return newSample(elapsed, &before, &after, int64(to-from)), nil
}

// mean returns the legs of a relay as one sample.
func (r result) mean() (mean sample) {
	legs := float64(len(r.samples))
	for _, s := range r.samples {
		mean = sample{mean.ns + s.ns/legs, mean.allocs + s.allocs/legs, mean.bytes + s.bytes/legs}
	}
	return mean
}
