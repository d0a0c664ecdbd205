package weirhttp_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

var hosts atomic.Int64

// newHost returns one of which the process has learned nothing.
func newHost() string { return fmt.Sprint("api", hosts.Add(1), ".test") }

func resource(name, remaining string, more ...string) []string {
	return append(more, "X-RateLimit-Resource", name, "X-RateLimit-Remaining", remaining, "X-RateLimit-Reset", "60")
}

func bucket(name, remaining string, more ...string) []string {
	return append(more, "X-RateLimit-Bucket", name, "X-RateLimit-Remaining", remaining, "X-RateLimit-Reset-After", "60")
}

func TestWhichCallsAResponsePauses(t *testing.T) {
	for name, test := range map[string]struct {
		path         string
		header       []string
		paused, free []string
	}{
		"search":                         {"/search/issues", resource("search", "0"), []string{"/search/issues?q=b"}, []string{"/search/code", "/repos/a/b", "/graphql"}},
		"core":                           {"/repos/a/b", resource("core", "0"), []string{"/repos/c/d/pulls/7", "/users/bob"}, []string{"/search/issues", "/graphql"}},
		"core under GitHub Enterprise":   {"/api/v3/repos/a/b", resource("core", "0"), []string{"/api/v3/repos/c/d"}, []string{"/api/v3/search/issues", "/api/graphql"}},
		"a resource within core's paths": {"/users/ann/audit", resource("audit_log", "0"), []string{"/users/ann/audit"}, []string{"/users/ann"}},
		"a secondary limit":              {"/search/issues", resource("search", "9", "Retry-After", "60"), []string{"/users/bob", "/graphql"}, nil},
		"a name that is junk":            {"/search/issues", resource("a b", "0"), []string{"/users/bob"}, nil},
		"a bucket":                       {"/channels/1/messages/5", bucket("b1", "0"), []string{"/channels/1/messages/6", "/channels/1/pins"}, []string{"/channels/2/messages/5", "/channels/1/typing"}},
		"a shared bucket":                {"/channels/1/messages/5", bucket("b1", "4", "Retry-After", "60", "X-RateLimit-Scope", "shared"), []string{"/channels/1/pins"}, []string{"/channels/2/pins"}},
		"Discord's global limit":         {"/channels/1/messages/5", bucket("b1", "4", "Retry-After", "60", "X-RateLimit-Global", "true"), []string{"/channels/2/typing"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, limiter maker) {
				c, host := newCaller(t, limiter(weir.Unlimited())), newHost()
				c.call(host+"/users/ann", resource("core", "9")...)
				c.call(host+"/channels/9/pins", bucket("b1", "9")...)
				c.call(host+test.path, test.header...)
				for _, path := range test.paused {
					if d := c.refusal(time.Second, host+path).Decision; d.RetryAfter != time.Minute {
						t.Errorf("%s is paused for %v", path, d.RetryAfter)
					}
				}
				for _, path := range test.free {
					if c.call(host + path); time.Since(c.start) != 0 {
						t.Fatalf("%s was paused", path)
					}
				}
			})
		})
	}
}

func TestAPausedResourceIsOneTokensAndIsObservedOnlyWhenItRefuses(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		var heard []weir.Outcome
		l := limiter(weir.Window(9, time.Hour), weir.ByHeader("Key"), weir.WithObserver(func(e weir.Event) { heard = append(heard, e.Outcome) }))
		c, host := newCaller(t, l), newHost()
		c.call(host+"/graphql", resource("graphql", "0", "Key", "one")...)
		c.call(host+"/graphql", "Key", "two")
		c.refusal(time.Second, host+"/graphql", "Key", "one")
		if err := l.Key(host + "/graphql one").Unblock(t.Context()); err != nil {
			t.Error(err)
		}
		c.call(host+"/graphql", "Key", "one")
		if expectUsed(t, l.Key(host+" one"), 2); fmt.Sprint(heard, time.Since(c.start)) != "[allowed allowed refused allowed] 0s" {
			t.Errorf("heard %v in %v", heard, time.Since(c.start))
		}
	})
}

func TestCallsThatWaitedBeforeTheirResourceWasKnownPauseToo(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		c, host := newCaller(t, limiter(weir.Window(1, time.Second))), newHost()
		c.call(host + "/")
		c.queue(host+"/graphql", resource("graphql", "0")...)
		c.queue(host + "/graphql")
		c.queue(host + "/user")
		c.expect(host+"/ at 0s", host+"/graphql at 1s", host+"/user at 2s", host+"/graphql at 1m1s")
	})
}

