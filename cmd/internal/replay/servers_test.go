package replay_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	nginxConfig = `daemon off; master_process off; pid nginx.pid; events {}
http {
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
		'"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
	server { listen ADDRESS; access_log access.log main; return 404; }
}`
	caddyConfig = `{"admin": {"disabled": true, "config": {"persist": false}},
"logging": {"logs": {"default": {"writer": {"output": "file", "filename": "access.log"}}}},
"apps": {"http": {"servers": {"test": {"listen": ["ADDRESS"], "automatic_https": {"disable": true}, "logs": {},
	"routes": [{"handle": [{"handler": "static_response", "status_code": 404}]}]}}}}}`
	traefikConfig = `global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints: {test: {address: "ADDRESS", forwardedHeaders: {trustedIPs: [127.0.0.1]}}}
accessLog: {filePath: access.log, format: `
)

func TestLogsThatRealServersWrite(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts other programs")
	}
	for name, c := range map[string]struct{ command, config string }{
		"nginx":          {"nginx -p . -e stderr -c config", nginxConfig},
		"Caddy":          {"caddy run --config config", caddyConfig},
		"Traefik JSON":   {"traefik --configFile config.yaml", traefikConfig + "json}"},
		"Traefik common": {"traefik --configFile config.yaml", traefikConfig + "common}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, log := startServer(t, strings.Fields(c.command), c.config)
			for i, client := range []string{ann, ann, ann, ann, ann, "2001:db8::1", "2001:db8::2", "2001:db8::3", bob} {
				request, err := http.NewRequest(http.MethodPost, "http://"+address+`/login?q="x"`, nil)
				check(t, err)
				request.Close = true
				request.Header.Set("X-Forwarded-For", fmt.Sprintf("203.0.113.%d, %s", i, client))
				request.Header.Set("User-Agent", `quote" "203.0.113.99\`)
				request.SetBasicAuth(`x [01/Jan/2000:00:00:00 +0000] "`, "")
				response, err := http.DefaultClient.Do(request)
				check(t, err)
				response.Body.Close()
			}
			await(t, func() bool {
				content, _ := os.ReadFile(log)
				return bytes.Count(content, []byte("/login")) == 9
			})
			r := run(t, "-limits", save(t, `{limiters: {a: {rate: 2/h, count_only: 404, trusted_proxies: 1}}, routes: {POST /login: [a]}}`), log)
			equal(t, "requests, clients and unreadable lines", [3]int{r.Limiters[0].Requests, r.Limiters[0].Clients, r.Skipped - r.Messages}, [3]int{9, 3, 0})
			equal(t, "refusals", r.refusals(), "a ip:192.0.2.1=3, a ip:2001:db8::/64=1")
		})
	}
}

// startServer runs a command whose last word names its configuration, in a folder of its own.
func startServer(t *testing.T, command []string, config string) (address, log string) {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not on PATH", command[0])
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	check(t, listener.Close())
	check(t, os.WriteFile(filepath.Join(dir, command[len(command)-1]), []byte(strings.ReplaceAll(config, "ADDRESS", address)), 0o600))

	log = filepath.Join(dir, "access.log")
	stdout, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600) // HAProxy writes no files
	check(t, err)
	defer stdout.Close()

	server := exec.CommandContext(t.Context(), command[0], command[1:]...)
	server.Dir, server.Env, server.Stdout, server.Stderr = dir, []string{"HOME=" + dir}, stdout, t.Output()
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it has been killed
	// Traefik answers for a moment before it logs, so wait for a line.
	await(t, func() bool {
		if response, err := http.Get("http://" + address + "/ready"); err == nil {
			response.Body.Close()
		}
		content, _ := os.ReadFile(log)
		return bytes.Contains(content, []byte("/ready"))
	})
	return address, log
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server's log is still incomplete after a minute")
		}
	}
}
