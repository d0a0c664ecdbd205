package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestEveryProxyAnswers(t *testing.T) {
	testenv.Program(t, "nginx")
	testenv.Program(t, "wrk")
	var out strings.Builder
	if err := run(t.Context(), settings{seconds: 1, rounds: 1, post: true}, &out); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "% |\n") != 5 || !strings.Contains(got, "weir serve") {
		t.Errorf("want a row for each of five proxies, got:\n%s", got)
	}
}

func TestARefusalEndsTheRun(t *testing.T) {
	testenv.Program(t, "wrk")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }))
	defer server.Close()
	if rate, err := wrk(t.Context(), []string{"-t1", "-c1", "-d1s", server.URL}); err == nil {
		t.Errorf("got a rate of %v, want an error", rate)
	}
}
