package docs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

func Example_outbound() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer api.Close()

	limiter := weir.MustNew(weir.Bucket(18, time.Second, 1))
	client := &http.Client{Transport: weirhttp.Transport(nil, limiter), Timeout: time.Minute}

	for range 2 {
		req, err := http.NewRequestWithContext(context.Background(), http.MethodGet, api.URL, nil)
		if err != nil {
			panic(err)
		}
		resp, err := client.Do(req)
		if refused, ok := errors.AsType[*weir.RefusedError](err); ok {
			fmt.Println("not sent; try again in", refused.Decision.RetryAfter.Round(time.Minute))
		}
		if err == nil {
			fmt.Println(resp.Status)
			_ = resp.Body.Close()
		}
	}
	// Output:
	// 429 Too Many Requests
	// not sent; try again in 10m0s
}

func Example_outboundTokens() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"tokens": 120}`)
	}))
	defer api.Close()
	store := new(weirtest.Store)

	limits := weir.NewRegistry(weir.WithStore(store), weir.ByBearer())
	requests := limits.For("model-requests").Rate(weir.Bucket(450, time.Minute, 5).And(weir.InFlight(8))).MustRegister()
	tokens := limits.For("model-tokens").Rate(weir.Bucket(27_000, time.Minute, 3000)).
		With(weir.WithMeter("tokens")).MustRegister()
	client := &http.Client{Transport: weirhttp.Transport(nil, requests, tokens.Costing(1000))}

	ask := func(req *http.Request) error {
		var answer struct{ Tokens int }

		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
			return err
		}
		weir.Meter(resp.Request.Context(), "tokens", answer.Tokens)

		return nil
	}
	req, err := http.NewRequestWithContext(context.Background(), http.MethodPost, api.URL, strings.NewReader("{}"))
	if err == nil {
		err = ask(req)
	}
	if err != nil {
		log.Print(err)
	}
	fmt.Println(tokens.Status().Metered, requests.Status().InFlight)
	// Output: 120 0
}
