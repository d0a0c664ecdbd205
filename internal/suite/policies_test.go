package suite

import (
	"errors"
	"net/http"
	"strconv"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

var costInQuery = weir.WithCost(func(r weir.Request) int {
	cost, _ := strconv.Atoi(r.URL.RawQuery)
	return cost
})

func TestPolicies(t *testing.T) {
	rule(t, "a plan sets the rate, a zero one means the limiter's own, and an invalid one admits nobody", func(a *app) {
		plans := map[string]weir.Rate{"pro": weir.Window(3, time.Minute), "broken": weir.Window(-1, time.Minute)}
		l := a.guard(a.perMinute(1, weir.ByUser(), weir.WithRateFor(func(r weir.Request) weir.Rate { return plans[r.User()] })), a.auth())
		a.expect("200 200 200 429", "/?user=pro").quota(3, 0)
		a.expect("200 429", "/?user=free").quota(1, 0)
		a.findings(l)
		a.expect("503", "/?user=broken").noQuota()
		a.findings(l, "rate-invalid")
		plans["free"] = plans["pro"]
		a.expect("200 200 429", "/?user=free") // an upgrade keeps the hit
	})
	rule(t, "a cost is at least 1, and one that does not fit drains nothing", func(a *app) {
		a.guard(a.perMinute(10, costInQuery))
		a.expect("200", "/?6").quota(10, 4)
		a.expect("429", "/?6").quota(10, 4).waits(60)
		a.expect("200", "/?0").quota(10, 3)
		a.expect("200", "/?-5").quota(10, 2)
	})
	rule(t, "skips add up, and a skipped request has no count and no headers", func(a *app) {
		a.guard(a.perMinute(1,
			weir.WithSkip(func(r weir.Request) bool { return r.Method == http.MethodOptions }),
			weir.WithSkip(func(r weir.Request) bool { return r.URL.RawQuery == "health" })))
		a.expect("200 200", "/?health").noQuota()
		a.expect("200 429", "/")
		a.expect("200 200", "/", method(http.MethodOptions)).noQuota()
	})
	rule(t, "exempt networks add up, and are reached by neither forgery nor fallback", func(a *app) {
		a.guard(a.perMinute(1, weir.WithTrustedProxies(1), weir.WithExempt("10.0.0.0/8"), weir.WithExempt("198.51.100.7")))
		proxy := from("10.0.0.1:80")
		a.expect("200 200", "/", proxy, xff("10.1.2.3")).noQuota()
		a.expect("200 200", "/", proxy, xff("198.51.100.7")).noQuota()
		a.expect("200 429", "/", proxy, xff("10.1.2.3, 203.0.113.1"))
		a.expect("200 429", "/", proxy)
		a.expect("429", "/", proxy, xff("junk"))
	})
	rule(t, "a shadow limiter reports, but refuses nothing and writes no headers", func(a *app) {
		var seen []string
		a.guard(a.perMinute(1, weir.WithShadow(), weir.WithName("trial"), weir.WithObserver(func(e weir.Event) {
			seen = append(seen, e.Limiter+" "+string(e.Outcome)+" "+e.Client()+" "+strconv.FormatBool(e.Shadow))
		})))
		a.expect("200 200", "/").noQuota().has("Retry-After").says("ok")
		a.equal("events", seen, []string{"trial allowed ip:192.0.2.1 true", "trial refused ip:192.0.2.1 true"})
	})
	rule(t, "a shadow limiter leaves a real one's headers alone", func(a *app) {
		a.handle("/", a.ok, a.limit(a.perMinute(1, weir.WithShadow()), a.perMinute(3)))
		a.expect("200 200", "/").quota(3, 1)
		a.expect("200 429", "/").quota(3, 0)
	})
}

func TestStores(t *testing.T) {
	shared := func(a *app, store weir.Store, opts ...weir.Option) *weir.Limiter {
		return a.perMinute(2, append(opts, weir.WithName("api"), weir.WithStore(store), weir.WithStoreTimeout(patience))...)
	}
	failing := func() *weirtest.Store {
		store := new(weirtest.Store)
		store.Fail(errors.New("s3cret host is down"))
		return store
	}
	rule(t, "FailOpen admits", func(a *app) {
		a.guard(shared(a, failing(), weir.WithFailure(weir.FailOpen)))
		a.expect("200 200 200", "/").noQuota()
	})
	rule(t, "FailClosed answers 503 with one body that hides the cause", func(a *app) {
		if r, ok := a.router.(errorRouter); ok {
			r.onError(func(err error) (int, string) {
				a.equal("is ErrUnavailable", errors.Is(err, weir.ErrUnavailable), true)
				a.equal("is ErrRateLimited", errors.Is(err, weir.ErrRateLimited), false)
				return alwaysWrites(err)
			})
		}
		a.guard(shared(a, failing(), weir.WithFailure(weir.FailClosed)))
		a.expect("503", "/").waits(1).says(`{"error":"unavailable","message":"Service Unavailable","retry_after":1}`)
		a.equal("handler calls", a.served.Load(), int32(0))
	})
}
