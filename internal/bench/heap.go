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

// filled gives n clients one hit each on a new limiter, and passes it to use
// with the bytes that it holds for each.
func (c contender) filled(n int, use func(l limiter, perClient float64) error) error {
	return alone(func(base float64) error {
		l := c.new(lasting(n))
		defer l.stop()
		if err := fill(c.name, l, n); err != nil {
			return err
		}
		perClient := (liveHeap() - base) / float64(n)
		if l.held != nil && l.held() != n {
			return fmt.Errorf("%s holds %d clients of %d", c.name, l.held(), n)
		}
		return use(l, perClient)
	})
}

func (b *bench) heap() error {
	title := "Heap for each of " + commas(b.million) + " clients"
	var rows [][]string
	for _, c := range b.deciders() {
		err := c.filled(b.million, func(_ limiter, perClient float64) error {
			rows = append(rows, []string{c.name, fmt.Sprintf("%.1f", perClient)})
			if most, ok := map[string]float64{weirBucket: 96, weirWindow: 128}[c.name]; ok {
				b.checkBytes(title, c.name, perClient, most)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	b.printTable(title, "One hit each. A limiter that keeps the 15-byte key is charged for it.", []string{"Contender", "Bytes"}, rows)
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
