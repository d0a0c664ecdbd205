package weirredis_test

import (
	"context"
	"errors"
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
