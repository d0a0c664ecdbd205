package model_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // so that the machine needs none

	"pgregory.net/rapid"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// A tariff is one customer's plan: a window of an hour, a bucket that gains a token
// a minute, a month from a day at noon in New York, and places.
type tariff struct{ hourly, monthly, billingDay, places int }

const burst = 20

var newYork, _ = time.LoadLocation("America/New_York")

func (p tariff) rate() weir.Rate {
	start := time.Date(2020, time.January, p.billingDay, 12, 0, 0, 0, newYork)
	return weir.Window(p.hourly, time.Hour).And(weir.Bucket(1, time.Minute, burst)).
		And(weir.Calendar(p.monthly, weir.Monthly, start)).And(weir.InFlight(p.places))
}

// boundaryAfter walks through the days.
func (p tariff) boundaryAfter(t time.Time) time.Time {
	for days := -1; ; days++ {
		noon := time.Date(t.Year(), t.Month(), t.Day()+days, 12, 0, 0, 0, newYork)
		endsMonth := noon.AddDate(0, 0, 1).Day() == 1
		if noon.After(t) && (noon.Day() == p.billingDay || endsMonth && noon.Day() < p.billingDay) {
			return noon
		}
	}
}

// boundaryBy returns the last one that is not after t.
func (p tariff) boundaryBy(t time.Time) time.Time {
	boundary := p.boundaryAfter(t.AddDate(0, 0, -40))
	for next := boundary; !next.After(t); next = p.boundaryAfter(next) {
		boundary = next
	}
	return boundary
}

// An account is a model of what one customer has spent.
type account struct {
	hits   []*entry
	refill time.Time // when the bucket is full again
	month  *month    // nil before the first charge
	places map[*entry]bool
}

type month struct {
	used       int
	last, ends time.Time
	early      bool // a new billing day began it before the end of the one before
}

type entry struct {
	at       time.Time
	cost     int
	month    *month
	decision weir.Decision
}

// thisMonth returns the count that holds under p, or nil.
func (a *account) thisMonth(p tariff, now time.Time) *month {
	m := a.month
	if m == nil {
		return nil
	}
	if began := p.boundaryBy(now); !began.After(m.last) || m.early && began.Before(m.ends) {
		return m
	}
	return nil
}

func (a *account) used(p tariff, now time.Time) (used [4]int) {
	for _, h := range a.hits {
		if now.Sub(h.at) < time.Hour {
			used[0] += h.cost
		}
	}
	used[1] = int((max(a.refill.Sub(now), 0) + time.Minute - 1) / time.Minute)
	if m := a.thisMonth(p, now); m != nil {
		used[2] = m.used
	}
	used[3] = len(a.places)
	return used
}

func (a *account) charge(p tariff, now time.Time, cost int) *entry {
	if a.thisMonth(p, now) == nil {
		a.month = &month{ends: p.boundaryAfter(now), early: a.month != nil && p.boundaryBy(now).Before(a.month.ends)}
	}
	a.month.used, a.month.last = a.month.used+cost, now
	return a.throttle(now, cost)
}

func (a *account) throttle(now time.Time, cost int) *entry {
	if a.refill.Before(now) {
		a.refill = now
	}
	a.refill = a.refill.Add(time.Duration(cost) * time.Minute)
	a.hits = append(a.hits, &entry{at: now, cost: cost, month: a.month})
	return a.hits[len(a.hits)-1]
}

func TestMeteringAgainstTheModel(t *testing.T) {
	tariffs := rapid.Custom(func(t *rapid.T) tariff {
		return tariff{
			rapid.IntRange(5, 40).Draw(t, "hourly"), rapid.IntRange(5, 150).Draw(t, "monthly"),
			rapid.SampledFrom([]int{1, 20, 31}).Draw(t, "day"), rapid.IntRange(1, 4).Draw(t, "places"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		clock, ctx, p := weirtest.NewClock(), context.Background(), tariffs.Draw(t, "tariff")
		opts := []weir.Option{weir.WithClock(clock.Now), weir.WithName("api"), weir.WithLogger(slog.New(slog.DiscardHandler)), weir.WithoutFindings("calendar-in-memory")}
		if rapid.Bool().Draw(t, "store") {
			opts = append(opts, weir.WithStore(new(weirtest.Store)), weir.WithStoreTimeout(time.Minute))
		}
		customer := weir.MustNew(p.rate(), opts...).Key("k")
		model := &account{places: map[*entry]bool{}}
		var unsettled, all []*entry
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		defer func() { must(customer.Reset(ctx)) }() // so that no place goes on being renewed

		t.Repeat(map[string]func(*rapid.T){
			"acquire": func(t *rapid.T) {
				cost, used := rapid.IntRange(1, 5).Draw(t, "cost"), model.used(p, clock.Now())
				d, err := customer.At(p.rate()).TryAcquire(ctx, cost)
				fits := used[0]+cost <= p.hourly && used[1]+cost <= burst && used[2]+cost <= p.monthly
				if must(err); d.Allowed != (fits && used[3] < p.places) || (d.Reason() == weir.ReasonInFlight) != (fits && !d.Allowed) {
					t.Fatalf("with %v used of %+v: %+v", used, p, d)
				}
				if d.Allowed {
					e := model.charge(p, clock.Now(), cost)
					e.decision, model.places[e] = d, true
					unsettled, all = append(unsettled, e), append(all, e)
				}
			},
			"settle": func(t *rapid.T) {
				if len(unsettled) == 0 {
					return
				}
				i, now := rapid.IntRange(0, len(unsettled)-1).Draw(t, "which"), clock.Now()
				e, cost := unsettled[i], rapid.IntRange(0, 60).Draw(t, "cost")
				if back := e.cost - cost; back <= 0 {
					if back < 0 {
						e.month.used -= back
						model.throttle(now, -back)
					}
				} else if e.at.Equal(now) { // later, a bucket no longer matches a history without the hit
					e.cost, e.month.used, model.refill = cost, e.month.used-back, model.refill.Add(-time.Duration(back)*time.Minute)
				} else {
					return
				}
				must(customer.Settle(ctx, e.decision, cost))
				unsettled = slices.Delete(unsettled, i, i+1)
			},
			"release": func(t *rapid.T) {
				if len(all) > 0 { // perhaps again, or from before a reset
					e := all[rapid.IntRange(max(0, len(all)-6), len(all)-1).Draw(t, "which")]
					must(customer.Release(ctx, e.decision))
					delete(model.places, e)
				}
			},
			"advance": func(t *rapid.T) {
				toBoundary := p.boundaryAfter(clock.Now()).Sub(clock.Now())
				clock.Advance(rapid.SampledFrom([]time.Duration{time.Second, 7 * time.Minute, time.Hour, max(toBoundary-time.Second, 0), toBoundary}).Draw(t, "by"))
			},
			"change": func(t *rapid.T) {
				if p = tariffs.Draw(t, "tariff"); rapid.IntRange(0, 5).Draw(t, "reset") == 3 {
					must(customer.Reset(ctx))
					if model, unsettled = (&account{places: map[*entry]bool{}, month: model.month}), nil; model.month != nil {
						model.month.used = 0
					}
				}
			},
			"": func(t *rapid.T) {
				usage, err := customer.At(p.rate()).Usage(ctx)
				must(err)
				for i, want := range model.used(p, clock.Now()) {
					if usage.Rates[i].Used != want {
						t.Fatalf("%v has %d used, want %d", usage.Rates[i].Rate, usage.Rates[i].Used, want)
					}
				}
			},
		})
	})
}
