//go:build go1.25

package weir_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
)

var (
	ownRate, proRate = weir.Window(5, time.Hour), weir.Window(300, time.Hour)
	errDatabase      = errors.New("the database is down")
)

// A database has one answer for every id.
type database struct {
	mu     sync.Mutex
	answer func() (weir.Rate, error)
	delay  time.Duration
	asked  []string
}

func answering(rate weir.Rate, err error) func() (weir.Rate, error) {
	return func() (weir.Rate, error) { return rate, err }
}

func (db *database) set(delay time.Duration, answer func() (weir.Rate, error)) *database {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.delay, db.answer = delay, answer
	return db
}

func (db *database) calls() int {
	synctest.Wait()
	db.mu.Lock()
	defer db.mu.Unlock()
	return len(db.asked)
}

func (db *database) option() weir.Option {
	return weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) {
		db.mu.Lock()
		db.asked = append(db.asked, id)
		delay, answer := db.delay, db.answer
		db.mu.Unlock()
		time.Sleep(delay)
		return answer()
	}, time.Minute)
}

func (db *database) limiter(opts ...weir.Option) *weir.Limiter {
	return weir.MustNew(ownRate, append([]weir.Option{quiet, weir.ByBearer(), weir.WithProduction(false), db.option()}, opts...)...)
}

func bearer(token string) weir.Request { return request(annsAddr, "Authorization", "Bearer "+token) }

// inBubble runs test on a fake clock, with a database that has everyone on proRate.
func inBubble(t *testing.T, test func(*testing.T, *database)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(t, new(database).set(0, answering(proRate, nil)))
		time.Sleep(2 * time.Hour) // for slow calls and sweeps to end
	})
}

func TestFirstRequestsShareOneLookup(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		l, start := db.set(200*time.Millisecond, answering(proRate, nil)).limiter(), time.Now()
		var passed, onPlan atomic.Int32
		inParallel(1000, func(int) {
			w := serve(bearer("k"), 200, l)
			if w.Code == 200 {
				passed.Add(1)
			}
			if w.Header().Get("X-RateLimit-Limit") == "300" {
				onPlan.Add(1)
			}
		})
		equal(t, "calls, held to the plan, admitted", fmt.Sprint(db.calls(), onPlan.Load(), passed.Load()), "1 1000 300")
		equal(t, "the wait", time.Since(start), 200*time.Millisecond)
	})
}

func TestWhoIsLookedUpAndInWhatOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		l := db.limiter(
			weir.WithKnownKeys(func(key string) bool { return key != "made-up" }),
			weir.WithSkip(func(r weir.Request) bool { return r.Header.Get("Skip") != "" }),
			weir.WithRateFor(func(r weir.Request) weir.Rate {
				rate, _ := weir.ParseRate(r.Header.Get("Plan"))
				return rate
			}))
		planned := request(annsAddr, "Authorization", "Bearer planned", "Plan", "7/h")
		for want, a := range map[string]weir.Actor{"9/h": l.Actor(planned).At(weir.Window(9, time.Hour)), "7/h": l.Actor(planned), "5/h": l.IP(ann)} {
			equal(t, "rate", peek(t, a).Rate().String(), want)
		}
		for _, r := range []weir.Request{planned, request(annsAddr), bearer("made-up"), request(annsAddr, "Authorization", "Bearer s", "Skip", "1")} {
			serve(r, 200, l)
			peek(t, l.Actor(r))
		}
		equal(t, "calls", db.calls(), 0)

		equal(t, "a request", serve(bearer("k"), 200, l).Header().Get("X-RateLimit-Limit"), "300")
		for _, a := range []weir.Actor{l.Header("k"), l.Actor(bearer("k")), l.Header("k").At(weir.Rate{})} {
			d, err := a.Acquire(t.Context(), 1)
			check(t, err)
			equal(t, "an Actor", fmt.Sprint(take(t, a, 1).Limit, peek(t, a).Limit, acquire(t, a, 1).Limit, d.Limit), "300 300 300 300")
		}
		equal(t, "usage", used(t, l.Header("k")), "10")

		db.set(0, answering(weir.Rate{}, nil))
		equal(t, "the zero Rate", admitted(t, l.Header("nobody"), 9), 5)
		equal(t, "findings", findingCodes(l), "")
		db.set(0, answering(weir.Window(0, time.Hour), nil))
		equal(t, "an invalid rate", serve(bearer("invalid"), 200, l).Code, 503)
		equal(t, "findings", findingCodes(l), "rate-invalid")
		equal(t, "ids", strings.Join(db.asked, " "), "k nobody invalid")
	})
}

