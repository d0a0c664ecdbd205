package weirhttp_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

// The rules that all adapters share are tested in internal/suite.

func TestAllowedRequestAllocatesAtMostOnce(t *testing.T) {
	for name, opts := range map[string][]weir.Option{
		"by address":     nil,
		"behind a proxy": {weir.WithTrustedProxies(1)},
		"by user":        {weir.ByUser()},
		"by header":      {weir.ByHeader("X-API-Key")},
		"per route":      {weir.WithPerRoute()},
	} {
		t.Run(name, func(t *testing.T) {
			const runs = 1000
			served := 0
			h := weirhttp.Throttle(1_000_000, time.Hour, opts...)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served++ }))
			w, r := httptest.NewRecorder(), weirhttp.SetUser(httptest.NewRequest(http.MethodGet, "/", nil), "ann")
			r.Pattern = "GET /"
			r.Header.Set("X-Forwarded-For", "203.0.113.1")
			r.Header.Set("X-API-Key", "key")
			allocs := testing.AllocsPerRun(runs, func() {
				clear(w.Header())
				h.ServeHTTP(w, r)
			})
			if allocs > 1 || served < runs {
				t.Errorf("%v allocations a request with %d served, want at most 1 with %d", allocs, served, runs)
			}
		})
	}
}
