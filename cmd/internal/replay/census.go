package replay

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// A census has the peaks of a set of clients. The zero census is empty.
//
// It spends most of its time waiting for memory, so it takes in each batch of requests on
// another goroutine while the next is gathered. Read it only after close.
type census[Key comparable] struct {
	byKey   map[Key]*client[Key]
	clients []*client[Key] // in order of appearance, which settles ties

	gathered, taking []sample[Key]
	taken            sync.WaitGroup
}

// batchSize makes the cost of a goroutine negligible.
const batchSize = 2048

type client[Key comparable] struct {
	key      Key
	requests int
	history
}

// A sample is a client's request, in the terms of [history.add].
type sample[Key comparable] struct {
	key      Key
	at, cost int64
	stays    bool
}

func (c *census[Key]) add(key Key, at time.Time, cost int, stays bool) {
	if c.gathered = append(c.gathered, sample[Key]{key, at.UnixNano(), int64(cost), stays}); len(c.gathered) == batchSize {
		c.taken.Wait()
		c.gathered, c.taking = c.taking[:0], c.gathered
		c.taken.Go(func() { c.take(c.taking) })
	}
}

func (c *census[Key]) close() {
	c.taken.Wait()
	c.take(c.gathered)
}

func (c *census[Key]) take(batch []sample[Key]) {
	if c.byKey == nil {
		c.byKey = map[Key]*client[Key]{}
	}
	for _, s := range batch {
		found := c.byKey[s.key]
		if found == nil {
			found = &client[Key]{key: s.key}
			c.byKey[s.key], c.clients = found, append(c.clients, found)
		}
		found.requests++
		found.add(s.at, s.cost, s.stays)
	}
}

// peaks sums up each span. It is empty if there are no clients. An hour or a day that is
// longer than the logs gets no suggestion, which would be far too low.
func (c *census[Key]) peaks(name func(Key) string, logged time.Duration) []peaks {
	all := []peaks{}
	if len(c.clients) == 0 {
		return all
	}
	sorted := make(distribution, len(c.clients))
	for i, span := range spans {
		for j, client := range c.clients {
			sorted[j] = client.windows[i].peak
		}
		busiest := c.clients[slices.Index(sorted, slices.Max(sorted))]
		slices.Sort(sorted)
		all = append(all, peaks{
			Seconds: int(span.length.Seconds()),
			P50:     sorted.percentile(50), P99: sorted.percentile(99), Max: sorted.percentile(100),
			Busiest: name(busiest.key), Histogram: sorted.histogram(),
		})
		// A day's log is a little short of a day.
		if limit := sorted.suggest(); i <= minuteSpan || logged >= span.length*9/10 {
			all[i].Suggested = &suggestion{Rate: fmt.Sprintf("%d/%s", limit, span.unit), ClientsRefused: sorted.above(limit)}
		}
	}
	return all
}
