package weirredis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

// misbehave puts a link through faults in an order that the seed fixes.
func misbehave(network *link, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	for range 2 {
		faults := []func(){network.cut, network.freeze, network.closeAll, func() { network.delay(80 * time.Millisecond) }}
		for _, i := range random.Perm(len(faults)) {
			network.delay(time.Duration(random.Int64N(int64(6 * time.Millisecond))))
			pause(500 * time.Millisecond)
			faults[i]()
			pause(120 * time.Millisecond)
			network.mend()
		}
	}
	network.delay(0)
}

// A purchase is the one request of its client: an estimate of 10, settled to cost.
type purchase struct {
	key      string
	cost     int
	answered bool // both calls were
}

func TestRandomFaults(t *testing.T) {
	t.Parallel()
	for seed, policy := range []weir.FailurePolicy{weir.FailLocal, weir.FailClosed, weir.FailOpen, weir.FailLocal} {
		t.Run(fmt.Sprint("seed ", seed, " ", policy), func(t *testing.T) {
			t.Parallel()
			checkRandomFaults(t, uint64(seed), policy)
		})
	}
}

func checkRandomFaults(t *testing.T, seed uint64, policy weir.FailurePolicy) {
	const replicas, callers, limit = 2, 4, 25
	s, clock := startServer(t), weir.WithClock(weirtest.NewClock().Now)
	quota := weir.Calendar(1000, weir.Monthly, time.Time{})
	var (
		faults, load sync.WaitGroup
		over         atomic.Bool
		limiters     [replicas]*weir.Limiter
		purchases    [replicas * callers][]purchase
		byRedis      atomic.Int64
		byReplica    [replicas]atomic.Int64
	)
	for replica := range replicas {
		store, network := linkedStore(t, s, redis.Options{ContextTimeoutEnabled: replica == 1})
		l := limiter(store, quota, clock, weir.WithFailure(policy), weir.WithStoreTimeout(50*time.Millisecond))
		limiters[replica] = l
		awaitRecovery(t, l.Key("warm"))
		faults.Go(func() { misbehave(network, seed*replicas+uint64(replica)) })
		for caller := replica * callers; caller < (replica+1)*callers; caller++ {
			load.Go(func() {
				for n := 0; !over.Load(); n++ {
					p := purchase{key: fmt.Sprint(caller, " ", n), cost: []int{7, 13, 10}[n%3]}
					d, _ := l.Key(p.key).Take(t.Context(), 10)
					if p.answered = l.Key(p.key).Settle(t.Context(), d, p.cost) == nil && !d.Degraded; !d.Allowed {
						p.cost = 0
					}
					purchases[caller] = append(purchases[caller], p)

					if d, _ = l.Key("shared").At(weir.Window(limit, time.Hour)).Take(t.Context(), 1); d.Allowed && d.Degraded {
						byReplica[replica].Add(1)
					} else if d.Allowed {
						byRedis.Add(1)
					}
					time.Sleep(15 * time.Millisecond)
				}
			})
		}
	}
	faults.Wait()
	over.Store(true)
	load.Wait()

	mostByReplica := map[weir.FailurePolicy]int64{weir.FailLocal: limit, weir.FailClosed: 0}
	for replica, l := range limiters {
		flush(t, l)
		if most, bounded := mostByReplica[policy]; bounded && byReplica[replica].Load() > most {
			t.Errorf("a replica admitted %d by itself, want at most %d", byReplica[replica].Load(), most)
		}
	}
	if byRedis.Load() > limit {
		t.Errorf("Redis admitted %d, want at most %d", byRedis.Load(), limit)
	}
	all, auditor := slices.Concat(purchases[:]...), limiter(weirredis.New(s.admin), quota, clock)
	disturbed := countInParallel(len(all), func(i int) bool {
		if usage, err := auditor.Key(all[i].key).Usage(t.Context()); err != nil || usage.Rates[0].Used != all[i].cost {
			t.Errorf("after %+v the store has %+v, %v", all[i], usage, err)
		}
		return !all[i].answered
	})
	if t.Logf("%d of %d purchases met a fault", disturbed, len(all)); disturbed == 0 {
		t.Error("no call met a fault, so this test shows nothing")
	}
}
