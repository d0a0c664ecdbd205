package weirredis_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

const defaultTimeout = 100 * time.Millisecond

// linkedStore returns a store that reaches s through a link of its own.
func linkedStore(t *testing.T, s *server, options redis.Options) (*weirredis.Store, *link) {
	network := startLink(t, s.addr)
	options.Addr = network.addr
	return weirredis.New(s.client(options)), network
}

// enter is middleware up to the handler. Every request is from the same address.
func enter(limiters ...*weir.Limiter) (pending *weir.Pending, admitted bool) {
	pending, refusal := weir.NewGate(limiters...).Check(http.Header{}, weir.NewRequest(httptest.NewRequest(http.MethodGet, "/", nil), nil))
	return pending, refusal == nil
}

// countInParallel returns for how many of n goroutines passes is true.
func countInParallel(n int, passes func(i int) bool) int {
	var count atomic.Int64
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if passes(i) {
				count.Add(1)
			}
		})
	}
	wg.Wait()
	return int(count.Load())
}

func flush(t *testing.T, l *weir.Limiter) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, l.Flush(ctx))
}

func TestSlowLinkRecovers(t *testing.T) {
	t.Parallel()
	for roundTrip, options := range map[time.Duration]redis.Options{60 * time.Millisecond: {}, 40 * time.Millisecond: {ContextTimeoutEnabled: true}} {
		t.Run(roundTrip.String(), func(t *testing.T) {
			t.Parallel()
			store, network := linkedStore(t, startServer(t), options)
			network.delay(roundTrip)
			l := limiter(store, weir.Window(9, time.Hour), weir.WithStoreTimeout(defaultTimeout))
			start := time.Now()
			awaitRecovery(t, l.Key("a"))
			t.Logf("Redis decided %v after a cold start", time.Since(start))

			network.cut()
			eventually(t, "the breaker opens", func() bool { _, _ = l.Key("a").Peek(t.Context()); return l.Status().BreakerOpen })
			network.mend()
			start = time.Now()
			awaitRecovery(t, l.Key("a"))
			t.Logf("Redis decided %v after an outage", time.Since(start))
		})
	}
}

// It is not parallel, since it takes the processors from any other test.
func TestBusyProcessIsNoOutage(t *testing.T) {
	s := startServer(t)
	for _, spinners := range []int{4, 16, 64} {
		s.do("flushall")
		a := limiter(weirredis.New(s.client(redis.Options{})), weir.Window(100, time.Hour),
			weir.WithFailure(weir.FailLocal), weir.WithStoreTimeout(defaultTimeout)).Key("a")
		var admitted, degraded atomic.Int64
		end := time.Now().Add(1200 * time.Millisecond)
		countInParallel(spinners, func(int) bool {
			for time.Now().Before(end) || admitted.Load() < 100 && degraded.Load() == 0 {
				d, _ := a.Take(t.Context(), 1)
				if d.Allowed {
					admitted.Add(1)
				}
				if d.Degraded {
					degraded.Add(1)
				}
			}
			return true
		})
		if admitted.Load() != 100 {
			t.Errorf("%d goroutines: %d were admitted, want 100; %d decisions were degraded", spinners, admitted.Load(), degraded.Load())
		}
	}
}

func TestRefundedChargesBlockNobody(t *testing.T) {
	s := startServer(t)
	for name, accountOptions := range map[string][]weir.Option{"plain account": nil, "blocking account": {weir.WithBlockFor(time.Minute)}} {
		s.do("flushall")
		store, network := linkedStore(t, s, redis.Options{})
		network.delay(2 * time.Millisecond)
		address := limiter(store, weir.Window(20, time.Minute), weir.WithBlockFor(15*time.Minute))
		account := limiter(store, weir.Window(5, time.Minute), append(accountOptions, weir.WithName("account"))...)
		if passed := countInParallel(30, func(int) bool { _, admitted := enter(address, account); return admitted }); passed != 5 {
			t.Errorf("%s: %d passed, want 5", name, passed)
		}
		if left := awaitRecovery(t, address.Actor(weir.NewRequest(httptest.NewRequest(http.MethodGet, "/", nil), nil))); left != 15 {
			t.Errorf("%s: the address has %d left, want 15", name, left)
		}
	}
}

func TestRefundsOutlastACut(t *testing.T) {
	s := startServer(t)
	store, network := linkedStore(t, s, redis.Options{})
	failures := weir.WithCountOnly(func(status int) bool { return status >= 400 })
	l := limiter(store, weir.Window(5, time.Hour), failures)
	var handlers [5]*weir.Pending
	for i := range handlers {
		handlers[i], _ = enter(l)
	}
	network.cut()
	countInParallel(len(handlers), func(i int) bool { handlers[i].Settle(http.StatusOK); return true })
	if kept := l.Status().Backlog; kept != 5 {
		t.Errorf("%d refunds were kept, want 5", kept)
	}
	network.mend()
	flush(t, l)
	other := limiter(weirredis.New(s.admin), weir.Window(5, time.Hour), failures)
	if passed := countInParallel(6, func(int) bool { _, admitted := enter(other); return admitted }); passed != 5 {
		t.Errorf("%d passed afterwards, want 5", passed)
	}
}

