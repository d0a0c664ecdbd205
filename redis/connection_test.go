package weirredis_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

func TestLostAnswerIsNotChargedTwice(t *testing.T) {
	plain := func(addr string) redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr}) }
	cluster := func(addr string) redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
			return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: addr}}}}, nil
		}})
	}
	ring := func(addr string) redis.UniversalClient {
		return redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": addr}})
	}
	s := startServer(t)
	for name, connect := range map[string]func(string) redis.UniversalClient{"single": plain, "cluster": cluster, "ring": ring} {
		// A wrapped client does its own routing, and so uses its own retry loops.
		for _, wrap := range []bool{false, true} {
			for _, callers := range []int{1, 50} {
				s.do("flushall")
				p := startProxy(t, s)
				client := closing(t, connect(p.addr))
				if wrap {
					client = wrapped{client}
				}
				store := weirredis.New(client)
				takeAtOnce(t, store, callers, 999)

				p.drop.Store(true)
				var wg sync.WaitGroup
				for i := range callers {
					wg.Go(func() {
						if _, err := store.Apply(t.Context(), keyOf(i), hourly); err == nil {
							t.Errorf("%s: a call whose answer was lost succeeded", name)
						}
					})
				}
				wg.Wait()
				p.drop.Store(false)

				for i := range callers {
					res, err := store.Apply(t.Context(), keyOf(i), hourly)
					// The end of a pipeline may have been lost on the way in.
					if must(t, err); int(res.Left) != 997 && (int(res.Left) != 998 || callers == 1) {
						t.Fatalf("%s, wrapped %t, %d callers: three calls left %d of 1000", name, wrap, callers, int(res.Left))
					}
				}
			}
		}
	}

	// The proxy does make go-redis repeat an ordinary script.
	p := startProxy(t, s)
	p.drop.Store(true)
	s.client(redis.Options{Addr: p.addr}).Eval(t.Context(), "return redis.call('incr', KEYS[1])", []string{"runs"})
	if runs := s.do("get", "runs"); runs == "1" {
		t.Error("an ordinary script ran only once, so this test shows nothing")
	}
}

func TestStalledConnectionsHoldUpNobody(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for name, poolSize := range map[string]int{"with connections to spare": 50, "with the whole pool stalled": 4} {
		s.do("flushall")
		p := startProxy(t, s)
		store := weirredis.New(s.client(redis.Options{Addr: p.addr, ReadTimeout: -1, PoolSize: poolSize}))
		takeAtOnce(t, store, 1, 999)

		p.stall.Store(true)
		for range 4 {
			before := s.calls("mget")
			ctx, cancel := context.WithCancel(t.Context())
			failed := make(chan error)
			go func() { _, err := store.Apply(ctx, keyOf(1), hourly); failed <- err }()
			eventually(t, "a call stalls", func() bool { return s.calls("mget") > before })
			if cancel(); <-failed == nil {
				t.Fatalf("%s: a stalled call succeeded", name)
			}
		}
		p.stall.Store(false)

		eventually(t, "a call is answered "+name, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			_, err := store.Apply(ctx, keyOf(0), hourly)
			if err != nil && poolSize > 4 {
				t.Fatalf("%s: %v", name, err)
			}
			return err == nil
		})
	}
}

func TestRestartCostsNoCall(t *testing.T) {
	s := startServer(t)
	store := weirredis.New(s.client(redis.Options{}))
	takeAtOnce(t, store, 200, 999)
	s.do("save")
	s.kill()
	s.start()
	takeAtOnce(t, store, 200, 998) // on stale connections, without the script
}

func TestStartsWhileDown(t *testing.T) {
	s := newServer(t, "")
	a := limiter(weirredis.New(s.client(redis.Options{})), weir.Window(2, time.Hour),
		weir.WithFailure(weir.FailLocal), weir.WithStoreTimeout(100*time.Millisecond)).Key("a")
	for i := range 5 {
		if d, err := a.Take(t.Context(), 1); err != nil || !d.Degraded || d.Allowed != (i < 2) {
			t.Fatalf("call %d: %+v, %v", i, d, err)
		}
	}
	for _, err := range []error{a.Reset(t.Context()), a.Block(t.Context(), time.Hour)} {
		if err == nil {
			t.Error("a Reset or Block succeeded without Redis")
		}
	}
	s.start()
	if left := awaitRecovery(t, a); left != 0 {
		t.Errorf("%d are left, want the block to have arrived", left)
	}
	must(t, a.Unblock(t.Context()))
	if left := awaitRecovery(t, a); left != 2 {
		t.Errorf("%d are left, want 2", left)
	}
}

func startSentinel(t *testing.T) (master, replica, sentinel *server) {
	master = startServer(t)
	replica = startServer(t, "replicaof 127.0.0.1 "+master.port)
	eventually(t, "the replica is in step", func() bool { return strings.Contains(master.info("slave0"), "state=online") })
	sentinel = newServer(t, "sentinel monitor main 127.0.0.1 "+master.port+" 1\n"+
		"sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 3000", "--sentinel")
	sentinel.start()
	eventually(t, "Sentinel knows the replica", func() bool {
		reply, _ := sentinel.admin.Do(t.Context(), "sentinel", "replicas", "main").Slice()
		return len(reply) == 1 && reply[0].(map[any]any)["master-link-status"] == "ok"
	})
	return master, replica, sentinel
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	master, replica, sentinel := startSentinel(t)
	client := closing(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.addr}}))
	checkFailover(t, client, master, replica)
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	master, busPort := startClusterNode(t)
	replica, _ := startClusterNode(t)
	master.do("cluster", "addslotsrange", 0, 16383)
	replica.do("cluster", "meet", "127.0.0.1", master.port, busPort)
	id := master.do("cluster", "myid").(string)
	eventually(t, "the replica joins", func() bool { return replica.admin.ClusterReplicate(t.Context(), id).Err() == nil })
	master.awaitCluster()
	replica.awaitCluster()

	// Only a failure can prompt this client to look for the new master.
	client := closing(t, redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{master.addr, replica.addr}, ClusterStateReloadInterval: time.Hour,
	}))
	checkFailover(t, client, master, replica, "cluster", "failover", "takeover")
}

func checkFailover(t *testing.T, client redis.UniversalClient, master, replica *server, promote ...any) {
	a := limiter(weirredis.New(client), weir.Window(9, time.Hour), weir.WithStoreTimeout(2*time.Second)).Key("a")
	awaitRecovery(t, a)
	wantLeft(t, a, 8)
	eventually(t, "the hit is replicated", func() bool { return len(replica.keys()) > 0 })
	master.kill()
	if _, err := a.Peek(t.Context()); err == nil && replica.info("role") != "master" {
		t.Fatal("a call succeeded with no master")
	}
	if promote != nil {
		replica.do(promote...)
	}
	if left := awaitRecovery(t, a); left != 8 {
		t.Fatalf("after the failover %d are left, want 8", left)
	}
	wantLeft(t, a, 7)
}

func TestPanicInHookIsAnError(t *testing.T) {
	client := startServer(t).client(redis.Options{})
	client.AddHook(commandHook(func(redis.Cmder) { panic("in a hook") }))
	if _, err := weirredis.New(client).Apply(t.Context(), keyOf(0), hourly); err == nil || !strings.Contains(err.Error(), "in a hook") {
		t.Errorf("the error is %v", err)
	}
}
