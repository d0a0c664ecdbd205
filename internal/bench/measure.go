package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A job is one contender's work in a table. Its do serves one client, and
// reports whether the answer was the one that the table claims.
type job struct {
	name string
	do   func(client int) bool
}

// A load is how jobs are driven.
type load struct {
	clients, goroutines int
	turn                time.Duration
}

// A sample is the cost of one operation. With several goroutines, ns is the
// elapsed time over the operations of them all.
type sample struct{ ns, allocs, bytes float64 }

// A result is the samples of one contender.
type result struct {
	name    string
	samples []sample
}

func (r result) ns() float64 { return median(r.samples, func(s sample) float64 { return s.ns }) }
func (r result) allocs() float64 {
	return median(r.samples, func(s sample) float64 { return s.allocs })
}
func (r result) bytes() float64 { return median(r.samples, func(s sample) float64 { return s.bytes }) }

// speedOver is the median, over the rounds, of other's time divided by r's. A
// shared machine's speed drifts, but little within one round.
func (r result) speedOver(other result) float64 {
	ratios := make([]float64, len(r.samples))
	for round, s := range r.samples {
		ratios[round] = other.samples[round].ns / s.ns
	}
	return median(ratios, func(ratio float64) float64 { return ratio })
}

func (r result) extremes() (fastest, slowest float64) {
	byTime := func(a, b sample) int { return cmp.Compare(a.ns, b.ns) }
	return slices.MinFunc(r.samples, byTime).ns, slices.MaxFunc(r.samples, byTime).ns
}

// race gives each job a turn in each round, in a shuffled order.
func (b *bench) race(jobs []job, l load) ([]result, error) {
	results := make([]result, len(jobs))
	order := rand.New(rand.NewPCG(1, 2))
	for range b.repeats {
		for _, i := range order.Perm(len(jobs)) {
			runtime.GC() // so that no job pays for another's garbage
			s, err := l.time(jobs[i])
			if err != nil {
				return nil, err
			}
			results[i] = result{jobs[i].name, append(results[i].samples, s)}
		}
	}
	return results, nil
}

// time takes one sample of j.
func (l load) time(j job) (sample, error) {
	var (
		stop          atomic.Bool
		done, wrong   atomic.Int64
		workers       sync.WaitGroup
		before, after runtime.MemStats
	)
	// While others ran, a job's clients may have left the cache or been swept.
	if l.clients <= manyClients && l.goroutines <= 2 {
		for client := range l.clients {
			j.do(client)
		}
	}
	runtime.ReadMemStats(&before)
	start := time.Now()
	for worker := range l.goroutines {
		// Going opposite ways keeps two workers from falling into step.
		step := 1
		if worker%2 == 1 {
			step = l.clients - 1
		}
		workers.Go(func() {
			n, client := int64(0), rand.IntN(l.clients)
			for ; n == 0 || !stop.Load(); n++ {
				if !j.do(client) {
					wrong.Add(1)
				}
				if client += step; client >= l.clients {
					client -= l.clients
				}
			}
			done.Add(n)
		})
	}
	time.Sleep(l.turn)
	stop.Store(true)
	workers.Wait()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	if wrong.Load() > 0 {
		return sample{}, fmt.Errorf("%s gave the wrong answer %d times in %d", j.name, wrong.Load(), done.Load())
	}
	return newSample(elapsed, &before, &after, done.Load()), nil
}

func newSample(elapsed time.Duration, before, after *runtime.MemStats, operations int64) sample {
	n := float64(operations)
	return sample{
		ns:     float64(elapsed) / n,
		allocs: float64(after.Mallocs-before.Mallocs) / n,
		bytes:  float64(after.TotalAlloc-before.TotalAlloc) / n,
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func median[T any](all []T, value func(T) float64) float64 {
	values := make([]float64, len(all))
	for i, v := range all {
		values[i] = value(v)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// fastestPeer returns the peer with the lowest median, if any took part.
func fastestPeer(results []result) (result, bool) {
	peers := filter(results, func(r result) bool { return isPeer(r.name) })
	if len(peers) == 0 {
		return result{}, false
	}
	return slices.MinFunc(peers, func(a, b result) int { return cmp.Compare(1, a.speedOver(b)) }), true
}