func TestBlocksAcrossAnOutage(t *testing.T) {
	s := startServer(t)
	store, network := linkedStore(t, s, redis.Options{})
	rate, block := weir.Window(3, time.Minute), weir.WithBlockFor(time.Hour)
	here, there := limiter(store, rate, block, weir.WithFailure(weir.FailLocal)), limiter(weirredis.New(s.admin), rate, block)
	wantBlocked := func(a weir.Actor, cost int, degraded bool) {
		t.Helper()
		if d, err := a.Take(t.Context(), cost); err != nil || d.Reason() != weir.ReasonBlocked || d.RetryAfter < 50*time.Minute || d.Degraded != degraded {
			t.Errorf("%v at a cost of %d: %+v, %v; want a block", a, cost, d, err)
		}
	}
	must(t, there.Key("before").Block(t.Context(), time.Hour))
	wantBlocked(here.Key("before"), 1, false)

	network.cut()
	wantBlocked(here.Key("before"), 2, true)
	wantBlocked(here.Key("before").At(weir.Window(99, time.Minute)), 50, true)
	if d, err := here.Key("during").Take(t.Context(), 3); err != nil || !d.Allowed {
		t.Fatalf("Take: %+v, %v", d, err)
	}
	wantBlocked(here.Key("during"), 1, true)

	network.mend()
	flush(t, here)
	wantBlocked(there.Key("during"), 1, false)
}

func TestPlacesAreSharedByReplicas(t *testing.T) {
	s := startServer(t)
	var replicas [3]*weir.Limiter
	for i := range replicas {
		store, network := linkedStore(t, s, redis.Options{})
		network.delay(2 * time.Millisecond)
		replicas[i] = limiter(store, weir.InFlight(4))
	}
	for round := range 3 {
		var handlers [100]*weir.Pending
		passed := countInParallel(len(handlers), func(i int) (admitted bool) {
			handlers[i], admitted = enter(replicas[i%3])
			return admitted
		})
		if passed != 4 {
			t.Errorf("round %d: %d are in flight, want 4", round, passed)
		}
		for _, pending := range handlers {
			if pending != nil {
				pending.Settle(http.StatusOK)
			}
		}
	}
}

// To Redis, a replica whose link is cut for good is one that was killed.
func TestPlacesOfADeadReplicaReturn(t *testing.T) {
	s, clock := startServer(t), weirtest.NewClock()
	store, network := linkedStore(t, s, redis.Options{})
	replica := func(store weir.Store) weir.Actor {
		return limiter(store, weir.InFlight(4), weir.WithClock(clock.Now)).Key("a")
	}
	dead, live, watcher := replica(store), replica(weirredis.New(s.admin)), replica(weirredis.New(s.admin))
	for _, a := range []weir.Actor{dead, dead, dead, live} {
		if d, err := a.TryAcquire(t.Context(), 1); err != nil || !d.Allowed {
			t.Fatalf("TryAcquire: %+v, %v", d, err)
		}
	}
	network.cut()
	for seconds := 10; seconds <= 120; seconds += 10 {
		clock.Advance(10 * time.Second)
		awaitRecovery(t, live) // a question renews what is due, which saves waiting for the timer
		want := 3
		if seconds < 30 {
			want = 0
		}
		if free := awaitRecovery(t, watcher); free != want {
			t.Fatalf("after %d s, %d places are free, want %d", seconds, free, want)
		}
	}
}

func TestManyLimitersShareAnOutage(t *testing.T) {
	store, network := linkedStore(t, startServer(t), redis.Options{})
	var log logBuffer
	logger := weir.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))
	var limiters [1000]*weir.Limiter
	network.cut()
	for i := range limiters {
		limiters[i] = limiter(store, weir.Window(1, time.Hour), weir.WithName(strconv.Itoa(i)), logger)
		if _, err := limiters[i].Key("a").Take(t.Context(), 1); !errors.Is(err, weir.ErrUnavailable) {
			t.Fatalf("the error is %v", err)
		}
	}
	network.mend()
	eventually(t, "the recovery is logged", func() bool { return log.count("has recovered") > 0 })
	if lines := log.count("\n"); lines != 2 {
		t.Errorf("the log has %d lines, want one for the outage and one for its end", lines)
	}
	wantLeft(t, limiters[999].Key("a"), 0)
}

func TestGivenClockNeedsNoTime(t *testing.T) {
	s := startServer(t)
	useEveryCall(t, limiter(weirredis.New(s.admin), everyKind, weir.WithClock(weirtest.NewClock().Now)))
	if calls := s.calls("time"); calls != 0 {
		t.Errorf("the script called TIME %d times", calls)
	}
	if useEveryCall(t, limiter(weirredis.New(s.admin), everyKind)); s.calls("time") == 0 {
		t.Error("TIME is never counted, so this test shows nothing")
	}
}

