package weirredis_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

// A fixture is what the first release wrote. It is never edited: servers hold
// such keys and values, and every later release must read them.
type fixture struct {
	Keys   map[string]string
	Values map[string]struct {
		Hex     string
		Rate    string
		Cost    int
		Answers []string // a minute after the zero weirtest.Clock, and a minute apart
	}
}

func readFixture(t testing.TB) (f fixture) {
	text, err := os.ReadFile("testdata/format-v1.json")
	must(t, err)
	must(t, json.Unmarshal(text, &f))
	return f
}

func (f fixture) value(t testing.TB, name string) []byte {
	value, err := hex.DecodeString(f.Values[name].Hex)
	must(t, err)
	return value
}

// usersRoute is a router that matches every request to one route.
type usersRoute struct{ weir.Router }

func (usersRoute) Route(*http.Request) string { return "/users/{id}" }

func TestFormatKeys(t *testing.T) {
	s, want := startServer(t), readFixture(t).Keys
	store, rate := weirredis.New(s.admin), weir.Window(9, time.Hour)
	l := limiter(store, rate)
	post := httptest.NewRequest(http.MethodPost, "/users/7", nil) // from 192.0.2.1
	actors := map[string]weir.Actor{
		"IPv4":       l.IP(netip.MustParseAddr("203.0.113.9")),
		"IPv6":       l.IP(netip.MustParseAddr("2001:db8:1:2:3:4:5:6")),
		"no address": l.IP(netip.Addr{}),
		"user":       l.User("42"),
		"header":     l.Header("42"),
		"custom":     l.Key("42"),
		"per route":  limiter(store, rate, weir.WithPerRoute()).Actor(weir.NewRequest(post, usersRoute{})),
		"escaped":    limiter(weirredis.New(s.admin, weirredis.WithPrefix("{a}%:")), rate, weir.WithName("a:b {é}*")).Key("42"),
	}
	for name, a := range actors {
		s.do("flushall")
		wantLeft(t, a, 8)
		if got := s.keys(); !slices.Equal(got, []string{want[name]}) {
			t.Errorf("%s: the keys are %q, want %q", name, got, want[name])
		}
	}

	s.do("flushall")
	counting := limiter(store, rate, weir.WithCountOnly(func(int) bool { return true }), weir.WithBlockFor(time.Hour))
	pending, _ := weir.NewGate(counting).Check(http.Header{}, weir.NewRequest(post, usersRoute{}))
	pending.Settle(http.StatusUnauthorized)
	if got := s.keys(); !slices.Contains(got, want["tally"]) {
		t.Errorf("tally: the keys are %q, want %q among them", got, want["tally"])
	}
}

func TestFormatValuesAreRead(t *testing.T) {
	s, f := startServer(t), readFixture(t)
	for name, v := range f.Values {
		s.do("set", f.Keys["custom"], f.value(t, name), "ex", 3600)
		rate, err := weir.ParseRate(v.Rate)
		must(t, err)
		clock := weirtest.NewClock()
		a := limiter(weirredis.New(s.admin), rate, weir.WithClock(clock.Now)).Key("42")
		for i, want := range v.Answers {
			clock.Advance(time.Minute)
			d, err := a.Take(t.Context(), v.Cost)
			must(t, err)
			if got := fmt.Sprintf("left %d, wait %v, reset %v", d.Remaining, d.RetryAfter, d.ResetAfter); got != want {
				t.Errorf("%s, call %d: %s, want %s", name, i, got, want)
			}
		}
	}
}

// While the version stays 1, older replicas must be able to read what is written.
func TestFormatValuesAreWritten(t *testing.T) {
	s, f := startServer(t), readFixture(t)
	for name, spend := range fixtureHistories {
		s.do("flushall")
		clock := weirtest.NewClock()
		spend(t, limiter(weirredis.New(s.admin), weir.Window(1, time.Hour), weir.WithClock(clock.Now)).Key("42"), clock)
		if got := hex.EncodeToString([]byte(s.do("get", f.Keys["custom"]).(string))); got != f.Values[name].Hex {
			t.Errorf("%s: the value is %s, want %s", name, got, f.Values[name].Hex)
		}
	}
}

