package weirredis_test

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

// A releasedStore is a replica of the first release: its script, and as much of its
// side of the wire as limiters on a given clock need. Its rates have no two rules alike.
type releasedStore struct {
	weir.Store
	client *redis.Client
	script *redis.Script
}

func newReleasedStore(t *testing.T, s *server) weir.Store {
	source, err := os.ReadFile("testdata/script-v1.lua")
	must(t, err)
	return &releasedStore{client: s.admin, script: redis.NewScript(string(source))}
}

func (s *releasedStore) run(ctx context.Context, verb byte, args weir.StoreTake) (weir.StoreResult, error) {
	order := binary.BigEndian
	stamp := func(b []byte, nanos int64) []byte {
		return order.AppendUint64(order.AppendUint64(b, uint64(nanos/1e6)), uint64(nanos%1e6))
	}
	arg := stamp(stamp(order.AppendUint32(stamp([]byte{verb, 1}, args.Now.UnixNano()), uint32(args.Cost)), int64(args.BlockFor)), 0)
	for _, rule := range args.Rules {
		grain, hidden := uint64(1), min(1e9, float64(87_660*time.Hour)/float64(rule.Per)*float64(rule.Limit))
		if rule.Limit > 100 {
			grain = uint64(rule.Per / 100)
		}
		arg = stamp(order.AppendUint64(arg, uint64(rule.Per)<<4|uint64(8*min(rule.Burst, 1))), int64(rule.Per))
		arg = order.AppendUint32(order.AppendUint32(arg, uint32(rule.Limit)), uint32(rule.Burst))
		arg = order.AppendUint32(order.AppendUint64(arg, grain), uint32(hidden))
	}
	text, err := s.script.Run(ctx, s.client, []string{"weir:v1:api:" + hex.EncodeToString(args.Key.Client[:])}, arg).Text()
	if err != nil {
		return weir.StoreResult{}, err
	}
	answer := []byte(text)
	span := func(i int) time.Duration {
		return time.Duration(order.Uint64(answer[5+16*i:])*1e6 + order.Uint64(answer[13+16*i:]))
	}
	return weir.StoreResult{
		Rule: int(answer[0]), Remaining: int(order.Uint32(answer[1:])), RetryAfter: span(0), NextChange: span(1), At: time.Unix(0, int64(span(3))),
	}, nil
}

func (s *releasedStore) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	if args.Peek {
		return s.run(ctx, 1, args)
	}
	return s.run(ctx, 0, args)
}

func (s *releasedStore) Block(ctx context.Context, args weir.StoreBlock) error {
	_, err := s.run(ctx, 3, weir.StoreTake{Key: args.Key, Now: args.Now, BlockFor: args.For})
	return err
}

// twoReleases returns one client, on a replica of today and on one of the first release.
func twoReleases(t *testing.T, s *server, key string) (today, released func(weir.Rate) weir.Actor, clock *weirtest.Clock) {
	clock = weirtest.NewClock()
	on := func(store weir.Store) func(weir.Rate) weir.Actor {
		return func(rate weir.Rate) weir.Actor { return limiter(store, rate, weir.WithClock(clock.Now)).Key(key) }
	}
	return on(weirredis.New(s.admin)), on(newReleasedStore(t, s)), clock
}

func wantUsed(t *testing.T, a weir.Actor, want ...int) {
	t.Helper()
	usage, err := a.Usage(t.Context())
	must(t, err)
	var used []int
	for _, rate := range usage.Rates {
		used = append(used, rate.Used)
	}
	if !slices.Equal(used, want) {
		t.Fatalf("%v are used, want %v", used, want)
	}
}

func overspend(t *testing.T, a weir.Actor, cost int) weir.Decision {
	t.Helper()
	d, err := a.TryAcquire(t.Context(), 1)
	if must(t, err); !d.Allowed {
		t.Fatalf("refused: %+v", d)
	}
	must(t, a.Settle(t.Context(), d, cost))
	return d
}

func TestAReleasedReplicaSharesTheBudgetAndWipesNothing(t *testing.T) {
	today, released, clock := twoReleases(t, startServer(t), "a")
	window, bucket := weir.Window(1000, time.Hour), weir.Bucket(1, time.Second, 10)
	all := window.And(bucket).And(weir.Calendar(5000, weir.Monthly, time.Time{})).And(weir.InFlight(2))
	wantLeft(t, released(window.And(bucket)), 9)
	held := overspend(t, today(all), 99)
	wantUsed(t, today(all), 100, 100, 99, 1)

	// It sees an empty bucket but not the debt, and what it admits is added to that.
	if d, err := released(bucket).Take(t.Context(), 1); err != nil || d.Allowed {
		t.Fatalf("the released replica: %+v, %v; want a refusal", d, err)
	}
	clock.Advance(time.Second)
	wantLeft(t, released(window.And(bucket)), 0)
	must(t, released(window).Block(t.Context(), time.Second))
	wantUsed(t, today(all), 101, 100, 99, 1)
	must(t, today(all).Release(t.Context(), held))

	// After a rollback that outlasts all else, the month is still there.
	clock.Advance(20 * day)
	wantLeft(t, released(weir.Window(3, time.Minute)), 2)
	wantUsed(t, today(all), 0, 0, 99, 0)
}

