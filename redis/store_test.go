package weirredis_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

// wrapped is a client of a kind that the store does not know.
type wrapped struct{ redis.UniversalClient }

func TestSuite(t *testing.T) {
	for name, connect := range map[string]func(*testing.T) redis.UniversalClient{
		"single":  func(t *testing.T) redis.UniversalClient { return startServer(t).admin },
		"RESP2":   func(t *testing.T) redis.UniversalClient { return startServer(t).client(redis.Options{Protocol: 2}) },
		"wrapped": func(t *testing.T) redis.UniversalClient { return wrapped{startServer(t).admin} },
		"cluster": func(t *testing.T) redis.UniversalClient { return clusterClient(t, startCluster(t)) },
		"ring": func(t *testing.T) redis.UniversalClient {
			shards := map[string]string{"a": startServer(t).addr, "b": startServer(t).addr}
			return closing(t, redis.NewRing(&redis.RingOptions{Addrs: shards}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := weirredis.New(connect(t))
			weirtest.TestStore(t, func(*testing.T) weir.Store { return store })
			takeAtOnce(t, store, 500, 999)
			must(t, store.Clear(t.Context(), "api"))
			takeAtOnce(t, store, 500, 999)
		})
	}
}

// takeAtOnce makes one call for each of n clients, and requires what is left.
func takeAtOnce(t *testing.T, store weir.Store, n, left int) {
	t.Helper()
	var wg sync.WaitGroup
	var once sync.Once
	for i := range n {
		wg.Go(func() {
			if res, err := store.Apply(t.Context(), keyOf(i), hourly); err != nil || int(res.Left) != left {
				once.Do(func() { t.Errorf("client %d: %+v, %v; want %d left", i, res, err, left) })
			}
		})
	}
	wg.Wait()
}

func TestNilClientPanics(t *testing.T) {
	for _, client := range []redis.UniversalClient{nil, (*redis.Client)(nil)} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); got != "weirredis: New: the client is nil" {
					t.Errorf("New(%T) panicked with %q", client, got)
				}
			}()
			weirredis.New(client)
		}()
	}
}

func TestEveryKeyExpiresWithItsState(t *testing.T) {
	s := startServer(t)
	store, ctx := weirredis.New(s.admin), t.Context()
	take := func(a weir.Actor) error { _, err := a.Take(ctx, 2); return err }
	for _, c := range []struct {
		actor weir.Actor
		do    func(weir.Actor) error
		want  time.Duration
	}{
		{limiter(store, weir.Window(5, time.Hour)).Key("a"), take, time.Hour},
		{limiter(store, weir.Bucket(1, time.Hour, 9)).Key("a"), take, 2 * time.Hour},
		{limiter(store, weir.Window(5, day).And(weir.Window(5, time.Hour))).Key("a"), take, day},
		{limiter(store, weir.Window(5, time.Hour)).Key("a"), func(a weir.Actor) error { return a.Block(ctx, century) }, century},
		{limiter(store, weir.Window(5, time.Second), weir.WithClock(weirtest.NewClock().Now)).Key("a"), take, 10 * time.Minute},
	} {
		s.do("flushall")
		start := time.Now()
		must(t, c.do(c.actor))
		keys := s.keys()
		if len(keys) != 1 {
			t.Fatalf("the keys are %q, want one", keys)
		}
		ttl := s.admin.PTTL(ctx, keys[0]).Val()
		if ttl > c.want+5*time.Millisecond || ttl < c.want-time.Since(start) {
			t.Errorf("the key expires in %v, want %v", ttl, c.want)
		}
	}
}

func TestOnlyAChangeIsWritten(t *testing.T) {
	s := startServer(t)
	a := limiter(weirredis.New(s.admin), weir.Window(1, time.Hour).And(weir.Bucket(1, time.Hour, 0))).Key("a")
	awaitRecovery(t, a) // a Peek
	wantLeft(t, a, 0)
	if d, err := a.Take(t.Context(), 1); err != nil || d.Allowed {
		t.Fatalf("Take: %+v, %v; want a refusal", d, err)
	}
	if n := s.calls("set"); n != 1 {
		t.Errorf("a Peek, a hit and a refusal wrote %d times, want once", n)
	}
}

func TestWindowValueIsBounded(t *testing.T) {
	s, clock := startServer(t), weirtest.NewClock()
	a := limiter(weirredis.New(s.admin), weir.Window(1e9, time.Minute), weir.WithClock(clock.Now)).Key("a")
	for range 1000 {
		_, err := a.Take(t.Context(), 1)
		must(t, err)
		clock.Advance(170 * time.Millisecond)
	}
	if size := s.admin.StrLen(t.Context(), s.keys()[0]).Val(); size < 1300 || size > 1362 {
		t.Errorf("the value has %d bytes, want about 100 records", size)
	}
}

func TestPrefixesKeepApart(t *testing.T) {
	s := startServer(t)
	var limiters []*weir.Limiter
	for _, prefix := range []string{"", "*", "?", "[a]", `\a`, "a", "v1:api:", "{a}", "%7Ba%7D"} {
		l := limiter(weirredis.New(s.admin, weirredis.WithPrefix(prefix)), weir.Window(9, time.Hour))
		wantLeft(t, l.Key("a"), 8)
		limiters = append(limiters, l)
	}
	s.do("set", "v1:api:settings", "not ours")
	for i, l := range limiters {
		must(t, l.Clear(t.Context()))
		if keys := s.keys(); len(keys) != len(limiters)-i {
			t.Fatalf("after %d prefixes were cleared the keys are %q", i+1, keys)
		}
	}
}

