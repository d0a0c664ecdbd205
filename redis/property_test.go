package weirredis_test

import (
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

var histories = flag.Uint64("histories", 60, "how many random histories each property test tries")

const (
	day     = 24 * time.Hour
	century = 36525 * day
)

// A history draws random steps, with a bias to the edges of each range.
type history struct {
	*rand.Rand
	periods []time.Duration // few, so that rates share counters
	dense   bool            // small costs and short pauses, which fill a window's log
	elapsed time.Duration
	log     strings.Builder
}

func newHistory(seed uint64) *history {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), dense: seed%4 == 0}
	for range pick(h, 1, 1, 2, 3, 30) {
		h.periods = append(h.periods, pick(h, time.Millisecond, time.Second, time.Minute, 46*day, 47*day, 366*day,
			h.span(time.Millisecond, 366*day), time.Hour+h.span(1, time.Hour), 366*day-h.span(1, 300*day)))
	}
	return h
}

func pick[T any](h *history, from ...T) T { return from[h.IntN(len(from))] }

// span is as likely to have any number of digits.
func (h *history) span(least, most time.Duration) time.Duration {
	size := time.Duration(float64(least) * math.Pow(float64(most)/float64(least), h.Float64()))
	return min(most, size+time.Duration(h.Int64N(int64(size))))
}

func (h *history) count() int {
	return pick(h, 1, 3, 7, 100, 101, 1000, 999_999_937, 1e9, int(h.span(1, 1e9)), int(h.span(1, 1e9)))
}

var zones = []string{"UTC", "America/New_York", "Australia/Lord_Howe", "+05:30"}

// calendar is one of few, so that rates share counts and move between schedules.
func (h *history) calendar() (rate weir.Rate, limit int) {
	if limit = pick(h, h.count(), 5, math.MaxInt>>14); h.IntN(5) == 0 {
		return weir.Total(limit), limit
	}
	rate, err := weir.ParseRate(fmt.Sprintf("%d/calendar %s from %s in %s", limit,
		pick(h, "day", "day", "week", "month", "year"), pick(h, "2024-01-31T02:30:00", "2024-02-29", "2025-07-20T23:59:59"), pick(h, zones...)))
	if err != nil {
		panic(err)
	}
	return pick(h, rate, rate, rate.Soft()), limit
}

// meteredRates may also have a calendar and places. Their rules are not filled in.
func (h *history) meteredRates() []drawnRate {
	rates := h.rates()
	for i := range rates {
		r := &rates[i]
		if len(r.rules) > 6 || h.IntN(4) == 0 {
			*r = drawnRate{rate: weir.Unlimited(), maxCost: 1e9}
		}
		if h.IntN(2) == 0 {
			calendar, limit := h.calendar()
			r.rate, r.maxCost = pick(h, r.rate.And(calendar), calendar.And(r.rate)), min(r.maxCost, limit)
		}
		if places := weir.InFlight(pick(h, 1, 3, 50)); h.IntN(3) == 0 {
			r.rate = pick(h, r.rate.And(places), places.And(r.rate))
		}
	}
	return rates
}

type drawnRate struct {
	rate    weir.Rate
	rules   []driver.Rule
	maxCost int
}

func (h *history) rate() drawnRate {
	d := drawnRate{maxCost: 1e9}
	for n := pick(h, 1, 1, 1, 2, 3, 8); len(d.rules) < n; {
		limit, per, burst := h.count(), pick(h, h.periods...), 0
		rate, capacity := weir.Window(limit, per), limit
		if h.IntN(2) == 0 {
			burst = pick(h, limit, h.count(), int(max(1, min(1e9, 0.999*float64(century)/float64(per)*float64(limit)))))
			rate, capacity = weir.Bucket(limit, per, burst), burst
		}
		if _, err := weir.New(rate); err == nil {
			d = drawnRate{d.rate.And(rate), append(d.rules, rolling(limit, per, burst)), min(d.maxCost, capacity)}
		}
	}
	return d
}

