package weirhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

// Tests with real servers and stores are in internal/outbound. Nothing here opens a socket.

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A caller sends through a Transport to an API that answers as each request tells it to.
type caller struct {
	t         *testing.T
	transport http.RoundTripper
	start     time.Time

	mu   sync.Mutex
	sent []string // as in "a.test/1 at 2s"
}

func newCaller(t *testing.T, limiters ...*weir.Limiter) *caller {
	c := &caller{t: t, start: time.Now()}
	c.transport = weirhttp.Transport(roundTripFunc(func(r *http.Request) (*http.Response, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sent = append(c.sent, fmt.Sprint(r.URL.Host, r.URL.Path, " at ", time.Since(c.start)))
		response := &http.Response{StatusCode: http.StatusOK, Header: r.Header.Clone(), Body: io.NopCloser(strings.NewReader("ok"))}
		if r.Header.Get("Retry-After")+r.Header.Get("Refuse") != "" {
			response.StatusCode = http.StatusTooManyRequests
		}
		return response, nil
	}), limiters...)
	return c
}

func (c *caller) request(ctx context.Context, target string, header ...string) *http.Request {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+target, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	return r
}

// open returns a response whose body the test must close.
func (c *caller) open(target string, header ...string) (context.Context, io.Closer) {
	response, err := c.transport.RoundTrip(c.request(c.t.Context(), target, header...)) //nolint:bodyclose // it is returned
	if err != nil {
		c.t.Error(err)
		return c.t.Context(), http.NoBody
	}
	return response.Request.Context(), response.Body
}

func (c *caller) call(target string, header ...string) {
	_, body := c.open(target, header...)
	_ = body.Close()
}

// queue starts a call, and returns once it sleeps or has ended.
func (c *caller) queue(target string, header ...string) {
	go c.call(target, header...)
	synctest.Wait()
}

// refusal returns the error of a call that must fail at once.
func (c *caller) refusal(patience time.Duration, target string, header ...string) weir.RefusedError {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	start := time.Now()
	var refused *weir.RefusedError
	if err := failure(c.transport, c.request(ctx, target, header...)); !errors.As(err, &refused) || time.Since(start) != 0 {
		c.t.Fatalf("%v after %v, want a refusal at once", err, time.Since(start))
	}
	return *refused
}

func failure(transport http.RoundTripper, r *http.Request) error {
	response, err := transport.RoundTrip(r)
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

func (c *caller) expect(sent ...string) {
	c.t.Helper()
	time.Sleep(2 * time.Hour)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.sent, sent) {
		c.t.Errorf("sent %q,\nwant %q", c.sent, sent)
	}
}

func expectUsed(t *testing.T, a weir.Actor, want int) {
	t.Helper()
	if usage, err := a.Usage(t.Context()); err != nil || usage.Rates[0].Used != want {
		t.Errorf("usage %+v, %v; want %d used", usage.Rates, err, want)
	}
}

type maker func(weir.Rate, ...weir.Option) *weir.Limiter

// everywhere runs a test in a synctest bubble, in memory and on a shared store.
func everywhere(t *testing.T, test func(*testing.T, maker)) {
	t.Helper()
	for _, place := range []string{"memory", "store"} {
		t.Run(place, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, made := new(weirtest.Store), 0
				test(t, func(rate weir.Rate, opts ...weir.Option) *weir.Limiter {
					if made++; place == "store" {
						opts = append(opts, weir.WithStore(store))
					}
					return weir.MustNew(rate, append(opts, weir.WithName(fmt.Sprint("limiter ", made)), weir.WithLogger(slog.New(slog.DiscardHandler)))...)
				})
			})
		})
	}
}

var costHeader = weir.WithCost(func(r weir.Request) int { return len(r.Header.Get("Cost")) })

func TestClientIsTheHostAndTheKey(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l := limiter(weir.Window(1, time.Minute), weir.ByBearer())
		c := newCaller(t, l)
		c.call("a.test")
		c.call("b.test")
		c.call("a.test:8443")
		c.call("a.test", "Authorization", "Bearer one")
		c.call("a.test", "Authorization", "Bearer two")
		c.call("b.test", "Authorization", "Bearer one")
		c.refusal(time.Second, "A.Test.:443")
		c.refusal(time.Second, "a.test", "Authorization", "bearer one", "Host", "c.test")
		expectUsed(t, l.Key("a.test one"), 1)
		if err := l.Key("a.test").Reset(t.Context()); err != nil || len(l.Doctor()) > 0 {
			t.Error(err, l.Doctor())
		}
		if c.call("a.test"); time.Since(c.start) != 0 {
			t.Errorf("waited %v", time.Since(c.start))
		}
	})
}

