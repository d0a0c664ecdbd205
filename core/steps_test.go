//go:build go1.25

package weir_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
)

func login(address int, body io.Reader) weir.Request {
	r := httptest.NewRequest(http.MethodPost, "/", body)
	r.RemoteAddr = fmt.Sprintf("192.0.2.%d:1", address)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return weir.NewRequest(r, nil)
}

func TestAmbiguousRequestsHaveABudgetForEachAddressUnderACeiling(t *testing.T) {
	inMemoryAndShared(t, func(t *testing.T, where ...weir.Option) {
		var limits *weir.Registry
		for way, passes := range map[string]func(*weir.Limiter, weir.Request) bool{
			"TooManyAttempts": func(_ *weir.Limiter, r weir.Request) bool {
				refused, _ := limits.TooManyAttempts("api", r)
				return !refused
			},
			"middleware": func(l *weir.Limiter, r weir.Request) bool { return serve(r, 401, l).Code == 401 },
			"Take":       func(l *weir.Limiter, r weir.Request) bool { return take(t, l.Actor(r), 1).Allowed },
		} {
			events := 0
			limits = weir.NewRegistry(append(where, quiet, weir.WithObserver(func(weir.Event) { events++ }))...)
			l := limits.For("api").Limit(2).Every(time.Hour).With(weir.ByField("email"), onlyUnauthorized).MustRegister()
			check(t, l.Clear(t.Context()))
			for address := range 25 {
				for try := range 3 {
					got := passes(l, login(address, strings.NewReader("email=a&email=b")))
					equal(t, fmt.Sprint(way, ": try ", try, " from address ", address), got, try < 2 && address < 20)
				}
			}
			equal(t, way+": events", events, 75)
			equal(t, way+": a plain login", passes(l, login(0, strings.NewReader("email=a"))), true)
			equal(t, way+": one with no account", passes(l, login(0, strings.NewReader("a=b"))), true)
		}
	})
}

func TestLimitersThatNeedNoBodyBoundTheBodiesBeingRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		address, _ := limiter(t, weir.Window(3, time.Minute))
		account, _ := limiter(t, weir.Window(1, time.Minute), weir.ByField("email"))
		everyone, _ := limiter(t, weir.Window(9, time.Minute), weir.Global())
		var refused atomic.Int32
		var bodies []*io.PipeWriter
		for range 10 {
			body, sender := io.Pipe()
			bodies = append(bodies, sender)
			go func() {
				if serve(login(1, body), 200, everyone, account, address).Code == 429 {
					refused.Add(1)
				}
			}()
			synctest.Wait()
		}
		equal(t, "refused unread", refused.Load(), 7)
		equal(t, "what everyone has used meanwhile", used(t, everyone.Key("")), "0")
		for _, body := range bodies[:3] {
			_, _ = io.WriteString(body, "email=ann")
			_ = body.Close()
		}
		synctest.Wait()
		equal(t, "refused in all", refused.Load(), 9)
		equal(t, "what the address has used", used(t, address.IP(ann)), "1")
		for _, l := range []*weir.Limiter{address, account, everyone} {
			check(t, l.Clear(t.Context()))
		}
	})
}

func TestCountOnlyWaitsForRequestsInProgress(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		for status, want := range map[int]int32{200: 30, 401: 5} {
			l, _ := limiter(weir.Window(5, time.Minute), onlyUnauthorized)
			var served atomic.Int32
			inParallel(30, func(int) {
				handle(request(public), func(context.Context) int {
					served.Add(1)
					time.Sleep(5 * time.Millisecond)
					return status
				}, l)
			})
			equal(t, fmt.Sprint("served with ", status), served.Load(), want)
		}
	})
}

func TestTheWaitForRequestsInProgressIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := limiter(t, weir.Window(1, time.Minute), onlyUnauthorized)
		refusalTakes := func(ctx context.Context) time.Duration {
			start := time.Now()
			equal(t, "status", serve(within(ctx), 200, l).Code, 429)
			return time.Since(start)
		}
		pending, _ := weir.NewGate(l).Check(http.Header{}, within(t.Context()))
		var atOnce atomic.Int32
		for range 130 {
			go func() {
				if took := refusalTakes(t.Context()); took == 0 {
					atOnce.Add(1)
				} else {
					equal(t, "the wait", took, 2*time.Second)
				}
			}()
			synctest.Wait()
		}
		time.Sleep(3 * time.Second)
		equal(t, "those beyond the line", atOnce.Load(), 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "the wait of one who hangs up", refusalTakes(ctx), time.Second)
		time.AfterFunc(time.Second, func() { pending.Settle(401) })
		equal(t, "the wait for a failure", refusalTakes(t.Context()), time.Second)
		equal(t, "the wait with none in progress", refusalTakes(t.Context()), 0)
		check(t, l.Clear(t.Context()))
	})
}

func TestAKnownKeyCountsUnderAnyNameThatCGIReadsAlike(t *testing.T) {
	known, _ := limiter(t, weir.Window(9, time.Minute), weir.ByHeader("X-API-Key"), weir.WithKnownKeys(func(key string) bool { return key == "k" }))
	unchecked, _ := limiter(t, weir.Window(9, time.Minute), weir.ByHeader("X-API-Key"))
	for _, header := range [][]string{{"X_Api_Key", "k"}, {"x-api_key", "k"}, {"X_API-KEY", "k"}, {"X_Api_Key", "made up"}} {
		serve(request(annsAddr, header...), 200, known, unchecked)
	}
	serve(request(annsAddr, "X-Api-Key", "decoy", "X_Api_Key", "k"), 200, known)
	equal(t, "the key", used(t, known.Header("k")), "4")
	equal(t, "the address, where nothing checks keys", used(t, unchecked.IP(ann)), "4")
}

func TestADefinitionDropsNoRate(t *testing.T) {
	limits, rate := weir.NewRegistry(quiet), weir.Window(1, time.Second)
	for _, d := range []*weir.Definition{
		limits.For("a").Rate(rate).Rate(rate), limits.For("a").Limit(1).Every(time.Second).Limit(9).Every(time.Hour),
	} {
		_, err := d.Register()
		mentions(t, err, "twice", "And")
	}
}

func TestAnEmptyListExemptsNobody(t *testing.T) {
	for _, list := range [][]string{nil, strings.Split("", ",")} {
		l, _ := limiter(t, weir.Window(1, time.Minute), weir.WithExempt(list...))
		equal(t, "admitted", admitted(t, l.Actor(request(public)), 2), 1)
	}
}