func (h *history) rates() []drawnRate {
	rates := make([]drawnRate, pick(h, 1, 2, 3, 12))
	for i := range rates {
		rates[i] = h.rate()
	}
	return rates
}

func (h *history) cost(r drawnRate) int {
	if h.dense && h.IntN(20) > 0 {
		return 1
	}
	return pick(h, 1, 1, 1, 1, 1, r.maxCost, 1+h.IntN(r.maxCost), 1+h.IntN(r.maxCost)/50)
}

// pause is often just around the last wait, where an error of one shows.
func (h *history) pause(wait time.Duration) time.Duration {
	per := pick(h, h.periods...)
	d := pick(h, 1, per/100, per/150, per/1000, h.span(1, per), h.span(1, per), h.span(1, per),
		pick(h, per, wait, max(wait-1, 0), wait/2))
	if h.dense {
		d = h.span(per/300, per/30)
	}
	d = min(d, 110*365*day-h.elapsed)
	h.elapsed += d
	return d
}

func (h *history) note(format string, args ...any) { fmt.Fprintf(&h.log, format+"\n", args...) }

func visible(d weir.Decision) string {
	return fmt.Sprintln(d.Allowed, d.Degraded, d.Limit, d.Remaining, d.RetryAfter, d.ResetAfter, d.FullAfter(), d.Reason(), d.Rate())
}

// Memory, weirstore and Redis give the same answers to settlements, places, changes
// of plan, resets and boundaries, in any order.
func TestMeteringAgreesEverywhere(t *testing.T) {
	store := weirredis.New(startServer(t).admin)
	for seed := range *histories {
		h, clock, ctx := newHistory(2<<32+seed), weirtest.NewClock(), t.Context()
		h.periods = append(h.periods, pick(h, time.Hour, day, 31*day))
		rates, key := h.meteredRates(), strconv.FormatUint(seed, 10)
		opts := []weir.Option{weir.WithClock(clock.Now), weir.WithLogger(slog.New(slog.DiscardHandler)), weir.WithoutFindings("calendar-in-memory")}
		if h.IntN(6) == 0 {
			opts = append(opts, weir.WithBlockFor(h.span(time.Millisecond, pick(h, h.periods...))))
		}
		actors := [3]weir.Actor{
			weir.MustNew(rates[0].rate, opts...).Key(key),
			limiter(new(weirtest.Store), rates[0].rate, opts...).Key(key),
			limiter(store, rates[0].rate, opts...).Key(key),
		}
		var open, holding [][3]weir.Decision
		var wait time.Duration
		takeOut := func(from *[][3]weir.Decision) [3]weir.Decision {
			which := len(*from) - 1 - h.IntN(min(len(*from), 8))
			defer func() { *from = slices.Delete(*from, which, which+1) }()
			return (*from)[which]
		}

		for range 200 {
			r := pick(h, rates...)
			var got [3]string
			all := func(step func(i int, a weir.Actor) error) {
				for i, a := range actors {
					if err := step(i, a.At(r.rate)); err != nil {
						t.Fatalf("seed %d, store %d:\n%s%v", seed, i, &h.log, err)
					}
				}
			}
			switch n := h.IntN(100); {
			case n < 38:
				var d [3]weir.Decision
				cost := h.cost(r)
				h.note("acquire %d at %v", cost, r.rate)
				all(func(i int, a weir.Actor) (err error) {
					d[i], err = a.TryAcquire(ctx, cost)
					got[i] = visible(d[i])
					return err
				})
				if wait = d[0].RetryAfter; d[0].Allowed {
					open, holding = append(open, d), append(holding, d)
				}
			case n < 50:
				h.note("usage at %v", r.rate)
				all(func(i int, a weir.Actor) error { usage, err := a.Usage(ctx); got[i] = fmt.Sprint(usage); return err })
			case n < 64 && len(open) > 0:
				d, cost := takeOut(&open), pick(h, 0, 1, 2, h.cost(r), h.count(), min(math.MaxInt/3, r.maxCost)*3, pick(h, 7, 7, math.MaxInt))
				h.note("settle %v to %d", d[0].Rate(), cost)
				all(func(i int, a weir.Actor) error { return a.Settle(ctx, d[i], cost) })
			case n < 76 && len(holding) > 0:
				d := takeOut(&holding)
				h.note("release")
				all(func(i int, a weir.Actor) error { return a.Release(ctx, d[i]) })
			case n == 76:
				span := h.span(1, pick(h, h.periods...))
				h.note("block %v", span)
				all(func(_ int, a weir.Actor) error { return a.Block(ctx, span) })
			case n == 77 || n == 78:
				h.note("unblock")
				all(func(_ int, a weir.Actor) error { return a.Unblock(ctx) })
			case n == 80:
				cost := h.cost(r)
				h.note("spend %d at %v", cost, r.rate)
				all(func(_ int, a weir.Actor) error { return a.Spend(ctx, cost) })
			case n == 81 || n == 82:
				grant, id := pick(h, 3, 1000, -2), pick(h, "", "a", "b")
				h.note("grant %d %q at %v", grant, id, r.rate)
				all(func(i int, a weir.Actor) error { got[i] = fmt.Sprint(a.Grant(ctx, grant, id) == nil); return nil })
			case n == 79:
				h.note("reset")
				all(func(_ int, a weir.Actor) error { return a.Reset(ctx) })
			default:
				span := h.pause(wait)
				h.note("advance %v", span)
				if clock.Advance(span); h.elapsed >= century && h.elapsed-span < century {
					open = nil // a total is forgotten after a century, which no request outlives
				}
			}
			if got[0] != got[1] || got[0] != got[2] {
				t.Fatalf("seed %d:\n%smemory    %s\nweirstore %s\nRedis     %s", seed, &h.log, got[0], got[1], got[2])
			}
		}
		for _, a := range actors {
			must(t, a.Reset(ctx)) // so that no place is still being renewed
		}
	}
}

