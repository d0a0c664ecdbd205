package main

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	weir "github.com/weir/weir/core"
)

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// alone calls f with the size of the heap, then waits until what f built is
// freed. Some limiters linger in a finalizer or a sweep, and their release
// would be credited to whoever is measured next.
func alone(f func(base float64) error) error {
	const slack = 256 << 10
	runtime.GC() // pools take two collections to empty
	base := liveHeap()
	if err := f(base); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); liveHeap() > base+slack; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("a limiter is still in memory a minute after it was dropped")
		}
	}
	return nil
}

// A footprint is what a large table costs.
type footprint struct {
	oneHit, threeHits float64 // bytes a client
	collection        float64 // milliseconds added to one, at three hits
}

func (c contender) footprint(n int) (f footprint, err error) {
	err = alone(func(base float64) error {
		idle, l := collectionTime(), c.new(exact(n))
		defer l.stop()
		if err := fill(c.name, l, n); err != nil {
			return err
		}
		f.oneHit = (liveHeap() - base) / float64(n)
		for range 2 {
			if err := fill(c.name, l, n); err != nil {
				return err
			}
		}
		f.threeHits, f.collection = (liveHeap()-base)/float64(n), collectionTime()-idle
		runtime.KeepAlive(l)
		return l.holds(c.name, n)
	})
	return f, err
}

// collectionTime returns the milliseconds that a whole collection takes.
func collectionTime() float64 {
	var took [3]time.Duration
	for i := range took {
		start := time.Now()
		runtime.GC()
		took[i] = time.Since(start)
	}
	return median(took[:], milliseconds)
}

func (b *bench) heap() error {
	title := "Heap for " + commas(b.million) + " clients"
	var rows [][]string
	for _, c := range b.deciders() {
		f, err := c.footprint(b.million)
		if err != nil {
			return err
		}
		collection := fmt.Sprintf("%.1f ms", f.collection)
		rows = append(rows, []string{c.name, fmt.Sprintf("%.1f", f.oneHit), fmt.Sprintf("%.1f", f.threeHits), collection})
		if isWeir(c.name) {
			b.checkBytes(title+", one hit", c.name, f.oneHit, 40)
			b.checkBytes(title+", three hits", c.name, f.threeHits, 90)
			b.check(title+", added to a collection", c.name, collection, "at most 5", f.collection <= 5)
		}
	}
	b.printTable(title, "At a limit of 100, where a window records each hit apart. A limiter that keeps the 15-byte key is charged for it. "+
		"A collection is timed without the table and with it at three hits, by the median of three.",
		[]string{"Contender", "Bytes a client, one hit", "Three hits", "Added to a collection"}, rows)
	return nil
}

func (b *bench) heapFull() error {
	if !b.includes(weirWindow) {
		return nil
	}
	const title = "Heap for a client whose window is full"
	var rows [][]string
	var worst float64
	clients := b.million / 50
	keys := newCrowd(clients)
	defer runtime.KeepAlive(keys)
	for _, limit := range []int{100, 1000, 1_000_000, 1_000_000_000} {
		row := []string{commas(limit)}
		for _, per := range []time.Duration{time.Minute, 366 * 24 * time.Hour} {
			err := alone(func(base float64) error {
				perClient, err := fullWindow(limit, per, keys, base)
				row, worst = append(row, fmt.Sprintf("%.0f", perClient)), max(worst, perClient)
				return err
			})
			if err != nil {
				return err
			}
		}
		rows = append(rows, row)
	}
	b.checkBytes(title, weirWindow, worst, 1300)
	b.printTable(title, "Bytes for each of "+commas(clients)+" clients, the limiter's own included. Hits are spread evenly, "+
		"and the figure is the larger of when the window fills and one length later.",
		[]string{"Limit", "A minute", "366 days"}, rows)
	return nil
}

// fullWindow returns the heap above base for each of a crowd that uses all of a window.
func fullWindow(limit int, per time.Duration, keys crowd, base float64) (perClient float64, err error) {
	n := len(keys) / addressLen
	var now atomic.Int64
	now.Store(time.Now().UnixNano())
	l := weir.MustNew(weir.Window(limit, per), quiet, weir.WithClock(func() time.Time { return time.Unix(0, now.Load()) }))
	steps := min(limit, 125) // at least one in each hundredth of the window
	for pass := range 2 {
		for range steps {
			now.Add(int64(per) / int64(steps))
			for i := range n {
				// The second pass may be refused, as quota can return 1% late.
				d, err := l.Key(keys.at(i)).Take(background, limit/steps)
				if err != nil || pass == 0 && !d.Allowed {
					return 0, errors.Join(fmt.Errorf("a window of %d did not fill", limit), err)
				}
			}
		}
		perClient = max(perClient, (liveHeap()-base)/float64(n))
		if d, _ := l.Key(keys.at(0)).Peek(background); pass == 0 && d.Allowed {
			return 0, fmt.Errorf("a window of %d is not full", limit)
		}
	}
	return perClient, nil
}

func (b *bench) checkBytes(work, name string, got, most float64) {
	b.check(work, name, fmt.Sprintf("%.1f bytes", got), "at most "+commas(int(most)), got <= most)
}