func TestALookupHasTheRequestsValuesButNotItsCancellation(t *testing.T) {
	l, _ := limiter(t, ownRate, weir.ByUser(), weir.WithRateLookup(func(ctx context.Context, _ string) (weir.Rate, error) {
		rate, _ := ctx.Value(traceKey{}).(weir.Rate)
		return rate, ctx.Err()
	}, time.Minute))
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), traceKey{}, proRate))
	cancel()
	d, _ := l.User("42").Take(ctx, 1)
	equal(t, "rate", d.Rate(), proRate)
}

func TestAStaleRateServesWhileItIsRefreshed(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		l := db.limiter(weir.WithFailure(weir.FailClosed))
		rate := func() weir.Rate {
			start, d := time.Now(), take(t, l.Header("k"), 1)
			equal(t, "waited or degraded", time.Since(start) > 0 || d.Degraded, false)
			return d.Rate()
		}
		rate()
		time.Sleep(time.Minute - 1)
		rate()
		equal(t, "calls while it is fresh", db.calls(), 1)

		for i, failing := range []func() (weir.Rate, error){answering(ownRate, errDatabase), func() (weir.Rate, error) { panic("boom") }} {
			db.set(0, failing)
			time.Sleep(time.Second)
			for range 3 {
				equal(t, "rate after a failure", rate(), proRate)
				equal(t, "calls", db.calls(), 2+i)
			}
		}
		equal(t, "Status.LookupErrors", l.Status().LookupErrors, 2)
		equal(t, "findings", findingCodes(l), "lookup-failed")

		db.set(5*time.Second, answering(tenThousand, nil))
		time.Sleep(time.Second)
		equal(t, "during a refresh", [2]weir.Rate{rate(), rate()}, [2]weir.Rate{proRate, proRate})
		time.Sleep(5 * time.Second)
		equal(t, "calls", db.calls(), 4)
		equal(t, "after it", rate(), tenThousand)
	})
}

func TestARateOfTwiceItsTimeToLiveWaitsForItsRefresh(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		l := db.limiter()
		after := func(idle, delay time.Duration, answer func() (weir.Rate, error)) string {
			db.set(delay, answer)
			time.Sleep(idle)
			start, d := time.Now(), take(t, l.Header("k"), 1)
			return fmt.Sprint(d.Limit, " after ", time.Since(start))
		}
		equal(t, "at first", after(0, 0, answering(ownRate, nil)), "5 after 0s")
		equal(t, "an upgrade, a week later", after(7*day, time.Millisecond, answering(proRate, nil)), "300 after 1ms")
		equal(t, "a refresh that fails", after(7*day, time.Millisecond, answering(ownRate, errDatabase)), "300 after 1ms")
		equal(t, "and fails again", after(2*time.Second, time.Millisecond, answering(ownRate, errDatabase)), "300 after 0s")
		time.Sleep(time.Second)
		equal(t, "one that is slow", after(7*day, 5*time.Second, answering(ownRate, nil)), "300 after 1s")
		time.Sleep(5 * time.Second)
	})
}

func TestNoQuotaIsWrittenUnderAGuessedRate(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		db.set(0, answering(proRate, errDatabase))
		own := weir.Window(5, time.Hour).And(weir.Calendar(2, weir.Daily, time.Time{}))
		l := weir.MustNew(own, weir.ByBearer(), weir.WithFailure(weir.FailOpen), db.option(), quiet)
		equal(t, "admitted", admitted(t, l.Header("k"), 9), 5)
		equal(t, "and at an invalid rate", admitted(t, l.Header("j").At(weir.Total(-1)), 9), 5)
		equal(t, "used", used(t, l.Header("k").At(own)), "5 0")
	})
}

func TestWithNoRateKnownThePolicyDecides(t *testing.T) {
	for _, policy := range []weir.FailurePolicy{weir.FailLocal, weir.FailOpen, weir.FailClosed} {
		for _, delay := range []time.Duration{0, 10 * time.Second} {
			inBubble(t, func(t *testing.T, db *database) {
				if db.set(delay, answering(proRate, nil)); delay == 0 {
					db.set(0, answering(proRate, errDatabase))
				}
				var last weir.Event
				l := db.limiter(weir.WithFailure(policy), weir.WithBlockFor(time.Hour), weir.WithObserver(func(e weir.Event) { last = e }))
				start, statuses := time.Now(), ""
				for range 6 {
					statuses += fmt.Sprint(serve(bearer("k"), 200, l).Code, " ")
				}
				want := "200 200 200 200 200 429 "
				if policy != weir.FailOpen {
					want = strings.Repeat("503 ", 6)
				}
				equal(t, "statuses", statuses, want)
				equal(t, "the wait of them all", time.Since(start), min(delay, time.Second))
				equal(t, "calls", db.calls(), 1)
				equal(t, "degraded, with a cause", last.Degraded && last.Decision.Degraded && last.Err != nil, true)
				equal(t, "the cause is the database's", errors.Is(last.Err, errDatabase), delay == 0)
				_, err := l.Header("k").Usage(t.Context())
				equal(t, "Usage is unavailable", errors.Is(err, weir.ErrUnavailable), true)

				db.set(0, answering(proRate, nil))
				time.Sleep(10 * time.Second)
				d := take(t, l.Header("k"), 1)
				equal(t, "on its plan afterwards, with no block", d.Allowed && !d.Degraded && d.Rate() == proRate, true)
			})
		}
	}
}