var fixtureHistories = map[string]func(testing.TB, weir.Actor, *weirtest.Clock){
	"window": func(t testing.TB, a weir.Actor, clock *weirtest.Clock) {
		for left := 2; left >= 0; left-- {
			wantLeft(t, a.At(weir.Window(3, 2*time.Minute)), left)
			clock.Advance(10*time.Second + 1)
		}
	},
	"bucket": func(t testing.TB, a weir.Actor, _ *weirtest.Clock) {
		weirtest.Exhaust(t, a.At(weir.Bucket(7, time.Hour, 3)))
	},
	"hidden": func(t testing.TB, a weir.Actor, _ *weirtest.Clock) {
		weirtest.Exhaust(t, a.At(weir.Bucket(7, time.Hour, 10)))
		_, err := a.At(weir.Bucket(7, time.Hour, 3)).Take(t.Context(), 1)
		must(t, err)
	},
	"joined": func(t testing.TB, a weir.Actor, _ *weirtest.Clock) {
		wantLeft(t, a.At(weir.Window(9, 366*day).And(weir.Window(2, 366*day)).And(weir.Bucket(5, time.Hour, 0))), 1)
		must(t, a.Block(t.Context(), 90*time.Second))
	},
}

func TestCorruptValuesAreReplaced(t *testing.T) {
	s, f := startServer(t), readFixture(t)
	key, window := f.Keys["custom"], f.value(t, "window")
	edit := func(at int, b byte) []byte {
		value := slices.Clone(window)
		value[at] = b
		return value
	}
	clock := weirtest.NewClock()
	clock.Advance(time.Minute)
	for name, command := range map[string][]any{
		"empty":               {"set", key, ""},
		"text":                {"set", key, "1700000000.5"},
		"cut short":           {"set", key, window[:len(window)-1]},
		"too long":            {"set", key, append(slices.Clone(window), 0)},
		"another version":     {"set", key, edit(0, 2)},
		"written in year 9e3": {"set", key, edit(1, 0xd0)},
		"a record too late":   {"set", key, edit(50, 0xff)},
		"a record too heavy":  {"set", key, edit(58, 0x01)},
		"a list":              {"rpush", key, "a"},
		"a hash":              {"hset", key, "a", "b"},
	} {
		t.Run(name, func(t *testing.T) {
			s.do("flushall")
			s.do(command...)
			a := limiter(weirredis.New(s.admin), weir.Window(3, 2*time.Minute), weir.WithClock(clock.Now)).Key("42")
			wantLeft(t, a, 2)
			wantLeft(t, a, 1)
			if ttl := s.admin.TTL(t.Context(), key).Val(); ttl <= 0 {
				t.Errorf("the expiry is %v", ttl)
			}
		})
	}
}

// Whatever a key holds, calls succeed, answers are in range, and what is
// written has an expiry.
func FuzzValue(f *testing.F) {
	s, fix := startServer(f), readFixture(f)
	store := weirredis.New(s.admin)
	rules := [][]driver.Rule{
		{rolling(3, 2*time.Minute, 0)},
		{rolling(500, 2*time.Minute, 0)},
		{rolling(7, time.Hour, 3)},
		{rolling(7, time.Hour, 10)},
		{rolling(9, 366*day, 0), rolling(2, 366*day, 0), rolling(5, time.Hour, 5)},
	}
	for name := range fix.Values {
		for i := range rules {
			f.Add(fix.value(f, name), uint8(i), uint8(30), false)
			f.Add(fix.value(f, name), uint8(i), uint8(125), true)
		}
	}
	key := weir.StoreKey{Limiter: "api"}
	const redisKey = "weir:v1:api:00000000000000000000000000000000"

	f.Fuzz(func(t *testing.T, value []byte, rate, seconds uint8, refund bool) {
		ctx, start := t.Context(), weirtest.NewClock().Now()
		must(t, s.admin.Set(ctx, redisKey, value, 0).Err())
		op := driver.Op{Now: start.Add(time.Duration(seconds) * time.Second), Plan: driver.NewPlan(rules[int(rate)%len(rules)]...)}
		if refund {
			_, err := store.Apply(ctx, key, driver.Op{Verb: driver.Settle, Now: op.Now, Plan: op.Plan, Cost: 1, At: start.Add(10*time.Second + 1).UnixNano()})
			must(t, err)
		}
		for _, op.Cost = range []int64{2, 1, 1} {
			res, err := store.Apply(ctx, key, op)
			must(t, err)
			most := max(op.Plan.Rules[res.Rule].Limit, op.Plan.Rules[res.Rule].Burst)
			if res.Left >= most && res.Wait == 0 || res.Left > most || res.At < op.Now.UnixNano() ||
				min(res.Wait, res.Reset, res.Backlog) < 0 || max(res.Wait, res.Reset) > int64(century+12*366*day) {
				t.Fatalf("the answer is %+v", res)
			}
			if res.Wait == 0 && s.admin.PTTL(ctx, redisKey).Val() <= 0 {
				t.Fatal("the key has no expiry")
			}
		}
	})
}
