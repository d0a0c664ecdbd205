//go:build linux

// Only Linux routes all of 127.0.0.0/8 by default, which gives each client an address.

package suite

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/internal/testenv"
	weirhttp "github.com/weir/weir/nethttp"
)

var proxies = []proxy{
	{"nginx", "listen 80;", "listen %s;", testenv.NginxMain, func(dir, file string) []string { return []string{"-p", dir, "-c", file} }},
	{"haproxy", "bind :80", "bind %s", "%s", func(_, file string) []string { return []string{"-db", "-f", file} }},
}

type proxy struct {
	program          string // also the language of its block on the page
	listen, listenAt string // the page's line, and the format of the test's
	main             string // the format of the file around the block
	args             func(dir, file string) []string
}

func TestBehindRealProxies(t *testing.T) {
	for _, p := range proxies {
		t.Run(p.program, func(t *testing.T) {
			const limit = 3
			limiter := weir.MustNew(weir.Window(limit, time.Hour), weir.WithTrustedProxies(1))
			app := httptest.NewServer(weirhttp.Limit(limiter)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, limiter.ClientIP(weirhttp.Request(r)))
			})))
			t.Cleanup(app.Close)
			url := "http://" + p.start(t, app.Listener.Addr().String())

			forgeries := []http.Header{
				{"X-Forwarded-For": {"127.0.0.3"}},
				{"X-Forwarded-For": {"203.0.113.1", "203.0.113.2, 127.0.0.3"}},
				{"X-Forwarded-For": {"203.0.113.3,"}},
				{"X-Forwarded-For": {""}},
				{"X-Forwarded-For": {strings.Repeat("203.0.113.4, ", 200) + "203.0.113.5"}},
				{"X-Forwarded-For": {strings.Repeat("x", 2000)}},
				{"X-Forwarded-For": {"203.0.113.6"}, "Connection": {"X-Forwarded-For"}},
				{"X_forwarded_for": {"203.0.113.7"}},
				{"X-Real-Ip": {"203.0.113.8"}, "Forwarded": {"for=203.0.113.8"}},
				{},
			}
			// The first client names the second in its forgeries, who must lose nothing.
			for _, client := range []string{"127.0.0.2", "127.0.0.3"} {
				for i, forged := range forgeries {
					status, body := get(t, client, url, forged)
					if i < limit && (status != http.StatusOK || body != client) || i >= limit && status != http.StatusTooManyRequests {
						t.Errorf("request %d from %s, at a limit of %d: got %d %q", i+1, client, limit, status, body)
					}
				}
			}
			if findings := limiter.Doctor(); len(findings) > 0 {
				t.Errorf("findings: %+v", findings)
			}
		})
	}
}

// start runs the proxy in front of backend, and returns its address.
func (p proxy) start(t *testing.T, backend string) (addr string) {
	t.Helper()
	path := testenv.Program(t, p.program)
	addr = freeAddr(t)
	block := pageBlock(t, p.program)
	block = replaceOne(t, block, "127.0.0.1:8080", backend)
	block = replaceOne(t, block, p.listen, fmt.Sprintf(p.listenAt, addr))

	dir, err := os.MkdirTemp("", "weir") // TempDir's parent is closed to other users
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	file := filepath.Join(dir, "proxy.conf")
	must(t, os.WriteFile(file, fmt.Appendf(nil, p.main, block), 0o600))

	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, p.args(dir, file)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	if os.Geteuid() == 0 { // so that the test proves the same for root as for anyone
		const nobody = 65534
		must(t, os.Chown(dir, nobody, nobody))
		must(t, os.Chown(file, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	must(t, cmd.Start())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("%s said:\n%s", p.program, &output)
		}
	})

	for deadline := time.After(patience); ; {
		if conn, err := net.Dial("tcp", addr); err == nil {
			must(t, conn.Close())
			return addr
		}
		select {
		case <-exited:
			t.Fatalf("%s exited", p.program)
		case <-deadline:
			t.Fatalf("%s is not listening after %v", p.program, patience)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// pageBlock returns the page's one code block in a language.
func pageBlock(t *testing.T, language string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/proxies.md")
	must(t, err)
	parts := strings.Split(string(page), "```"+language)
	if len(parts) != 2 {
		t.Fatalf("docs/proxies.md has %d %s blocks, want 1", len(parts)-1, language)
	}
	block, _, _ := strings.Cut(parts[1], "```")
	return block
}

func replaceOne(t *testing.T, block, old, with string) string {
	t.Helper()
	if strings.Count(block, old) != 1 {
		t.Fatalf("want %q once in:\n%s", old, block)
	}
	return strings.Replace(block, old, with, 1)
}

func freeAddr(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// get sends a request on a new connection from the address client.
func get(t *testing.T, client, url string, header http.Header) (status int, body string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	must(t, err)
	req.Header = header
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(client)}}
	transport := http.Transport{DialContext: dialer.DialContext}
	defer transport.CloseIdleConnections()
	res, err := transport.RoundTrip(req)
	must(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	must(t, err)
	return res.StatusCode, string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
