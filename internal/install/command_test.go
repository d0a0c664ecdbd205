package install_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// tryServe has weir apply a quota in a time zone, on SQLite, with no environment.
func tryServe(t *testing.T, weir string) {
	t.Helper()
	app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer app.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, weir, "serve", "-upstream", app.URL, "-addr", ":0", "-store", "sqlite:weir.db", "limits.yaml")
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	write(t, filepath.Join(cmd.Dir, "limits.yaml"), "limiters: {all: {rate: 1/calendar year in Asia/Tokyo, store_timeout: 30s}}\n")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { cancel(); _ = cmd.Wait() }()

	var said string
	for lines := bufio.NewScanner(log); !strings.Contains(said, "serving") && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	addr := regexp.MustCompile(`addr=(\S+)`).FindStringSubmatch(said)
	if addr == nil {
		t.Fatalf("weir serve did not start:\n%s", said)
	}
	var statuses []int
	for range 2 {
		res, err := http.Get("http://" + addr[1])
		if err != nil {
			t.Fatal(err)
		}
		res.Body.Close()
		statuses = append(statuses, res.StatusCode)
	}
	if got := fmt.Sprint(statuses); got != "[200 429]" {
		t.Errorf("weir serve answered %s, want [200 429]", got)
	}
}
