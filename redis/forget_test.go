package weirredis_test

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

var yearly = weir.Calendar(1e9, weir.Yearly, time.Now().Add(-time.Hour))

func TestAKilledRedisGetsItsCountsBack(t *testing.T) {
	s := startServer(t)
	a := limiter(weirredis.New(s.admin), yearly).Key("a")
	must(t, a.Spend(t.Context(), 1000))
	s.kill()
	s.start()
	eventually(t, "Redis answers", func() bool { _, err := a.Usage(t.Context()); return err == nil })
	wantUsed(t, limiter(weirredis.New(s.admin), yearly).Key("a"), 1000)
}

func TestEvictedCustomersComeBack(t *testing.T) {
	s := startServer(t, "maxmemory-policy volatile-lru")
	l := limiter(weirredis.New(s.admin), yearly)
	for i := range 100 {
		must(t, l.User(strconv.Itoa(i)).Spend(t.Context(), 500))
	}
	s.do("config", "set", "maxmemory", "1")
	eventually(t, "the customers are evicted", func() bool { return s.admin.DBSize(t.Context()).Val() == 0 })
	s.do("config", "set", "maxmemory", "0")
	for i := range 100 {
		wantLeft(t, l.User(strconv.Itoa(i)), 1e9-501)
	}
}

func TestARedisThatMayForgetIsNamed(t *testing.T) {
	s := startServer(t)
	for _, c := range []struct {
		commands [][]any
		rate     weir.Rate
		want     bool
	}{
		{nil, weir.Window(9, time.Hour), false},
		{nil, yearly, true},
		{[][]any{{"config", "set", "appendonly", "yes", "maxmemory-policy", "volatile-ttl"}}, yearly, false},
		{[][]any{{"config", "set", "maxmemory", "1gb"}}, yearly, true},
		{[][]any{{"acl", "setuser", "default", "-info"}}, yearly, false},
	} {
		for _, command := range c.commands {
			s.do(command...)
		}
		l := limiter(weirredis.New(s.admin), c.rate)
		eventually(t, "the finding is as it should be", func() bool {
			_, err := l.Key("a").Usage(t.Context())
			must(t, err)
			return slices.ContainsFunc(l.Doctor(), func(f weir.Finding) bool { return f.Code == "quota-not-durable" }) == c.want
		})
	}
}

func TestAPlannedFailoverUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	_, replica, sentinel := startSentinel(t)
	var served atomic.Int64
	var over atomic.Bool
	defer over.Store(true)
	var load sync.WaitGroup
	var limiters []*weir.Limiter
	for range 2 {
		client := closing(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.addr}}))
		l := limiter(weirredis.New(client), yearly, weir.WithFailure(weir.FailOpen), weir.WithStoreTimeout(time.Second))
		limiters = append(limiters, l)
		for range 4 {
			load.Go(func() {
				for ; !over.Load(); time.Sleep(2 * time.Millisecond) {
					d, _ := l.Key("a").Take(t.Context(), 10)
					_ = l.Key("a").Settle(t.Context(), d, 3) // kept, if it fails
					served.Add(3)
				}
			})
		}
	}
	eventually(t, "Sentinel begins", func() bool {
		return served.Load() > 300 && sentinel.admin.Do(t.Context(), "sentinel", "failover", "main").Err() == nil
	})
	eventually(t, "the load has moved", func() bool { return replica.calls("evalsha") > 300 })
	over.Store(true)
	load.Wait()
	for _, l := range limiters {
		flush(t, l)
		eventually(t, "a call reaches the new master", func() bool { _, err := l.Key("a").Usage(t.Context()); return err == nil })
	}
	wantUsed(t, limiter(weirredis.New(replica.admin), yearly).Key("a"), int(served.Load()))
}
