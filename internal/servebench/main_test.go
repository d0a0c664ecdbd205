package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func need(t *testing.T, programs ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("starts other programs")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			stop := t.Skipf
			if os.Getenv("CI") == "true" {
				stop = t.Fatalf
			}
			stop("%[1]s is not on PATH; install it with: apt-get install %[1]s", program)
		}
	}
}

func TestEveryProxyAnswers(t *testing.T) {
	need(t, "nginx", "wrk")
	var out strings.Builder
	if err := run(t.Context(), settings{seconds: 1, rounds: 1, post: true}, &out); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "% |\n") != 5 || !strings.Contains(got, "weir serve") {
		t.Errorf("want a row for each of five proxies, got:\n%s", got)
	}
}

func TestARefusalEndsTheRun(t *testing.T) {
	need(t, "wrk")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }))
	defer server.Close()
	if rate, err := wrk(t.Context(), []string{"-t1", "-c1", "-d1s", server.URL}); err == nil {
		t.Errorf("got a rate of %v, want an error", rate)
	}
}
