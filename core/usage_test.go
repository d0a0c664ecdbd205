package weir_test

import (
	"errors"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestUsageSaysWhenItWasRead(t *testing.T) {
	for _, opts := range [][]weir.Option{nil, onStore(new(weirtest.Store))} {
		l, clock := limiter(t, weir.Window(1, time.Minute), opts...)
		take(t, l.Key("k"), 1)
		clock.Advance(15 * time.Second)
		usage, err := l.Key("k").Usage(t.Context())
		check(t, err)
		equal(t, "At", usage.At, clock.Now().UTC())
		equal(t, "the wait", usage.Rates[0].ResetAt.Sub(usage.At), 45*time.Second)
	}
}

func TestAFailedUsageStillNamesTheRates(t *testing.T) {
	down, hourly := new(weirtest.Store), weir.Window(9, time.Hour)
	down.Fail(errors.New("down"))
	l, _ := limiter(t, weir.Window(1, time.Minute), onStore(down)...)
	usage, err := l.Key("k").At(weir.Window(2, time.Second).And(hourly)).Usage(t.Context())
	if !errors.Is(err, weir.ErrUnavailable) || len(usage.Rates) != 2 || usage.Rates[1] != (weir.RateUsage{Rate: hourly, Limit: 9}) || !usage.At.IsZero() {
		t.Errorf("got %+v and %v, want two rates and ErrUnavailable", usage, err)
	}
}

func TestRateIsWhatAKeysRequestsAreHeldTo(t *testing.T) {
	own, stranger := weir.Window(9, time.Minute), weir.Window(1, time.Minute)
	l := weir.MustNew(own, weir.ByBearer(), weir.WithAnonymous(stranger), weir.WithKnownKeys(func(key string) bool { return key != "unknown" }),
		weir.WithRateForKey(func(key string) weir.Rate { return map[string]weir.Rate{"suspended": weir.Deny()}[key] }))
	for key, want := range map[string]weir.Rate{"listed": own, "unknown": stranger, "suspended": weir.Deny()} {
		rate, known, err := l.Header(key).Rate(t.Context())
		check(t, err)
		equal(t, "the rate of "+key, rate, want)
		equal(t, key+" is known", known, key != "unknown")
	}
}
