// Package model_test checks the algorithms against naive models.
package model_test

import (
	"context"
	"flag"
	"math/big"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// TestMain seeds the histories; -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.steps": "150", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type hit struct {
	at   time.Duration
	cost int
}

// A rule is a model that works from the whole history of hits.
type rule struct {
	limit, burst int // burst is 0 for a window
	per          time.Duration
}

func (r rule) rate() weir.Rate {
	if r.burst > 0 {
		return weir.Bucket(r.limit, r.per, r.burst)
	}
	return weir.Window(r.limit, r.per)
}

// left is what remains at now, if a window's hits last slack longer than they should.
func (r rule) left(hits []hit, now, slack time.Duration) int {
	if r.burst == 0 {
		left := r.limit
		for _, h := range hits {
			if now < h.at+r.per+slack {
				left -= h.cost
			}
		}
		return max(left, 0)
	}
	per := big.NewInt(int64(r.per))
	full := new(big.Int).Mul(big.NewInt(int64(r.burst)), per)
	level, last := new(big.Int).Set(full), time.Duration(0)
	for _, h := range append(slices.Clone(hits), hit{at: now}) {
		if level.Add(level, new(big.Int).Mul(big.NewInt(int64(h.at-last)), big.NewInt(int64(r.limit)))); level.Cmp(full) > 0 {
			level.Set(full)
		}
		level.Sub(level, new(big.Int).Mul(big.NewInt(int64(h.cost)), per))
		last = h.at
	}
	return int(level.Div(level, per).Int64())
}

// bounds returns the least and the most that the rules may have left.
func bounds(rules []rule, hits []hit, now time.Duration) (least, most int) {
	least, most = 1e9, 1e9
	for _, r := range rules {
		var slack time.Duration
		if r.limit > 100 {
			slack = r.per / 100
		}
		least, most = min(least, r.left(hits, now, slack)), min(most, r.left(hits, now, 0))
	}
	return least, most
}

var (
	counts  = rapid.OneOf(rapid.IntRange(1, 8), rapid.IntRange(90, 300), rapid.IntRange(1, 1e9))
	periods = rapid.OneOf(rapid.Int64Range(1e6, 2e6), rapid.Just(int64(time.Minute)), rapid.Int64Range(1e6, int64(366*24*time.Hour)))
	rules   = rapid.Custom(func(t *rapid.T) rule {
		r := rule{limit: counts.Draw(t, "limit"), per: time.Duration(periods.Draw(t, "per"))}
		if rapid.Bool().Draw(t, "bucket") {
			r.burst = counts.Draw(t, "burst")
		}
		if _, err := weir.New(r.rate()); err != nil {
			r.burst = r.limit // it took over 100 years to fill
		}
		return r
	})
)

func TestAgainstTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SliceOfN(rules, 1, 3).Draw(t, "rules")
		var rate weir.Rate
		for _, r := range rules {
			rate = rate.And(r.rate())
		}
		clock := weirtest.NewClock()
		a := weir.MustNew(rate, weir.WithClock(clock.Now)).Key("k")
		_, maxCost := bounds(rules, nil, 0)
		costs := rapid.OneOf(rapid.Just(1), rapid.IntRange(1, maxCost))
		hasBucket := slices.ContainsFunc(rules, func(r rule) bool { return r.burst > 0 })

		var now time.Duration
		var hits []hit
		var charges []weir.Decision
		advance := func(d time.Duration) bool {
			if d > 100*365*24*time.Hour-now {
				return false
			}
			now += d
			clock.Advance(d)
			return true
		}
		take := func(cost int) weir.Decision {
			least, most := bounds(rules, hits, now)
			d, err := a.Take(context.Background(), cost)
			if err != nil || d.Allowed && cost > most || !d.Allowed && cost <= least {
				t.Fatalf("cost %d with %d to %d left: %+v, %v", cost, least, most, d, err)
			}
			if d.Allowed {
				hits, charges = append(hits, hit{now, cost}), append(charges, d)
				if d.Remaining > most-cost || d.Remaining < least-cost || d.RetryAfter != 0 || d.ResetAfter <= 0 {
					t.Fatalf("cost %d with %d to %d left: %+v", cost, least, most, d)
				}
			}
			return d
		}

		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) { take(costs.Draw(t, "cost")) },
			"trickle": func(t *rapid.T) {
				gap := rapid.SampledFrom(rules).Draw(t, "rule").per / time.Duration(rapid.IntRange(50, 400).Draw(t, "parts"))
				for range 3 {
					advance(gap)
					take(1)
				}
			},
			"advance": func(t *rapid.T) {
				advance(time.Duration(rapid.Int64Range(0, int64(rapid.SampledFrom(rules).Draw(t, "rule").per)).Draw(t, "by")))
			},
			"retry": func(t *rapid.T) {
				cost := costs.Draw(t, "cost")
				if d := take(cost); d.Allowed || !advance(d.RetryAfter-1) {
					return
				}
				if early := take(cost); early.RetryAfter != 1 {
					t.Fatalf("1 ns before RetryAfter: %+v", early)
				}
				if advance(1) && !take(cost).Allowed {
					t.Fatal("refused at RetryAfter")
				}
			},
			"refund": func(t *rapid.T) {
				if len(hits) == 0 {
					return
				}
				i := rapid.IntRange(max(0, len(hits)-5), len(hits)-1).Draw(t, "hit")
				// A bucket matches a history without the hit only while no later one came.
				if hasBucket && hits[i].at != now {
					return
				}
				if err := a.Refund(context.Background(), charges[i]); err != nil {
					t.Fatal(err)
				}
				hits, charges = slices.Delete(hits, i, i+1), slices.Delete(charges, i, i+1)
			},
		})
	})
}
