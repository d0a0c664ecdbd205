package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// start runs the gateway, and returns the URL that it says to try.
func start(t *testing.T, config, upstream string) string {
	t.Helper()
	r, w := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(t.Context(), config, upstream, "127.0.0.1:0", w)
		w.Close()
	}()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if url := regexp.MustCompile(`curl -i '(http://[^/]+)`).FindStringSubmatch(lines.Text()); url != nil {
			return url[1]
		}
	}
	t.Fatal("no curl line was printed")
	return ""
}

func get(t *testing.T, url string) string {
	t.Helper()
	res, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(res.StatusCode, " ", string(body))
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "node.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProxiesThenRefuses(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL, " for ", r.Header.Get("X-Forwarded-For"))
	}))
	defer upstream.Close()
	url := start(t, save(t, "type: rate-limit\nconfig: {requests_per_second: 0.001}"), upstream.URL+"/v1")
	for _, want := range []string{"200 /v1/a?b=c for 127.0.0.1", `429 {"error":"rate_limited","message":"Too many requests"}`} {
		if got := get(t, url+"/a?b=c"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBuiltInUpstream(t *testing.T) {
	for _, config := range []string{"", "node.yaml"} {
		if got := get(t, start(t, config, "")); got != "200 Hello from the upstream.\n" {
			t.Errorf("with -config %q, got %q", config, got)
		}
	}
}

func TestWrongFlags(t *testing.T) {
	for _, c := range []struct{ config, upstream, want string }{
		{"", "localhost:3000", "want a URL"},
		{"missing.yaml", "", "missing.yaml"},
		{save(t, "limiters: {a: {rate: 1/s}}"), "", "want a node"},
	} {
		if err := run(t.Context(), c.config, c.upstream, "127.0.0.1:0", io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error is %v, want one with %q", err, c.want)
		}
	}
}