// This also compares what a limiter does not show: Backlog, At, how long a
// refusal stands, and a Peek that starts a block.
func TestStoreAgreesWithReference(t *testing.T) {
	stores := [2]weir.Store{new(weirtest.Store), weirredis.New(startServer(t).admin)}
	for seed := range *histories {
		h, ctx := newHistory(1<<32+seed), t.Context()
		rates, key := h.rates(), keyOf(int(seed))
		now := time.Unix(0, pick(h, 0, h.Int64N(2e18)))
		var hits []driver.Op
		var got [2]driver.Result
		for range 400 {
			var op driver.Op
			switch n := h.IntN(100); {
			case n < 55:
				r := pick(h, rates...)
				if op.Plan, op.Cost = driver.NewPlan(r.rules...), int64(h.cost(r)); h.IntN(8) == 0 {
					op.Verb = driver.Peek
				}
				if h.IntN(30) == 0 {
					op.Span = int64(h.span(1, pick(h, h.periods...)))
				}
			case n < 65 && len(hits) > 0:
				op = hits[len(hits)-1-h.IntN(min(len(hits), pick(h, 2, 10, 200)))]
			case n == 65 && h.IntN(4) == 0:
				op = driver.Op{Verb: driver.Block, Span: int64(h.span(1, century))}
			default:
				now = now.Add(h.pause(time.Duration(got[0].Wait)))
				continue
			}
			op.Now = now
			h.note("%+v under %v", op, op.Plan)
			for i, store := range stores {
				var err error
				got[i], err = store.Apply(ctx, key, op)
				must(t, err)
			}
			if op.Verb <= driver.Peek && !reflect.DeepEqual(got[0], got[1]) {
				t.Fatalf("seed %d:\n%sreference %+v\nRedis     %+v", seed, &h.log, got[0], got[1])
			}
			if op.Verb == driver.Take && got[0].Wait == 0 {
				hits = append(hits, driver.Op{Verb: driver.Settle, Plan: op.Plan, Cost: op.Cost, At: got[0].At, Backlog: got[0].Backlog})
			}
		}
	}
}
