package traffic

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
	"time"
)

const (
	// shown is the length of the list of clients refused most.
	shown = 10
	// seats is how many clients are counted by name in each minute: enough over
	// shown that a steady client is not lost among each minute's passing ones.
	seats = 32
	// cells is the size of the sketch, at 16 bytes each. A client with over one
	// in about this many of a minute's refusals can hold its cell in a flood.
	cells = 2048
	// grip is how many strangers it takes to undo one refusal's hold on a cell.
	grip = 8

	minutes = int64(Span / time.Minute)
)

// A Client is a client that was refused.
type Client struct {
	Client string `json:"client"`
	// Refused is never too high. It is exact until over 32 clients are refused in a minute.
	Refused uint64 `json:"refused"`
}

// A ranking finds the clients refused most. Each minute has a few seats, and a
// client takes another's only by having been refused more often, so no flood of
// one-time clients unseats anyone. Those without a seat are counted in a sketch.
type ranking struct {
	mu      sync.Mutex
	latest  int64 // the minute that sketch describes
	minutes [minutes]minute
	sketch  *[cells]cell // made when the seats first run out
}

type minute struct {
	number int64
	seats  []seat
}

type seat struct {
	hash uint64
	Client
}

// A cell counts one client at a time, by a weighted majority vote.
type cell struct {
	hash        uint64
	count, hold uint32
}

// seed is secret, so no client can aim at another's cell.
var seed = maphash.MakeSeed()

func (r *ranking) add(at time.Duration, client string) {
	hash := maphash.String(seed, client)
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.advance(int64(at / time.Minute))
	least := 0
	for i := range m.seats {
		s := &m.seats[i]
		if s.hash == hash {
			s.Refused++
			return
		}
		if s.Refused < m.seats[least].Refused {
			least = i
		}
	}
	if len(m.seats) < seats {
		m.seats = append(m.seats, seat{hash, Client{client, 1}})
		return
	}
	if r.sketch == nil {
		r.sketch = new([cells]cell)
	}
	c := &r.sketch[hash%cells]
	if n := c.vote(hash); n > m.seats[least].Refused {
		m.seats[least], *c = seat{hash, Client{client, n}}, cell{}
	}
}

// advance returns the latest minute, having moved on to number if that is later.
func (r *ranking) advance(number int64) *minute {
	if number > r.latest {
		r.latest, r.minutes[number%minutes] = number, minute{number: number}
		if r.sketch != nil {
			clear(r.sketch[:])
		}
	}
	return &r.minutes[r.latest%minutes]
}

// vote returns how often c has seen the client, or 0 while another holds it.
func (c *cell) vote(hash uint64) uint64 {
	switch {
	case c.hash == hash:
		c.count++
		c.hold += grip
	case c.hold > 0:
		c.hold--
		return 0
	default:
		*c = cell{hash: hash, count: 1, hold: grip}
	}
	return uint64(c.count)
}

func (r *ranking) read(at time.Duration) []Client {
	totals := map[string]uint64{}
	r.mu.Lock()
	for _, m := range r.minutes {
		if m.number > int64(at/time.Minute)-minutes {
			for _, s := range m.seats {
				totals[s.Client.Client] += s.Refused
			}
		}
	}
	r.mu.Unlock()

	clients := make([]Client, 0, len(totals))
	for client, n := range totals {
		clients = append(clients, Client{client, n})
	}
	slices.SortFunc(clients, func(a, b Client) int {
		return cmp.Or(cmp.Compare(b.Refused, a.Refused), cmp.Compare(a.Client, b.Client))
	})
	return clients[:min(len(clients), shown)]
}
