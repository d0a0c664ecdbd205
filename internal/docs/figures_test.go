package docs_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

// These check the worked examples in the text of docs/rates.md and docs/responses.md.

func Example_movedBillingDate() {
	ctx, clock := context.Background(), weirtest.NewClock()
	from := func(day int) weir.Rate {
		return weir.Calendar(10, weir.Monthly, time.Date(2030, time.January, day, 0, 0, 0, 0, time.UTC))
	}
	customer := weir.MustNew(from(1), weir.WithClock(clock.Now), weir.WithoutFindings("calendar-in-memory")).Key("ann")

	clock.Advance(time.Date(2030, time.March, 10, 0, 0, 0, 0, time.UTC).Sub(clock.Now()))
	_, _ = customer.Take(ctx, 10)
	d, _ := customer.At(from(20)).Peek(ctx)
	fmt.Println(clock.Now().Add(d.RetryAfter).Format("2 January"))
	// Output: 20 March
}

func Example_bucketDebt() {
	ctx := context.Background()
	customer := weir.MustNew(weir.Bucket(10_000, time.Minute, 0), weir.WithClock(weirtest.NewClock().Now)).Key("ann")

	d, _ := customer.Take(ctx, 100)
	_ = customer.Settle(ctx, d, 40_000)
	d, _ = customer.Take(ctx, 100)
	fmt.Println(d.RetryAfter.Seconds())
	// Output: 180.6
}

func Example_refusal() {
	clock := weirtest.NewClock()
	handler := weirhttp.Throttle(100, time.Minute, weir.WithClock(clock.Now), weir.WithTrustedProxies(0))(recipeHandler)
	recipeStatuses(handler, 100, "GET", "/", "")
	clock.Advance(45 * time.Second)

	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(w.Code, w.Header().Get("Retry-After"), w.Header().Get("X-RateLimit-Reset"), w.Body)
	// Output: 429 15 1893456060 {"error":"rate_limited","message":"Too Many Requests","retry_after":15}
}
