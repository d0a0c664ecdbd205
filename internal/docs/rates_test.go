package docs_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

func generate(http.ResponseWriter, *http.Request) (tokens int) { return 40_000 }

func Example_meter() {
	mux := http.NewServeMux()
	tokens := weir.MustNew(weir.Bucket(10_000, time.Minute, 0).And(weir.InFlight(4)), weir.WithMeter("tokens"))
	mux.Handle("/chat", weirhttp.Limit(tokens.Costing(100))(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		weir.Meter(r.Context(), "tokens", generate(w, r))
	})))

	client := weirtest.NewClient()
	fmt.Println(client.Get(mux, "/chat").StatusCode, client.Get(mux, "/chat").StatusCode)
	// Output: 200 429
}

func runExport(ctx context.Context, exports *weir.Limiter, customer string, export func() (rows int)) error {
	actor := exports.Key(customer)
	d, err := actor.Acquire(ctx, 100)
	if err != nil {
		return err
	}
	defer func() { _ = actor.Release(ctx, d) }()
	return actor.Settle(ctx, d, export())
}

func Example_lookupAndUsage() {
	ctx, store := context.Background(), new(weirtest.Store)
	type customer struct {
		quota int
		since time.Time
	}
	findCustomer := func(context.Context, string) (*customer, error) {
		return &customer{5000, time.Date(2027, time.January, 31, 9, 0, 0, 0, time.UTC)}, nil
	}

	planOf := func(ctx context.Context, id string) (weir.Rate, error) {
		c, err := findCustomer(ctx, id)
		if c == nil {
			return weir.Rate{}, err
		}
		return weir.Calendar(c.quota, weir.Monthly, c.since), nil
	}
	api := weir.MustNew(weir.Window(10, time.Minute), weir.WithRateLookup(planOf, time.Minute),
		weir.WithName("api"), weir.WithStore(store))

	fmt.Println(runExport(ctx, api, "ann", func() int { return 1200 }))
	usage, _ := api.Key("ann").Usage(ctx)
	fmt.Println(usage.Rates[0].Remaining)
	// Output:
	// <nil>
	// 3800
}

func Example_headerFunc() {
	limit := weirhttp.Throttle(60, time.Minute,
		weir.WithHeaderFunc(func(h http.Header, d weir.Decision) {
			h.Set("X-RateLimit-Remaining-Requests", strconv.Itoa(d.Remaining))
			h.Set("X-RateLimit-Reset-Requests", d.FullAfter().Round(time.Second).String())
		}))

	h := weirtest.NewClient().Get(limit(recipeHandler), "/").Header
	fmt.Println(h.Get("X-RateLimit-Remaining-Requests"), h.Get("X-RateLimit-Reset-Requests"))
	// Output: 59 1m0s
}

func TestQuotaReturnsNextMonth(t *testing.T) {
	clock := weirtest.NewClock()
	limiter := weir.MustNew(weir.Calendar(5_000_000, weir.Monthly, time.Time{}), weir.WithClock(clock.Now),
		weir.WithoutFindings("calendar-in-memory"))
	handler := weirhttp.Limit(limiter)(http.NotFoundHandler())
	client := weirtest.NewClient()

	weirtest.Exhaust(t, limiter.IP(client.Addr()))
	weirtest.AssertRefused(t, client.Get(handler, "/"), 31*24*time.Hour)
}
