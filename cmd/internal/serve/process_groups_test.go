//go:build linux

package serve

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
)

func startConfiguredRedis(t *testing.T, config string, args ...string) (*process, string) {
	server, port := program(t, "redis-server", "redis-server"), freePort(t)
	dir, command := unprivileged(t)
	file := writeFile(t, filepath.Join(dir, "redis.conf"), "bind 127.0.0.1\nport "+port+"\n"+config)
	must(t, syscall.Chmod(file, 0o666)) // a Sentinel writes to it
	return launch(t, command(server, append([]string{file}, args...)...), syscall.SIGKILL), awaitPort(t, port)
}

func wantNoStart(t *testing.T, app string, causes map[string]string) {
	t.Helper()
	for store, cause := range causes {
		p := runWeir(t, "serve", "-addr", ":0", "-upstream", app, "-store", store, save(t, roomy))
		p.awaitExit(2)
		p.await("-store: .*" + cause)
	}
}

func TestSentinel(t *testing.T) {
	startsPrograms(t)
	app, primary := startPlainApp(t), startRedis(t)
	_, sentinel := startConfiguredRedis(t, fmt.Sprintf("requirepass %[1]s2\nsentinel monitor shop %s 1\nsentinel auth-pass shop %[1]s",
		password, strings.Replace(primary, ":", " ", 1)), "--sentinel")
	gone := startLink(t, sentinel, nil)
	gone.state.Store(cut)
	const start, end = "redis+sentinel://:" + password + "@", "?sentinel_password=" + password + "2"
	testSharing(t, app, start+gone.addr+","+sentinel+"/shop/1"+end)
	wantNoStart(t, app, map[string]string{
		start + sentinel + end:                                             "name the primary",
		start + sentinel + "/shops" + end:                                  `no primary named "shops"`,
		start + sentinel + "/shop":                                         "sentinel_password",
		"redis+sentinel://:wrong@" + sentinel + "/shop" + end:              "WRONGPASS",
		start + primary + "/shop" + strings.TrimSuffix(end, "2"):           "is no Sentinel",
		"redis+sentinel://:" + password + "/,@" + sentinel + "/shop" + end: "percent-encode",
	})
	p, _ := serving(t, "-upstream", app, "-store", start+gone.addr+"/shop"+end, save(t, roomy))
	p.await("does not answer")
}

func TestCluster(t *testing.T) {
	startsPrograms(t)
	app, ctx := startPlainApp(t), t.Context()
	var addrs, buses []string
	var nodes []*redis.Client
	for i := range 2 {
		bus := freePort(t)
		_, addr := startConfiguredRedis(t, "save \"\"\ncluster-enabled yes\ncluster-port "+bus+"\nrequirepass "+password)
		node := redis.NewClient(&redis.Options{Addr: addr, Password: password})
		defer node.Close()
		must(t, node.ClusterAddSlotsRange(ctx, i*8192, i*8192+8191).Err())
		addrs, buses, nodes = append(addrs, addr), append(buses, bus), append(nodes, node)
	}
	host, port, _ := net.SplitHostPort(addrs[1])
	must(t, nodes[0].Do(ctx, "cluster", "meet", host, port, buses[1]).Err())
	for _, node := range nodes {
		eventually(t, "the cluster", func() bool { return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	const start = "redis+cluster://:" + password + "@"
	testSharing(t, app, start+strings.Join(addrs, ","))
	wantNoStart(t, app, map[string]string{
		start + addrs[0] + "/1":                 "only the database 0",
		"redis+cluster://:wrong@" + addrs[0]:    "WRONGPASS",
		start + startRedis(t):                   "no node of a cluster",
		"redis://:" + password + "@" + addrs[0]: `write redis\+cluster`,
	})
}
