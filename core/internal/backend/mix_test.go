//go:build go1.25

package backend_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
)

func TestChargesAddUpWhateverIsCombined(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) { mix(t, seed) })
	}
}

// mix sends requests across midnight through three replicas whose links fail, with queues,
// shadows, limiters mounted twice, hang-ups and late reports.
func mix(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	time.Sleep(24*time.Hour - 3*time.Second)
	var mu sync.Mutex
	spent, crossed := map[string]int{}, map[string]int{}
	record := weir.WithOnCharge(func(_ context.Context, c weir.Charge) {
		mu.Lock()
		defer mu.Unlock()
		if c.Kind == weir.ChargeSpent {
			spent[fmt.Sprint(c.Limiter, c.At.Day())] += c.Cost
		}
		if c.Crossed(20) {
			crossed[fmt.Sprint(c.Limiter, c.At.Day())]++
		}
	})
	day := func(n int) weir.Rate { return weir.Calendar(n, weir.Daily, time.Time{}) }
	shared := new(server)
	type replica struct {
		*link
		tokens, calls, shadow, pace *weir.Limiter
	}
	var replicas []replica
	policy := weir.WithFailure(weir.FailurePolicy(random.IntN(3)))
	opts := []weir.Option{record, policy, weir.WithLogger(slog.New(slog.DiscardHandler)), weir.WithMeter("t"), weir.WithCost(func(weir.Request) int { return 20 })}
	if random.IntN(2) == 0 {
		opts = append(opts, weir.WithQueue(5, time.Second))
	}
	callOpts := []weir.Option{record, policy, weir.WithName("calls")}
	if random.IntN(2) == 0 {
		callOpts = append(callOpts, weir.WithCountOnly(func(s int) bool { return s < 500 }))
	}
	for range 3 {
		l := newLink(shared)
		replicas = append(replicas, replica{
			link:   l,
			tokens: l.limiter(day(3000).And(weir.InFlight(4)), opts...),
			calls:  l.limiter(day(90).And(weir.Total(1000)), callOpts...),
			shadow: l.limiter(day(5), weir.WithName("shadow"), weir.WithShadow(), record),
			pace:   l.limiter(weir.Bucket(30, time.Second, 3), weir.WithName("pace"), weir.Global(), weir.WithQueue(5, time.Second)),
		})
	}
	var all sync.WaitGroup
	for i := range 200 {
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		r, own := replicas[random.IntN(3)], rand.New(rand.NewPCG(seed, uint64(i)+1))
		switch n := random.IntN(100); {
		case n < 8:
			r.set([]state{healthy, healthy, healthy, healthy, cut, frozen, deaf, lost}[random.IntN(8)])
		case n < 14:
			r.delay([]time.Duration{0, time.Millisecond, 5 * time.Millisecond, 150 * time.Millisecond}[random.IntN(4)])
		case n < 16:
			_ = r.tokens.Reconfigure(day(3000).And(weir.InFlight(1+random.IntN(5))), opts...)
		case n < 30:
			all.Go(func() {
				a := r.tokens.Client("192.0.2.1")
				_ = a.Spend(t.Context(), own.IntN(9))
				d, _ := a.Take(t.Context(), 10)
				time.Sleep(time.Duration(own.IntN(500)) * time.Millisecond)
				_ = a.Settle(t.Context(), d, own.IntN(30))
				_ = a.Refund(t.Context(), d)
			})
		default:
			all.Go(func() {
				layers := [][][]*weir.Limiter{
					{{r.tokens}},
					{{r.tokens, r.calls, r.shadow, r.pace}},
					{{r.tokens, r.calls}, {r.pace}},
					{{r.tokens}, {r.calls, r.tokens.Costing(40), r.pace}},
					{{r.calls}, {r.calls.Costing(2)}, {r.tokens}},
				}[own.IntN(5)]
				ctx, hangUp := context.WithCancel(t.Context())
				defer time.AfterFunc(time.Duration(own.IntN(2000))*time.Millisecond, hangUp).Stop()
				defer hangUp()
				h, inner := http.Header{}, ctx
				var pass func(context.Context, [][]*weir.Limiter) int
				pass = func(ctx context.Context, layers [][]*weir.Limiter) (status int) {
					if inner = ctx; len(layers) == 0 {
						time.Sleep(time.Duration(own.IntN(300)) * time.Millisecond)
						if own.IntN(2) == 0 {
							weir.Meter(ctx, "t", own.IntN(50))
						}
						return []int{200, 200, 502, 0}[own.IntN(4)]
					}
					p, refusal := weir.NewGate(layers[0]...).Check(h, weir.NewRequest(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), nil))
					if refusal != nil {
						return refusal.Status()
					} else if p != nil {
						defer func() { p.Settle(status) }()
						ctx = cmp.Or(p.Context(), ctx)
					}
					return pass(ctx, layers[1:])
				}
				if pass(ctx, layers); own.IntN(4) == 0 {
					weir.Meter(inner, "t", own.IntN(50))
				}
			})
		}
	}
	all.Wait()
	for _, r := range replicas {
		r.set(healthy)
		r.delay(0)
	}
	time.Sleep(time.Minute)
	for _, r := range replicas {
		for _, l := range []*weir.Limiter{r.tokens, r.calls, r.shadow} {
			equal(t, "Flush", l.Flush(t.Context()), nil)
		}
	}
	for _, l := range []*weir.Limiter{replicas[0].tokens, replicas[0].calls} {
		u, err := l.Client("192.0.2.1").Usage(t.Context())
		equal(t, "Usage", err, nil)
		n := l.Name()
		equal(t, fmt.Sprint(seed, n), [2]int{u.Rates[0].Previous, u.Rates[0].Used}, [2]int{spent[n+"1"], spent[n+"2"]})
		if n == "calls" {
			equal(t, "total", u.Rates[1].Used, spent[n+"1"]+spent[n+"2"])
		}
	}
	equal(t, "both days have charges", spent["api1"] > 0 && spent["api2"] > 0, true)
	for period, n := range crossed {
		equal(t, fmt.Sprint(seed, " crossed ", period), n, 1)
	}
}
