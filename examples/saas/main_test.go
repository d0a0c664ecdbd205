package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// start runs the server, and returns its URL and the password as it prints them.
func start(t *testing.T, redisAddr string) (base, password string) {
	t.Helper()
	listener := listen(t)
	printed, out := io.Pipe()
	go func() { out.CloseWithError(serve(listener, redisAddr, out)) }()
	buf := make([]byte, 4096)
	n, err := printed.Read(buf)
	m := regexp.MustCompile(`admin page is (\S+)/admin/ \(user admin, password (.*)\)`).FindStringSubmatch(string(buf[:n]))
	if m == nil {
		t.Fatalf("printed %q: %v", buf[:n], err)
	}
	return m[1], m[2]
}

func post(t *testing.T, target, password string, form url.Values) *http.Response {
	t.Helper()
	u, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	u.User = url.UserPassword("admin", password)
	res, err := http.PostForm(u.String(), form)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { res.Body.Close() })
	return res
}

func lookUpAnn(t *testing.T, base, password string) *http.Response {
	return post(t, base+"/admin/", password, url.Values{"action": {"lookup"}, "limiter": {"login"}, "id": {"ann"}})
}

func TestTheAdminPasswordIsNewAtEachStartUnlessGiven(t *testing.T) {
	t.Setenv("ADMIN_PASSWORD", "")
	base, password := start(t, "")
	_, another := start(t, "")
	want(t, 1, 200, func() *http.Response { return lookUpAnn(t, base, password) })
	want(t, 1, 401, func() *http.Response { return lookUpAnn(t, base, another) })

	t.Setenv("ADMIN_PASSWORD", "given")
	base, shown := start(t, "")
	wantText(t, shown, "from ADMIN_PASSWORD")
	want(t, 1, 200, func() *http.Response { return lookUpAnn(t, base, "given") })
}

func TestARedisAddressWithoutAPortIsAnError(t *testing.T) {
	wantText(t, fmt.Sprint(serve(listen(t), "127.0.0.1", io.Discard)), "-redis wants host:port")
}

func startRedis(t *testing.T) (addr string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short starts no Redis")
	}
	if _, err := exec.LookPath("redis-server"); err != nil {
		stop := t.Skip
		if os.Getenv("CI") == "true" {
			stop = t.Fatal
		}
		stop("redis-server is not on PATH; on Debian: apt-get install redis-server")
	}
	free := listen(t)
	addr = free.Addr().String()
	free.Close()
	_, port, _ := net.SplitHostPort(addr)
	server := exec.CommandContext(t.Context(), "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // killed when the test ends
	eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

func TestReplicasOnRedisShareABudget(t *testing.T) {
	t.Setenv("ADMIN_PASSWORD", "")
	addr := startRedis(t)
	one, _ := start(t, addr)
	other, password := start(t, addr)
	// A busy machine may miss the store's timeout, and that guess is counted only locally.
	eventually(t, func() bool {
		post(t, one+"/login", "", url.Values{"name": {"ann"}, "password": {"guess"}})
		return regexp.MustCompile(`"shared":true.*"remaining":[0-4],`).MatchString(text(lookUpAnn(t, other, password)))
	})
}