func TestTheLookupsOfOneRequestShareTheSecond(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		db.set(time.Minute, answering(proRate, nil))
		start := time.Now()
		serve(bearer("k"), 200, db.limiter(), db.limiter(), db.limiter())
		equal(t, "the wait", time.Since(start), time.Second)
	})
}

func TestALookupsErrorDoesNotPassOnTheKey(t *testing.T) {
	const key = "sk-0123456789"
	for _, panics := range []bool{false, true} {
		var cause error
		l, _ := limiter(t, ownRate, weir.ByBearer(), weir.WithObserver(func(e weir.Event) { cause = e.Err }),
			weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) {
				if panics {
					panic("no row for " + id)
				}
				return weir.Rate{}, errors.New("no row for " + id)
			}, time.Minute))
		serve(bearer(key), 200, l)
		mentions(t, cause, "no row for …")
	}
}

func TestForgetRate(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		l := db.limiter()
		a, other := l.Header("k"), l.Header("other")
		take(t, a, 3)
		take(t, other, 1)
		db.set(0, answering(weir.Window(50, time.Hour), nil))
		a.ForgetRate()
		equal(t, "left on the new plan", peek(t, a).Remaining, 47)
		equal(t, "another client", peek(t, other).Rate(), proRate)

		db.set(100*time.Millisecond, answering(proRate, nil))
		time.Sleep(time.Minute)
		peek(t, a) // starts a refresh that has read the old plan
		synctest.Wait()
		db.set(0, answering(weir.Deny(), nil))
		l.Actor(bearer("k")).ForgetRate()
		equal(t, "after a refresh that it outdated", peek(t, a).Rate(), weir.Deny())

		l.IP(ann).ForgetRate()
		weir.MustNew(ownRate).Key("k").ForgetRate() // with no lookup, harmless
	})
}

func TestReconfigureKeepsTheRatesOfTheSameLookup(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		same := db.option()
		l := db.limiter(same)
		peek(t, l.Header("k"))
		db.set(0, answering(tenThousand, nil))
		check(t, l.Reconfigure(ownRate, quiet, weir.ByBearer(), same))
		equal(t, "the same Option", peek(t, l.Header("k")).Rate(), proRate)
		check(t, l.Reconfigure(ownRate, quiet, weir.ByBearer(), db.option()))
		equal(t, "another", peek(t, l.Header("k")).Rate(), tenThousand)
		check(t, l.Reconfigure(ownRate, quiet, weir.ByBearer()))
		equal(t, "none", peek(t, l.Header("k")).Rate(), ownRate)
	})
}

func TestAGlobalLimiterLooksNobodyUp(t *testing.T) {
	inBubble(t, func(t *testing.T, db *database) {
		l := weir.NewRegistry(quiet, db.option()).For("all").Rate(ownRate).With(weir.Global()).MustRegister()
		equal(t, "rate", peek(t, l.Key("k")).Rate(), ownRate)
		_, err := weir.New(ownRate, weir.Global(), db.option())
		mentions(t, err, "WithRateLookup with Global")
	})
}

func TestDeniedIDsPushOutNoCustomer(t *testing.T) {
	if testing.Short() || raceEnabled {
		t.Skip("it takes seconds to fill the cache")
	}
	var customerCalls atomic.Int32
	l, _ := limiter(t, ownRate, weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) {
		if !strings.HasPrefix(id, "customer") {
			return weir.Deny(), nil
		}
		customerCalls.Add(1)
		return proRate, nil
	}, time.Hour))
	ask := func(prefix string, ids int) {
		for i := range 2 * ids { // each twice, to look like a returning client
			peek(t, l.Key(fmt.Sprint(prefix, i/2)))
		}
	}
	ask("customer", 1000)
	ask("made-up", 300_000)
	ask("customer", 1000)
	equal(t, "calls for customers", customerCalls.Load(), 1000)
}
