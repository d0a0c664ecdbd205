package weirredis_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	weirredis "github.com/weir/weir/redis"
)

// The benchmarks behind the sizing in docs/replicas.md.

var shapes = []struct {
	name string
	rule *driver.Plan
	hits int // beforehand, each in a record of its own
}{
	{"bucket", driver.NewPlan(rolling(1000, time.Hour, 1e6)), 1},
	{"window", driver.NewPlan(rolling(1e6, time.Hour, 0)), 1},
	{"window-full", driver.NewPlan(rolling(1e6, time.Hour, 0)), 100},
}

func parallel(callers, n int, fn func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				fn(i - 1)
			}
		})
	}
	wg.Wait()
}

func spend(b *testing.B, store weir.Store, client int, rule *driver.Plan, now time.Time) {
	if res, err := store.Apply(b.Context(), keyOf(client), driver.Op{Plan: rule, Now: now, Cost: 1}); err != nil || res.Wait != 0 {
		b.Errorf("%+v, %v", res, err)
	}
}

func fill(b *testing.B, store weir.Store, clients int, rule *driver.Plan, hits int) {
	now := time.Now()
	parallel(64, clients, func(client int) {
		for age := hits - 1; age >= 0; age-- {
			spend(b, store, client, rule, now.Add(-time.Hour/100*time.Duration(age)))
		}
	})
}

func (s *server) number(field string) float64 {
	n, err := strconv.ParseFloat(s.info(field), 64)
	must(s.t, err)
	return n
}

// BenchmarkDecision also reports Redis's own CPU time, which other work on the
// machine disturbs far less than it does ns/op.
func BenchmarkDecision(b *testing.B) {
	const clients = 1024
	for _, shape := range shapes {
		s := startServer(b)
		client := s.client(redis.Options{})
		batched, oneKey := weirredis.New(client), weirredis.New(client, weirredis.WithShardingProxy())
		fill(b, batched, clients, shape.rule, shape.hits)
		for _, c := range []struct {
			scripts string
			store   weir.Store
			callers int
		}{{"shared", batched, 64}, {"one-key", oneKey, 64}, {"lone", batched, 1}} {
			b.Run(fmt.Sprintf("%s/%s", shape.name, c.scripts), func(b *testing.B) {
				cpu := func() float64 { return s.number("used_cpu_user") + s.number("used_cpu_sys") }
				before := cpu()
				b.ReportAllocs()
				parallel(c.callers, b.N, func(i int) { spend(b, c.store, i%clients, shape.rule, time.Time{}) })
				b.ReportMetric((cpu()-before)*1e6/float64(b.N), "redis-µs/op")
			})
		}
	}
}

// BenchmarkMemory counts the key, the value, the expiry and Redis's tables.
func BenchmarkMemory(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			s := startServer(b)
			store := weirredis.New(s.admin)
			fill(b, store, 1, shape.rule, shape.hits)
			value := s.admin.Get(b.Context(), s.keys()[0]).Val()
			const clients = 100_000
			before := s.number("used_memory")
			s.do("eval", "for i = 1, ARGV[2] do redis.call('set', string.format('weir:v1:api:%032x', i), ARGV[1], 'px', 3600000) end return 0",
				0, value, clients)
			b.ReportMetric((s.number("used_memory")-before)/clients, "B/client")
			b.ReportMetric(float64(len(value)), "B/value")
			b.ReportMetric(0, "ns/op")
		})
	}
}