func TestOnlySoManyRoutesAreRemembered(t *testing.T) {
	const routes, most = 6000, 4096
	synctest.Test(t, func(t *testing.T) {
		l := weir.MustNew(weir.Unlimited())
		c, host, remembered := newCaller(t, l), newHost(), 0
		for i := range routes {
			c.call(fmt.Sprint(host, "/r", i), resource("search", "9")...)
		}
		_ = l.Key(host+"/search").Block(t.Context(), time.Hour)
		for i := range routes {
			if failure(c.transport, c.request(hurried(t), fmt.Sprint(host, "/r", i))) != nil {
				remembered++
			}
		}
		if remembered > most || remembered < most/2 {
			t.Errorf("%d routes are remembered, want nearly %d", remembered, most)
		}
	})
}

func TestA429ThatSaysNothingPausesForLongerEachTime(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		c, host := newCaller(t, limiter(weir.Unlimited())), newHost()
		silent := []string{"Refuse", "yes"}
		var gaps []time.Duration
		for _, header := range append(slices.Repeat([][]string{silent}, 8), nil, silent, []string{"Retry-After", "0"}, nil) {
			before := time.Now()
			c.call(host, header...)
			gaps = append(gaps, time.Since(before))
		}
		if got := fmt.Sprint(gaps); got != "[0s 1s 2s 4s 8s 16s 32s 1m0s 1m0s 0s 1s 0s]" {
			t.Errorf("the calls waited %s", got)
		}
	})
}

func TestABurstOfSilent429sIsOnePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, host := weir.MustNew(weir.Unlimited()), newHost()
		c := newCaller(t, l)
		c.transport = weirhttp.Transport(roundTripFunc(func(*http.Request) (*http.Response, error) {
			time.Sleep(time.Millisecond)
			return &http.Response{StatusCode: http.StatusTooManyRequests, Body: http.NoBody}, nil
		}), l)
		for range 10 {
			c.queue(host)
		}
		time.Sleep(2 * time.Millisecond)
		if wait := c.refusal(time.Millisecond, host).Decision.RetryAfter; wait != 999*time.Millisecond {
			t.Errorf("%v of the pause is left", wait)
		}
	})
}

// The first burst is slow to arrive, as on new connections, and later ones are quick.
func TestAWindowIsNeverRefusedByAnAPIWithTheSameWindow(t *testing.T) {
	window := weir.Window(20, time.Second)
	for _, rate := range []weir.Rate{window, window.And(weir.Bucket(100, time.Hour, 0)).And(weir.InFlight(50))} {
		everywhere(t, func(t *testing.T, limiter maker) {
			api, l := weir.MustNew(window).Key("caller"), limiter(rate)
			c := newCaller(t, l)
			var sent, refused atomic.Int64
			c.transport = weirhttp.Transport(roundTripFunc(func(r *http.Request) (*http.Response, error) {
				time.Sleep(time.Duration(max(1, 60-2*sent.Add(1))) * time.Millisecond)
				if d, _ := api.Take(r.Context(), 1); !d.Allowed {
					refused.Add(1)
				}
				return &http.Response{Body: http.NoBody}, nil
			}), l)
			var calls sync.WaitGroup
			for range 100 {
				calls.Go(func() { c.call("a.test") })
			}
			if calls.Wait(); refused.Load() > 0 || time.Since(c.start) > 4200*time.Millisecond {
				t.Errorf("%v: %d calls were refused, and all took %v", rate, refused.Load(), time.Since(c.start))
			}
		})
	}
}

func TestASlowResponseCountsFromWhenItsCallLeft(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l := limiter(weir.Window(9, time.Minute))
		c := newCaller(t, l)
		c.transport = weirhttp.Transport(roundTripFunc(func(*http.Request) (*http.Response, error) {
			time.Sleep(30 * time.Second)
			return &http.Response{Body: http.NoBody}, nil
		}), l)
		c.call("a.test")
		time.Sleep(30 * time.Second)
		expectUsed(t, l.Key("a.test"), 0)
	})
}

func hurried(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	t.Cleanup(cancel)
	return ctx
}