func TestPlansAndSkipsApply(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		plans := map[string]weir.Rate{"big": weir.Window(2, time.Minute), "b.test": weir.Unlimited()}
		c := newCaller(t, limiter(weir.Window(1, time.Minute), weir.ByHeader("Key"),
			weir.WithSkip(func(r weir.Request) bool { return r.URL.Path == "/free" }),
			weir.WithRateFor(func(r weir.Request) weir.Rate { return plans[r.Header.Get("Plan")] }),
			weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) { return plans[id], nil }, time.Hour)))
		for range 2 {
			c.call("a.test", "Key", "big")
			c.call("a.test", "Plan", "big")
			c.call("a.test/free", "Retry-After", "60")
			c.call("b.test")
		}
		if c.refusal(time.Second, "a.test", "Key", "big"); time.Since(c.start) != 0 {
			t.Errorf("waited %v", time.Since(c.start))
		}
	})
}

// Were the first limiter charged while calls wait for the second, they would all leave together.
func TestAllLimitersAdmitAtTheMomentOfSending(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		requests := limiter(weir.Window(1, time.Second))
		c := newCaller(t, requests, limiter(weir.Window(4, time.Minute), costHeader))
		c.call("a.test/0", "Cost", "xxxx")
		c.queue("a.test/1", "Cost", "xx")
		c.queue("a.test/2")
		c.queue("a.test/3", "Cost", "xxxx")
		c.queue("a.test/4")
		time.Sleep(30 * time.Second)
		expectUsed(t, requests.Key("a.test"), 0)
		if refused := c.refusal(2*time.Minute, "a.test/late"); refused.Limiter != "limiter 2" {
			t.Errorf("refused by %q", refused.Limiter)
		}
		c.expect("a.test/0 at 0s", "a.test/1 at 1m0s", "a.test/2 at 1m1s", "a.test/3 at 2m1s", "a.test/4 at 3m1s")
	})
}

func TestPausedHostHoldsUpNoOther(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		c := newCaller(t, limiter(weir.Window(1, time.Second), weir.Global()), limiter(weir.Window(100, time.Second)))
		c.call("a.test/0", "Retry-After", "600")
		for _, target := range []string{"a.test/1", "a.test/2", "b.test/1", "c.test/1", "b.test/2"} {
			c.queue(target)
		}
		c.expect("a.test/0 at 0s", "b.test/1 at 1s", "c.test/1 at 2s", "b.test/2 at 3s", "a.test/1 at 10m0s", "a.test/2 at 10m1s")
	})
}

func TestSpentTokenPausesNoOther(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		c := newCaller(t, limiter(weir.Unlimited()), limiter(weir.Unlimited(), weir.ByHeader("Key")))
		c.call("a.test/0", "Key", "one", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "30")
		c.queue("a.test/1", "Key", "one")
		c.call("a.test/2", "Key", "two")
		c.expect("a.test/0 at 0s", "a.test/2 at 0s", "a.test/1 at 30s")
	})
}

func TestPauseLastsAnHourAtMostAndCanBeLifted(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l := limiter(weir.Window(100, time.Second), weir.Global())
		c := newCaller(t, l)
		c.call("a.test/0", "Retry-After", "99999999999999999999")
		if d := c.refusal(time.Minute, "a.test").Decision; d.RetryAfter != time.Hour || d.Reason() != weir.ReasonBlocked {
			t.Errorf("refused for %v as %s", d.RetryAfter, d.Reason())
		}
		c.call("a.test/1", "Retry-After", "600")
		c.queue("a.test/2")
		if err := l.Key("a.test").Unblock(t.Context()); err != nil {
			t.Error(err)
		}
		c.expect("a.test/0 at 0s", "a.test/1 at 1h0m0s", "a.test/2 at 1h0m0s")
	})
}

func TestShadowNeitherWaitsNorPauses(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		refusals := 0
		c := newCaller(t, limiter(weir.Window(1, time.Hour), weir.WithShadow(), weir.WithObserver(func(e weir.Event) {
			if e.Outcome == weir.Refused {
				refusals++
			}
		})))
		c.call("a.test", "Retry-After", "9")
		c.call("a.test")
		if c.expect("a.test at 0s", "a.test at 0s"); refusals != 1 {
			t.Errorf("%d refusals observed, want 1", refusals)
		}
	})
}

