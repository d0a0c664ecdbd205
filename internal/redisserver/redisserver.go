// Package redisserver starts a real Redis on loopback for a test.
package redisserver

import (
	"net"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/weir/weir/internal/testenv"
)

// Tests cut connections on purpose, and go-redis would log each one.
func init() { logging.Disable() }

// Start runs a server until t ends or kill is called. See [testenv.Program] for when it skips t.
func Start(t *testing.T) (addr string, kill func()) {
	t.Helper()
	program := testenv.Program(t, "redis-server")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr = free.Addr().String()
	_, port, _ := net.SplitHostPort(addr)
	_ = free.Close()

	cmd := exec.Command(program, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	client := Connect(t, addr)
	for deadline := time.Now().Add(time.Minute); client.Ping(t.Context()).Err() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("redis-server did not start")
		}
	}
	if client.InfoMap(t.Context(), "server").Item("Server", "process_id") != strconv.Itoa(cmd.Process.Pid) {
		t.Fatalf("another server has taken port %s", port)
	}
	return addr, kill
}

// Connect returns a client that is closed when t ends.
func Connect(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}
