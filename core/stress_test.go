package weir_test

import (
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

// Each round starts with every hit expired, so that entries are retired and
// made again while workers take, refund, reset and reconfigure. At its end,
// what each client has spent must be what its workers kept.
func TestNoHitIsLostOrOverAdmitted(t *testing.T) {
	const limit, clients, workers, rounds = 20, 16, 4, 60
	window, bucket := weir.Window(limit, time.Minute), weir.Bucket(limit, time.Minute, 0)
	rates := []weir.Rate{window.And(bucket), bucket.And(window), window.And(weir.Bucket(2*limit, time.Minute, limit))}
	opts := []weir.Option{weir.WithMaxKeys(400), quiet}
	l, clock := limiter(t, rates[0], opts...)
	ctx := t.Context()
	report := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}

	for round := range rounds {
		clock.Advance(time.Minute)
		var kept [clients]atomic.Int32
		// Two hits that are never refunded rank these clients above the flood, so
		// that none is evicted. They may race the eviction of the expired entry.
		inParallel(2, func(worker int) {
			for i := range clients {
				if worker == 0 {
					_, _ = l.Key("early"+strconv.Itoa(round*clients+i)).Take(ctx, 1)
				} else if d, _ := l.User(strconv.Itoa(i)).Take(ctx, 2); d.Allowed {
					kept[i].Add(2)
				}
			}
		})
		inParallel(workers, func(worker int) {
			rng := rand.New(rand.NewPCG(uint64(round), uint64(worker)))
			for step := range 400 {
				i := rng.IntN(clients)
				a := l.User(strconv.Itoa(i))
				switch rng.IntN(10) {
				case 0:
					report(l.Reconfigure(rates[rng.IntN(len(rates))], opts...))
				case 1:
					own := l.Header(strconv.Itoa(worker))
					report(own.Reset(ctx))
					if d, _ := own.Take(ctx, limit); !d.Allowed {
						t.Error("refused after Reset")
					}
				case 2, 3, 4:
					_, _ = l.Key(strconv.Itoa((round*workers+worker)*1000+step)).Take(ctx, 1)
				case 5, 6:
					d, _ := a.Take(ctx, 1+rng.IntN(3))
					report(a.Refund(ctx, d))
				default:
					if d, _ := a.Take(ctx, 1); d.Allowed && kept[i].Add(1) > limit {
						t.Errorf("round %d: client %d is over the limit", round, i)
					}
				}
			}
		})
		for i := range clients {
			equal(t, "spent", limit-peek(t, l.User(strconv.Itoa(i))).Remaining, int(kept[i].Load()))
		}
	}
	if st := l.Status(); st.Evictions == 0 || st.Keys > 400 {
		t.Errorf("%d evictions, %d keys", st.Evictions, st.Keys)
	}
}
