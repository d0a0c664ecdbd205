package weirredis_test

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	weirredis "github.com/weir/weir/redis"
)

var everyKind = weir.Window(9, time.Hour).And(weir.Calendar(99, weir.Daily, time.Time{})).And(weir.InFlight(20))

func TestLeastUserHasEveryFeature(t *testing.T) {
	t.Parallel()
	s := startServer(t, leastUser)
	options := redis.Options{Username: "weir", Password: "secret"}
	store, network := linkedStore(t, s, options)
	useEveryCall(t, limiter(store, everyKind))
	places := driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.InFlight, Limit: 1}})
	_, err := store.Apply(t.Context(), keyOf(0), driver.Op{Verb: driver.Renew, Plan: places, Places: []uint64{1}, Restore: true})
	must(t, err)

	// After a cut each connection is checked again, and by now with MGET.
	for left := 999; left > 996; left-- {
		network.cut()
		if _, err := store.Apply(t.Context(), keyOf(0), hourly); err == nil {
			t.Fatal("a call crossed a link that is cut")
		}
		network.mend()
		takeAtOnce(t, store, 1, left)
	}
	if strings.Contains(s.info("cmdstat_ping"), "rejected_calls=0,") {
		t.Error("PING was never refused, so this test shows nothing")
	}
	before := s.info("errorstat_NOPERM")
	time.Sleep(600 * time.Millisecond) // no longer trusted, after those losses
	if takeAtOnce(t, store, 1, 996); s.info("errorstat_NOPERM") != before {
		t.Error("the store goes on sending what its user may not")
	}
}

func TestWhatClientOptionsAddToTheUser(t *testing.T) {
	for grant, options := range map[string]redis.Options{"+select": {DB: 3}, "+client|setname": {ClientName: "api"}} {
		s := startServer(t, leastUser)
		options.Username, options.Password = "weir", "secret"
		if _, err := weirredis.New(s.client(options)).Apply(t.Context(), keyOf(0), hourly); err == nil {
			t.Errorf("%s is not needed", grant)
		}
		s.do("acl", "setuser", "weir", grant)
		useEveryCall(t, limiter(weirredis.New(s.client(options)), everyKind))
	}
}

func TestRingNeedsPing(t *testing.T) {
	s := startServer(t, leastUser)
	ring := closing(t, redis.NewRing(&redis.RingOptions{
		Addrs: map[string]string{"a": s.addr}, Username: "weir", Password: "secret", HeartbeatFrequency: 20 * time.Millisecond,
	}))
	store := weirredis.New(ring)
	eventually(t, "the ring gives up its shard", func() bool { _, err := store.Apply(t.Context(), keyOf(0), hourly); return err != nil })
	s.do("acl", "setuser", "weir", "+ping")
	eventually(t, "the shard is back", func() bool { _, err := store.Apply(t.Context(), keyOf(0), hourly); return err == nil })
	useEveryCall(t, limiter(store, everyKind))
}

func TestWhereARingsHooksGo(t *testing.T) {
	var onShard, onRing, onNewNode atomic.Int64
	counting := func(count *atomic.Int64) redis.Hook {
		return commandHook(func(cmd redis.Cmder) {
			if cmd.Name() == "evalsha" {
				count.Add(1)
			}
		})
	}
	shards, hook := map[string]string{"a": startServer(t).addr, "b": startServer(t).addr}, counting(&onShard)
	ring := redis.NewRing(&redis.RingOptions{
		Addrs: shards,
		NewClient: func(options *redis.Options) *redis.Client {
			shard := redis.NewClient(options)
			shard.AddHook(hook)
			return shard
		},
	})
	ring.AddHook(counting(&onRing))
	ring.OnNewNode(func(shard *redis.Client) { shard.AddHook(counting(&onNewNode)) })

	l := limiter(weirredis.New(closing(t, ring)), weir.Window(9, time.Hour))
	for i := range 20 {
		wantLeft(t, l.Key(strconv.Itoa(i)), 8)
	}
	if onShard.Load() != 20 || onRing.Load() != 0 || onNewNode.Load() != 0 {
		t.Errorf("of 20 calls, the shards' hooks saw %d, the ring's %d and OnNewNode's %d", onShard.Load(), onRing.Load(), onNewNode.Load())
	}
}