func TestCrowdOnManyHostsAsksAFewTimesEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 300
		var events atomic.Int64
		store := new(countingStore)
		limits := weir.NewRegistry(weir.WithStore(store), weir.WithObserver(func(weir.Event) { events.Add(1) }))
		c := newCaller(t, limits.For("host").Rate(weir.Window(1, 10*time.Second)).MustRegister(),
			limits.For("all").Rate(weir.Window(1, time.Second)).With(weir.Global()).MustRegister())
		for i := range calls {
			c.queue(fmt.Sprint(i%100, ".test"))
		}
		time.Sleep(calls * time.Second)
		synctest.Wait()
		if t.Log(store.takes.Load(), "calls to the store"); len(c.sent) != calls || events.Load() != 2*calls || store.takes.Load() > 8*calls {
			t.Errorf("%d sent, with %d events and %d calls to the store", len(c.sent), events.Load(), store.takes.Load())
		}
	})
}

type countingStore struct {
	weirtest.Store
	takes atomic.Int64
}

func (s *countingStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if op.Verb != driver.Settle {
		s.takes.Add(1)
	}
	return s.Store.Apply(ctx, key, op)
}

func TestPlaceIsHeldUntilTheBodyIsClosed(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		c := newCaller(t, limiter(weir.Window(9, time.Hour)), limiter(weir.InFlight(1)))
		_, body := c.open("a.test/0")
		c.queue("a.test/1")
		time.Sleep(time.Minute)
		_, _ = body.Close(), body.Close()
		c.expect("a.test/0 at 0s", "a.test/1 at 1m0s")
	})
}

func TestCallThatFailsGivesBackItsPlace(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l, errCut := limiter(weir.InFlight(1)), errors.New("cut")
		r := newCaller(t, l).request(t.Context(), "a.test")
		if err := failure(weirhttp.Transport(roundTripFunc(func(*http.Request) (*http.Response, error) { return nil, errCut }), l), r); !errors.Is(err, errCut) {
			t.Errorf("got %v", err)
		}
		expectUsed(t, l.Key("a.test"), 0)
		defer func() {
			if recover() == nil {
				t.Error("the panic was swallowed")
			}
			expectUsed(t, l.Key("a.test"), 0)
		}()
		_ = failure(weirhttp.Transport(roundTripFunc(func(*http.Request) (*http.Response, error) { panic("base") }), l), r)
	})
}

func TestMeterSettlesBeforeOrAfterClose(t *testing.T) {
	for _, test := range []struct {
		before, after []int
		want          int
	}{
		{nil, nil, 5}, {[]int{1, 2}, nil, 3}, {[]int{70}, nil, 70}, {nil, []int{2}, 2}, {nil, []int{0}, 0}, {nil, []int{1, 8}, 9}, {[]int{1}, []int{1}, 2},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			everywhere(t, func(t *testing.T, limiter maker) {
				l := limiter(weir.Window(10, time.Hour), costHeader, weir.WithMeter("tokens"))
				ctx, body := newCaller(t, l).open("a.test", "Cost", "xxxxx")
				reported := 0
				for _, reports := range [][]int{test.before, test.after} {
					for _, n := range reports {
						weir.Meter(ctx, "tokens", n)
						reported += n
					}
					_ = body.Close()
				}
				if expectUsed(t, l.Key("a.test"), test.want); l.Status().Metered != uint64(reported) {
					t.Errorf("Metered is %d, want %d", l.Status().Metered, reported)
				}
			})
		})
	}
}

func TestStatusThatDoesNotCountIsRefunded(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		l := limiter(weir.Window(10, time.Hour), weir.WithCountOnly(func(status int) bool { return status == http.StatusOK }))
		c := newCaller(t, l)
		c.call("a.test")
		c.call("a.test", "Retry-After", "1")
		expectUsed(t, l.Key("a.test"), 1)
	})
}

type countedBody struct {
	io.Reader
	closes int
}

func (b *countedBody) Close() error { b.closes++; return nil }