// Whatever today's script writes, the released one takes for sound: it keeps a
// hit that it made before.
func TestTheReleasedScriptFindsNoValueCorrupt(t *testing.T) {
	s := startServer(t)
	for seed := range *histories / 2 {
		h := newHistory(3<<32 + seed)
		h.periods = h.periods[:min(len(h.periods), 3)]
		today, released, clock := twoReleases(t, s, strconv.FormatUint(seed, 10))
		rules := slices.DeleteFunc([]drawnRate{h.rate(), h.rate(), h.rate(), h.rate()}, func(r drawnRate) bool { return len(r.rules) > 1 })
		calendar, _ := h.calendar()
		witness := weir.Window(5, 366*day-12345)
		for step := range 8 * min(len(rules), 1) {
			must(t, today(witness).Reset(t.Context()))
			wantLeft(t, released(witness), 4)
			for range 4 {
				r := pick(h, rules...)
				if d, _ := today(r.rate.And(calendar)).Take(t.Context(), 1); d.Allowed {
					must(t, today(r.rate).Settle(t.Context(), d, pick(h, 0, 2, h.count(), math.MaxInt)))
				}
				clock.Advance(min(h.pause(0), day))
				_, err := released(pick(h, rules...).rate).Take(t.Context(), 1)
				must(t, err)
			}
			if d, err := released(witness).Peek(t.Context()); err != nil || d.Remaining != 4 {
				t.Fatalf("seed %d, step %d: %+v, %v", seed, step, d, err)
			}
		}
	}
}

func TestTheAnnexNeverMakesTooManyCountersForTheReleasedScript(t *testing.T) {
	today, released, _ := twoReleases(t, startServer(t), "a")
	for i := range time.Duration(15) {
		wantLeft(t, today(weir.Window(5, time.Minute+i)), 4)
	}
	bucket := weir.Bucket(1, time.Hour, 5)
	overspend(t, today(bucket), 50)
	must(t, released(bucket).Block(t.Context(), time.Minute))
	_, err := released(bucket).Peek(t.Context())
	must(t, err)
	wantUsed(t, today(bucket), 50)
}

func TestCalendarsAskForThePeriodsThatTheyLack(t *testing.T) {
	s := startServer(t)
	store, rate := weirredis.New(s.admin), weir.Calendar(5, weir.Daily, time.Time{})
	// A replica whose clock is far ahead leaves the client's time there.
	ahead := weirtest.NewClock()
	ahead.Advance(400*day + time.Hour)
	wantLeft(t, limiter(store, rate, weir.WithClock(ahead.Now)).Key("a"), 4)
	wantLeft(t, limiter(store, rate, weir.WithClock(weirtest.NewClock().Now)).Key("a"), 3)
	d, err := limiter(store, rate).Key("a").Take(t.Context(), 3)
	if want := time.Until(ahead.Now().Add(23 * time.Hour)); err != nil || d.Remaining != 0 || (d.ResetAfter-want).Abs() > time.Minute {
		t.Errorf("by Redis's own clock: %+v, %v; want none left for %v", d, err, want)
	}
}

// These are what this release writes. Later ones must read them, so they are never edited.
const (
	annexSample  = "0101b8dac5b400000000000000000000000034630b8a000801b8e5804900000000000000000000002d0000000100000005ffffffffffffffff01ba1f3658010000000000000200000001000000060000000002000034630b8a000800000000000000050000000000000000000000000000000000000000000004fe000000000003000000000000000032000001b97a6ad800000001b8dac5b400000000000000"
	leasesSample = "02" + "0000000000000007" + "01b8dac615a8000000"
)

func TestFormatOfTheAnnexAndLeases(t *testing.T) {
	s, key := startServer(t), readFixture(t).Keys["custom"]
	today, _, _ := twoReleases(t, s, "42")
	a := today(weir.Bucket(1, time.Hour, 5).And(weir.Calendar(100, weir.Monthly, time.Time{})))
	overspend(t, a, 50)
	if got := hex.EncodeToString([]byte(s.do("get", key).(string))); got != annexSample {
		t.Errorf("the value is %s, want %s", got, annexSample)
	}

	s.do("flushall")
	for key, sample := range map[string]string{key: annexSample, fmt.Sprintf("weir:v2:{%s}", key): leasesSample} {
		value, err := hex.DecodeString(sample)
		must(t, err)
		s.do("set", key, value)
	}
	wantUsed(t, a, 50, 50)
	wantUsed(t, today(weir.InFlight(3)), 1)
	must(t, limiter(weirredis.New(s.admin), weir.InFlight(3)).Clear(t.Context()))
	if keys := s.keys(); len(keys) > 0 {
		t.Errorf("Clear left %q", keys)
	}
}

func TestFormatOfTheSharedKeys(t *testing.T) {
	s := startServer(t)
	wantLeft(t, limiter(weirredis.New(s.admin), weir.Window(9, time.Hour), weir.Global()).Key("any"), 8)
	if got, want := s.keys(), []string{"weir:v1:api:860fbd6aae9e0b6c0d37b588b589f4e5"}; !slices.Equal(got, want) {
		t.Errorf("the keys are %q, want %q", got, want)
	}
}
