package weirredis_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

func TestMain(m *testing.M) {
	logging.Disable() // go-redis reports each failed dial
	m.Run()
}

// A server is a redis-server that a test started on loopback.
type server struct {
	t     testing.TB
	port  string
	addr  string
	args  []string
	cmd   *exec.Cmd
	admin *redis.Client
}

func freePort(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// newServer prepares a server that is not yet running.
func newServer(t testing.TB, config string, args ...string) *server {
	t.Helper()
	if testing.Short() {
		t.Skip("-short starts no redis-server")
	}
	if _, err := exec.LookPath("redis-server"); err != nil {
		const help = "redis-server is not on PATH; install it with `apt-get install redis-server` or `brew install redis`"
		if os.Getenv("CI") == "true" {
			t.Fatal(help)
		}
		t.Skip(help)
	}
	dir, port := t.TempDir(), freePort(t)
	file := filepath.Join(dir, "redis.conf")
	config = fmt.Sprintf("bind 127.0.0.1\nport %s\ndir %q\n%s\n", port, dir, config)
	must(t, os.WriteFile(file, []byte(config), 0o600))
	s := &server{t: t, port: port, addr: "127.0.0.1:" + port, args: append([]string{file}, args...)}
	s.admin = s.client(redis.Options{})
	t.Cleanup(s.kill)
	return s
}

func startServer(t testing.TB, config ...string) *server {
	t.Helper()
	s := newServer(t, "save \"\"\nrepl-diskless-sync-delay 0\n"+strings.Join(config, "\n"))
	s.start()
	return s
}

func (s *server) start() {
	s.t.Helper()
	cmd := exec.Command("redis-server", s.args...)
	must(s.t, cmd.Start())
	s.cmd = cmd
	eventually(s.t, "redis-server listens", func() bool {
		conn, err := net.Dial("tcp", s.addr)
		return err == nil && conn.Close() == nil && s.admin.Ping(s.t.Context()).Err() == nil
	})
	if s.info("process_id") != strconv.Itoa(cmd.Process.Pid) {
		s.t.Fatalf("another server has taken port %s", s.port)
	}
}

func (s *server) kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

func (s *server) client(opt redis.Options) *redis.Client {
	if opt.Addr == "" {
		opt.Addr = s.addr
	}
	return closing(s.t, redis.NewClient(&opt))
}

func (s *server) do(args ...any) any {
	s.t.Helper()
	reply, err := s.admin.Do(s.t.Context(), args...).Result()
	must(s.t, err)
	return reply
}

func (s *server) keys() []string {
	s.t.Helper()
	keys, err := s.admin.Keys(s.t.Context(), "*").Result()
	must(s.t, err)
	return keys
}

// info returns one field of INFO, or "".
func (s *server) info(field string) string {
	_, rest, _ := strings.Cut(s.admin.Info(context.Background(), "all").Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// calls returns how often a command has run, within scripts too.
func (s *server) calls(command string) (n int) {
	_, _ = fmt.Sscanf(s.info("cmdstat_"+command), "calls=%d", &n)
	return n
}

func startClusterNode(t testing.TB) (s *server, busPort string) {
	busPort = freePort(t)
	return startServer(t, "cluster-enabled yes", "cluster-port "+busPort), busPort
}

// startCluster returns three masters that share the slots evenly.
func startCluster(t testing.TB) (masters []*server) {
	for i := range 3 {
		s, busPort := startClusterNode(t)
		s.do("cluster", "set-config-epoch", i+1)
		s.do("cluster", "addslotsrange", i*16384/3, (i+1)*16384/3-1)
		for _, other := range masters {
			other.do("cluster", "meet", "127.0.0.1", s.port, busPort)
		}
		masters = append(masters, s)
	}
	for _, s := range masters {
		s.awaitCluster()
	}
	return masters
}

func (s *server) awaitCluster() {
	eventually(s.t, "the cluster forms", func() bool {
		return strings.Contains(s.admin.ClusterInfo(s.t.Context()).Val(), "cluster_state:ok")
	})
}

func clusterClient(t testing.TB, masters []*server) *redis.ClusterClient {
	var opt redis.ClusterOptions
	for _, s := range masters {
		opt.Addrs = append(opt.Addrs, s.addr)
	}
	return closing(t, redis.NewClusterClient(&opt))
}

func closing[C redis.UniversalClient](t testing.TB, client C) C {
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// limiter is named "api", and by default neither times out nor hides a failure.
func limiter(store weir.Store, rate weir.Rate, opts ...weir.Option) *weir.Limiter {
	return weir.MustNew(rate, append([]weir.Option{
		weir.WithName("api"), weir.WithStore(store), weir.WithLogger(slog.New(slog.DiscardHandler)),
		weir.WithStoreTimeout(time.Minute), weir.WithFailure(weir.FailClosed),
	}, opts...)...)
}

// wantLeft takes 1, and requires that Redis allowed it and left so much.
func wantLeft(t testing.TB, a weir.Actor, left int) {
	t.Helper()
	d, err := a.Take(t.Context(), 1)
	if err != nil || !d.Allowed || d.Degraded || d.Remaining != left {
		t.Fatalf("Take: %+v, %v; want allowed by Redis with %d left", d, err, left)
	}
}

// awaitRecovery returns what Redis says is left, once it answers.
func awaitRecovery(t testing.TB, a weir.Actor) (left int) {
	t.Helper()
	eventually(t, "Redis decides again", func() bool {
		d, err := a.Peek(t.Context())
		left = d.Remaining
		return err == nil && !d.Degraded
	})
	return left
}

// keyOf is that of client i.
func keyOf(i int) weir.StoreKey {
	return weir.StoreKey{Limiter: "api", Client: [16]byte{byte(i), byte(i >> 8), byte(i >> 16)}}
}

// rolling is a window, or with a burst a bucket.
func rolling(limit int, per time.Duration, burst int) driver.Rule {
	return driver.Rule{Terms: driver.Terms{Kind: driver.Window + driver.Kind(min(burst, 1)), Limit: int64(limit), Per: int64(per), Burst: int64(burst)}}
}

// hourly takes 1 of 1,000 an hour.
var hourly = driver.Op{Cost: 1, Plan: driver.NewPlan(rolling(1000, time.Hour, 0))}
