package install_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core/weirtest"
)

func TestEachRoutersExampleRefusesTheSixthRequest(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and starts programs")
	}
	for _, name := range []string{"gin", "echo", "echov5", "chi", "nethttp", "fiber"} {
		t.Run(name, func(t *testing.T) {
			const ann, bob = "127.0.0.1", "127.0.0.2"
			hello := startExample(t, name)
			for i := range 5 {
				res := fetch(t, ann, hello)
				if body, _ := io.ReadAll(res.Body); res.StatusCode != http.StatusOK || string(body) != "Hello!\n" {
					t.Fatalf("request %d: got %d %q, want 200 and a greeting", i+1, res.StatusCode, body)
				}
			}
			weirtest.AssertRefused(t, fetch(t, ann, hello), 0)
			if res := fetch(t, ann, strings.TrimSuffix(hello, "hello")+"health"); res.StatusCode != http.StatusOK {
				t.Errorf("health check: got %d, want 200", res.StatusCode)
			}
			if runtime.GOOS != "linux" {
				return // only Linux routes all of 127.0.0.0/8 by default
			}
			if res := fetch(t, bob, hello); res.StatusCode != http.StatusOK {
				t.Errorf("another client: got %d, want 200", res.StatusCode)
			}
		})
	}
}

// startExample returns the URL in the curl command that the example prints.
func startExample(t *testing.T, name string) (url string) {
	t.Helper()
	bin := t.TempDir()
	shell{dir: checkout}.run(t, "go", "build", "-ldflags=-s", "-o", bin, "./examples/"+name)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(bin, name), "-addr", "127.0.0.1:0")
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if _, url, found := strings.Cut(lines.Text(), "curl -i "); found {
			return url
		}
	}
	t.Fatal("it printed no curl command")
	return ""
}

func fetch(t *testing.T, from, url string) *http.Response {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	client := http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	res, err := client.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { res.Body.Close() })
	return res
}