// useEveryCall requires that each kind of call succeeds.
func useEveryCall(t *testing.T, l *weir.Limiter) {
	t.Helper()
	a, ctx := l.Key("a"), t.Context()
	d, err := a.TryAcquire(ctx, 1)
	must(t, errors.Join(err, a.Settle(ctx, d, 2), a.Release(ctx, d)))
	d, err = a.At(weir.Window(9, time.Hour)).Take(ctx, 1)
	must(t, errors.Join(err, a.Refund(ctx, d), a.Block(ctx, time.Hour), a.Unblock(ctx)))
	usage, err := a.Usage(ctx)
	if must(t, err); usage.Rates[0].Used != 2 {
		t.Errorf("the usage is %+v, want 2", usage)
	}
	must(t, a.Reset(ctx))
	_, err = a.TryAcquire(ctx, 1)
	must(t, errors.Join(err, l.Clear(ctx)))
}

// A commandHook sees each lone command before it is sent.
type commandHook func(redis.Cmder)

func (commandHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (see commandHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		see(cmd)
		return next(ctx, cmd)
	}
}

func (commandHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func TestScriptFaultLeavesTheValue(t *testing.T) {
	s := startServer(t)
	sound := limiter(weirredis.New(s.admin), weir.Window(9, time.Hour))
	wantLeft(t, sound.Key("a"), 8)

	const failsOnValue = `local struct = {pack = struct.pack, unpack = function(format, text, ...)
		if text == redis.call('GET', KEYS[1]) then error('a bug') end
		return struct.unpack(format, text, ...)
	end}
	`
	client := s.client(redis.Options{})
	client.AddHook(commandHook(func(cmd redis.Cmder) {
		if cmd.Name() == "eval" {
			cmd.Args()[1] = failsOnValue + cmd.Args()[1].(string)
		}
	}))
	s.do("script", "flush")
	faulty := limiter(weirredis.New(client), weir.Window(9, time.Hour))
	for range 5 {
		if _, err := faulty.Key("a").Usage(t.Context()); !errors.Is(err, weir.ErrClientState) {
			t.Fatalf("the error is %v", err)
		}
		if d, err := faulty.Key("a").Take(t.Context(), 1); d.Allowed || err == nil {
			t.Fatalf("Take: %+v, %v", d, err)
		}
	}
	wantLeft(t, faulty.Key("b"), 8)
	wantLeft(t, sound.Key("a"), 7)
}

func TestErrorsSayWhetherACallWasApplied(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	store, network := linkedStore(t, s, redis.Options{})
	wantApplied := func(ctx context.Context, what string, perhaps bool) {
		t.Helper()
		if _, err := store.Apply(ctx, keyOf(0), hourly); err == nil || errors.Is(err, weir.ErrNotApplied) == perhaps {
			t.Errorf("%s: the error is %v", what, err)
		}
	}
	takeAtOnce(t, store, 1, 999)
	s.do("config", "set", "maxmemory", "1")
	wantApplied(t.Context(), "full", false)
	s.do("config", "set", "maxmemory", "0")

	network.delay(2 * time.Second)
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	before := s.calls("evalsha")
	wg.Go(func() { wantApplied(ctx, "not answered", true) })
	eventually(t, "the call arrives", func() bool { return s.calls("evalsha") > before })
	cancel()
	wg.Wait()

	network.delay(0)
	network.cut()
	wantApplied(t.Context(), "cut off", false)
	network.mend()
	takeAtOnce(t, store, 1, 997)
}

func TestWithdrawnCallIsNeverApplied(t *testing.T) {
	s := startServer(t)
	takeAtOnce(t, weirredis.New(s.admin), 1, 999)
	ctx, cancel := context.WithCancel(t.Context())
	client, left := s.client(redis.Options{}), make(chan struct{})
	client.AddHook(commandHook(func(cmd redis.Cmder) {
		if cmd.Name() == "evalsha" {
			cancel()
			<-left
		}
	}))
	before := s.calls("evalsha")
	if _, err := weirredis.New(client).Apply(ctx, keyOf(0), hourly); !errors.Is(err, weir.ErrNotApplied) {
		t.Errorf("the error is %v", err)
	}
	close(left)
	eventually(t, "its batch arrives", func() bool { return s.calls("evalsha") > before })
	takeAtOnce(t, weirredis.New(s.admin), 1, 998)
}

func TestConnectionInUseIsNotChecked(t *testing.T) {
	s := startServer(t)
	store := weirredis.New(s.client(redis.Options{}))
	takeAtOnce(t, store, 1, 999)
	before := s.calls("ping")
	for left := 998; left > 898; left-- {
		takeAtOnce(t, store, 1, left)
	}
	// A busy machine may stall a sender, whose relief needs a connection of its own.
	if checks := s.calls("ping") - before; checks > 20 {
		t.Errorf("100 calls in a row took %d checks", checks)
	}
}