func TestClearScans(t *testing.T) {
	s := startServer(t)
	store := weirredis.New(s.admin)
	takeAtOnce(t, store, 3000, 999)
	s.do("set", "weir:v2:api:"+strings.Repeat("0", 32), "a later format")
	must(t, store.Clear(t.Context(), "api"))
	if s.calls("keys")+s.calls("flushdb")+s.calls("flushall") != 0 || s.calls("scan") < 3 {
		t.Error("Clear did not work in steps of SCAN")
	}
	if keys := s.keys(); len(keys) != 0 {
		t.Errorf("%d keys are left", len(keys))
	}
}

// leastUser is the user in docs/replicas.md.
const leastUser = "user weir on >secret ~weir:* +eval +evalsha +time +mget +set +del +scan +unlink"

// Redis's clock cannot be set, but a value written an hour ahead of it is just
// what it finds after stepping back an hour.
func TestServerClockStepsBack(t *testing.T) {
	store := weirredis.New(startServer(t).admin)
	for i, burst := range []int{0, 1} {
		args := hourly // its long window keeps the key from simply expiring
		args.Plan = driver.NewPlan(hourly.Plan.Rules[0], rolling(1, 200*time.Millisecond, burst))
		args.Now = time.Now().Add(time.Hour)
		first, err := store.Apply(t.Context(), keyOf(i), args)
		must(t, err)

		args.Now = time.Time{}
		res, err := store.Apply(t.Context(), keyOf(i), args)
		if must(t, err); res.Wait < 199e6 || res.Wait > 200e6 {
			t.Fatalf("burst %d: just after the step the wait is %v, want 200ms", burst, res.Wait)
		}
		time.Sleep(time.Duration(res.Wait) + 2*time.Millisecond)
		res, err = store.Apply(t.Context(), keyOf(i), args)
		if must(t, err); res.Wait != 0 || res.At-first.At < 200e6 {
			t.Errorf("burst %d: after that wait, first at %v: %+v", burst, first.At, res)
		}
		args.Plan = hourly.Plan
		if res, err = store.Apply(t.Context(), keyOf(i), args); err != nil || int(res.Left) != 997 {
			t.Errorf("burst %d: the client started afresh: %+v, %v", burst, res, err)
		}
	}
}

func TestScriptFlush(t *testing.T) {
	s := startServer(t)
	for _, opts := range [][]weirredis.Option{nil, {weirredis.WithShardingProxy()}} {
		store := weirredis.New(s.admin, opts...)
		s.do("flushall")
		for round := range 5 {
			s.do("script", "flush")
			takeAtOnce(t, store, 200, 999-round)
		}
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	masters := startCluster(t)

	t.Run("braces pick no slot", func(t *testing.T) {
		store := weirredis.New(clusterClient(t, masters), weirredis.WithPrefix("{app}:"))
		l := limiter(store, weir.Window(9, time.Hour), weir.WithName("GET /users/{id}"))
		for i := range 100 {
			wantLeft(t, l.Key(strconv.Itoa(i)), 8)
		}
		for _, s := range masters {
			if n := len(s.keys()); n < 15 {
				t.Errorf("a master holds %d of 100 keys", n)
			}
		}
		must(t, l.Clear(t.Context()))
	})

	t.Run("slots migrate", func(t *testing.T) {
		for _, s := range masters {
			acl := "acl set" + leastUser + " +cluster|slots +command +asking"
			var args []any
			for _, word := range strings.Fields(acl) {
				args = append(args, word)
			}
			s.do(args...)
		}
		client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{masters[0].addr}, Username: "weir", Password: "secret"})
		store, ctx := weirredis.New(closing(t, client)), t.Context()
		takeAtOnce(t, store, 200, 999)
		from, to := masters[0], masters[1]
		fromID, toID := from.do("cluster", "myid"), to.do("cluster", "myid")
		keys := from.keys()[:20]
		for _, key := range keys {
			slot := from.admin.ClusterKeySlot(ctx, key).Val()
			to.do("cluster", "setslot", slot, "importing", fromID)
			from.do("cluster", "setslot", slot, "migrating", toID)
			from.do("migrate", "127.0.0.1", to.port, key, 0, 10_000)
		}
		to.do("script", "flush")
		takeAtOnce(t, store, 200, 998)
		if from.info("errorstat_ASK") == "" {
			t.Error("no call met ASK")
		}

		stale := weirredis.New(clusterClient(t, masters))
		takeAtOnce(t, stale, 1, 997)
		for _, key := range keys {
			for _, s := range []*server{to, from} {
				s.do("cluster", "setslot", from.admin.ClusterKeySlot(ctx, key).Val(), "node", toID)
			}
		}
		for i := 1; i < 200; i++ {
			_, err := stale.Apply(ctx, keyOf(i), hourly)
			must(t, err)
		}
		takeAtOnce(t, store, 200, 996)
		if from.info("errorstat_MOVED") == "" {
			t.Error("no call met MOVED")
		}
		must(t, store.Clear(ctx, "api"))
	})
}

// Some hosted services put a cluster behind one address.
func TestPlainClientOnSlottedServer(t *testing.T) {
	t.Parallel()
	s, _ := startClusterNode(t)
	s.do("cluster", "addslotsrange", 0, 16383)
	s.awaitCluster()
	takeAtOnce(t, weirredis.New(s.admin, weirredis.WithShardingProxy()), 500, 999)
	if s.info("errorstat_CROSSSLOT") != "" {
		t.Error("under WithShardingProxy a script named several keys")
	}
	takeAtOnce(t, weirredis.New(s.admin), 500, 998)
	if s.info("errorstat_CROSSSLOT") == "" {
		t.Error("no call met CROSSSLOT")
	}
}
