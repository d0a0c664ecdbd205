package outbound_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func retrying(limiter *weir.Limiter) *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.HTTPClient.Transport = weirhttp.Transport(client.HTTPClient.Transport, limiter)
	client.CheckRetry = func(ctx context.Context, resp *http.Response, err error) (bool, error) {
		if errors.Is(err, weir.ErrRateLimited) || errors.Is(err, weir.ErrCostTooHigh) {
			return false, err // trying again would not help
		}
		return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
	}
	return client
}

func post(ctx context.Context, t *testing.T, client *retryablehttp.Client, url string) error {
	client.Logger, client.RetryWaitMin, client.RetryWaitMax = nil, time.Millisecond, time.Millisecond
	r, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, url, []byte("order"))
	must(t, err)
	response, err := client.Do(r)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestEachRetryWaitsAndPays(t *testing.T) {
	var mu sync.Mutex
	var times []time.Time
	var bodies []string
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if times, bodies = append(times, time.Now()), append(bodies, string(body)); len(times) < 3 {
			// The library does not read these, and would try again in a millisecond.
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset-After", "0.05")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		}
	}))
	limiter := weir.MustNew(weir.Window(10, time.Hour).And(weir.InFlight(1)))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, post(ctx, t, retrying(limiter), server.URL))

	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(bodies, []string{"order", "order", "order"}) || min(times[1].Sub(times[0]), times[2].Sub(times[1])) < 50*time.Millisecond {
		t.Errorf("the server got %q at %v", bodies, times)
	}
	usage, err := limiter.Key(server.Listener.Addr().String()).Usage(ctx)
	if must(t, err); usage.Rates[0].Used != 3 || usage.Rates[1].Used != 0 {
		t.Errorf("the usage is %+v", usage.Rates)
	}
}

func TestRefusalIsNotRetried(t *testing.T) {
	refusals := 0
	server := serve(t, http.NotFoundHandler())
	client := retrying(weir.MustNew(weir.Window(1, time.Hour), weir.WithObserver(func(e weir.Event) {
		if e.Outcome == weir.Refused {
			refusals++
		}
	})))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, post(ctx, t, client, server.URL))
	var refused *weir.RefusedError
	if err := post(ctx, t, client, server.URL); !errors.As(err, &refused) || refusals != 1 {
		t.Errorf("got %v after %d refusals", err, refusals)
	}
}