func TestRequestThatNeverLeavesHasItsBodyClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := new(weirtest.Store)
		down.Fail(errors.New("down"))
		blocked, full := weir.MustNew(weir.Unlimited()), weir.MustNew(weir.InFlight(1))
		_ = blocked.Key("a.test").Block(t.Context(), time.Hour)
		_, _ = full.Key("a.test").TryAcquire(t.Context(), 1)
		for want, l := range map[error]*weir.Limiter{
			weir.ErrRateLimited: blocked, context.DeadlineExceeded: full, weir.ErrCostTooHigh: weir.MustNew(weir.Window(1, time.Second)).Costing(2),
			weir.ErrUnavailable: weir.MustNew(weir.Unlimited(), weir.WithName("down"), weir.WithStore(down), weir.WithFailure(weir.FailClosed),
				weir.WithLogger(slog.New(slog.DiscardHandler))),
		} {
			other := weir.MustNew(weir.Window(1, time.Hour))
			c, body := newCaller(t, other, l), &countedBody{Reader: strings.NewReader("x")}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			r := c.request(ctx, "a.test")
			r.Body = body
			if err := failure(c.transport, r); !errors.Is(err, want) || body.closes != 1 || c.sent != nil {
				t.Errorf("got %v with %d closes and %q sent, want %v", err, body.closes, c.sent, want)
			}
			cancel()
			expectUsed(t, other.Key("a.test"), 0)
		}
		down.Fail(nil)
	})
}

func TestKeyFromTheBodyLeavesTheRequestAlone(t *testing.T) {
	const text = `{"model":"small"}`
	l, body := weir.MustNew(weir.Window(1, time.Hour), weir.ByField("model")), &countedBody{Reader: strings.NewReader(text)}
	r := newCaller(t, l).request(t.Context(), "a.test", "Content-Type", "application/json")
	r.Body = body
	err := failure(weirhttp.Transport(roundTripFunc(func(sent *http.Request) (*http.Response, error) {
		defer sent.Body.Close()
		if got, _ := io.ReadAll(sent.Body); string(got) != text {
			t.Errorf("sent %q", got)
		}
		return &http.Response{Body: http.NoBody}, nil
	}), l), r)
	if err != nil || r.Body != body || r.GetBody != nil || body.closes != 1 {
		t.Errorf("got %v, with %d closes of %+v", err, body.closes, r)
	}
	expectUsed(t, l.Key("a.test small"), 1)
}

// A lost wake-up or a circle of waiters would leave the bubble deadlocked.
func TestTransportsThatShareLimitersAllFinish(t *testing.T) {
	seeds := uint64(30)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		everywhere(t, func(t *testing.T, limiter maker) {
			random := rand.New(rand.NewPCG(seed, 0))
			host, key := limiter(weir.Window(3, time.Second).And(weir.InFlight(2))), limiter(weir.Bucket(5, time.Second, 4), weir.ByHeader("Key"), costHeader)
			all := limiter(weir.InFlight(3), weir.Global())
			callers := []*caller{newCaller(t, host, key, all), newCaller(t, all, host), newCaller(t, key, all), newCaller(t, all)}
			var calls sync.WaitGroup
			var open atomic.Int64
			for range 150 {
				c, patience := callers[random.IntN(len(callers))], time.Duration(random.IntN(5000))*time.Millisecond
				ctx, cancel := context.WithCancel(t.Context())
				patient := false
				switch random.IntN(4) {
				case 0:
					time.AfterFunc(patience, cancel)
				case 1:
					cancel()
					ctx, cancel = context.WithTimeout(t.Context(), patience)
				default:
					patient = true
				}
				r := c.request(ctx, fmt.Sprint(random.IntN(3), ".test"), "Key", fmt.Sprint(random.IntN(2)), "Cost", "xxxx"[random.IntN(4):],
					"Retry-After", fmt.Sprint(random.IntN(20)/19))
				calls.Go(func() {
					defer cancel()
					response, err := c.transport.RoundTrip(r)
					if err != nil {
						if patient {
							t.Errorf("seed %d: %v", seed, err)
						}
						return
					}
					defer response.Body.Close()
					defer open.Add(-1)
					if open.Add(1) > 3 {
						t.Errorf("seed %d: more than 3 calls are open", seed)
					}
					time.Sleep(patience / 20)
				})
				time.Sleep(time.Duration(random.IntN(3)) * 10 * time.Millisecond)
			}
			if calls.Wait(); host.Status().InFlight+all.Status().InFlight != 0 {
				t.Errorf("seed %d: places are still held", seed)
			}
		})
	}
}
