//go:build linux

package serve

import (
	"crypto/tls"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func startRedis(t *testing.T) string {
	redis, port := program(t, "redis-server", "redis-server"), freePort(t)
	_, command := unprivileged(t)
	launch(t, command(redis, "--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", password), syscall.SIGKILL)
	return awaitPort(t, port)
}

func startPostgres(t *testing.T) string {
	initdb, postgres, port := program(t, "initdb", "postgresql"), program(t, "postgres", "postgresql"), freePort(t)
	dir, command := unprivileged(t)
	launch(t, command(initdb, "-D", "data", "-U", "weir", "-A", "password", "--pwfile", writeFile(t, filepath.Join(dir, "secret"), password),
		"--no-locale", "--no-sync"), syscall.SIGKILL).awaitExit(0)
	launch(t, command(postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"), syscall.SIGQUIT).await("ready to accept")
	return "127.0.0.1:" + port
}

// quota is a file with 100 a year, in a year that does not end during the test.
func quota(t *testing.T, settings string) string {
	return save(t, fmt.Sprintf("limiters: {all: {rate: 100/calendar year from %s, %s}}",
		time.Now().AddDate(0, -6, 0).Format("2006-01")+"-01T00:00:00", settings))
}

// unhurried settings make any failure of the store show, and a busy machine none.
const unhurried = "failure: closed, store_timeout: 30s"

// testSharing has two replicas and a successor spend one budget, from 100 down to 96.
func testSharing(t *testing.T, app, store string, env ...string) {
	t.Helper()
	args := append(env, "-upstream", app, quota(t, unhurried))
	first, firstURL := serving(t, append(args, "-store", store, "WEIR_STORE=overridden")...)
	second, secondURL := serving(t, append(args, "WEIR_STORE="+store+"\n")...)
	equal(t, "the answers", get(t, firstURL)+get(t, secondURL)+get(t, firstURL), "200 [99]200 [98]200 [97]")
	first.signal(syscall.SIGTERM)
	second.signal(syscall.SIGKILL)
	first.awaitExit(0)
	_, url := serving(t, append(args, "-store", store)...)
	equal(t, "the answer after a restart", get(t, url), "200 [96]")
}

func TestStoresOnANetwork(t *testing.T) {
	startsPrograms(t)
	for name, c := range map[string]struct {
		start func(*testing.T) string
		url   string
	}{
		"Redis":      {startRedis, "redis://:" + password + "@%s/1"},
		"PostgreSQL": {startPostgres, "postgres://weir:" + password + "@%s/postgres"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, server := startPlainApp(t), c.start(t)
			link := startLink(t, server, nil)
			store := fmt.Sprintf(c.url, link.addr)

			wrong := runWeir(t, "serve", "-addr", ":0", "-upstream", app, "-store", strings.Replace(store, password, password+"2", 1), quota(t, unhurried))
			wrong.awaitExit(2)
			wrong.await("(?s)-store: .*(WRONGPASS|password authentication failed)")

			link.state.Store(slow)
			testSharing(t, app, store)

			link.state.Store(working)
			p, url := serving(t, "-upstream", app, "-store", store, "-drain", "0", quota(t, "failure: closed, store_timeout: 300ms"))
			for _, state := range []int32{frozen, cut} {
				link.state.Store(state)
				equal(t, "the answer in an outage", get(t, url), "503 []")
				link.state.Store(working)
				eventually(t, "recovery", func() bool { return strings.HasPrefix(get(t, url), "200") })
			}
			link.state.Store(frozen)
			equal(t, "the answer before a shutdown", get(t, url), "503 []")
			p.signal(syscall.SIGTERM)
			p.await("stopped")
			link.state.Store(cut)
			<-p.exited

			testFlush(t, app, store, link)
		})
	}
}

// testFlush stops two replicas that owe the store charges. It returns in time for one.
func testFlush(t *testing.T, app, store string, link *link) {
	const client = "127.0.0.2"
	spend := func(url string) (left int) {
		_, err := fmt.Sscanf(summary(t, send(t, client, http.MethodGet, url, "")), "200 [%d]", &left)
		must(t, err)
		return left
	}
	for _, returns := range []bool{true, false} {
		link.state.Store(working)
		args := []string{"-upstream", app, "-store", store, "-drain", map[bool]string{true: "1m", false: "0"}[returns], quota(t, "store_timeout: 2s")}
		p, url := serving(t, args...)
		before := spend(url)
		link.state.Store(cut)
		for range 10 {
			spend(url)
		}
		p.signal(syscall.SIGTERM)
		p.await("finishing the requests")
		if !returns {
			p.awaitExit(2)
			p.await("never reached the store")
			return
		}
		link.state.Store(working)
		p.awaitExit(0)
		// A charge that was sent and not answered is not sent again, which the first few may be.
		_, url = serving(t, args...)
		if delivered := before - spend(url) - 1; delivered < 5 || delivered > 10 {
			t.Errorf("%d of 10 charges were delivered", delivered)
		}
	}
}

func TestRedisWithTLS(t *testing.T) {
	startsPrograms(t)
	app := startPlainApp(t)
	lender, trust := startTLS(t, nil)
	store := "rediss://:" + password + "@" + startLink(t, startRedis(t), &tls.Config{Certificates: lender.TLS.Certificates}).addr
	testSharing(t, app, store, trust)

	doubting := runWeir(t, "serve", "-addr", ":0", "-upstream", app, "-store", store, quota(t, unhurried))
	doubting.awaitExit(2)
	doubting.await("certificate")
}

func TestStartingWhileTheStoreIsDown(t *testing.T) {
	startsPrograms(t)
	app, link := startPlainApp(t), startLink(t, startRedis(t), nil)
	link.state.Store(cut)
	p, url := serving(t, "-upstream", app, "-store", "redis://:"+password+"@"+link.addr, quota(t, "failure: closed"))
	p.await("does not answer")
	equal(t, "the answer", get(t, url), "503 []")

	p = runWeir(t, "serve", "-addr", ":0", "-upstream", app, "-store", "postgres://weir@"+link.addr+"/db?password="+password, quota(t, unhurried))
	p.awaitExit(2)
	p.await("-store: postgres://" + link.addr + "/db: ")

	link.state.Store(working)
	eventually(t, "recovery", func() bool { return strings.HasPrefix(get(t, url), "200") })
}

func TestSQLite(t *testing.T) {
	startsPrograms(t)
	app, path := startPlainApp(t), filepath.Join(t.TempDir(), "weir.db")
	testSharing(t, app, "sqlite:"+path)

	_, url := serving(t, "-upstream", app, "-store", "sqlite://"+path, quota(t, "failure: closed, store_timeout: 300ms"))
	db, err := sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	must(t, err)
	defer db.Close()
	lock, err := db.Begin()
	must(t, err)
	equal(t, "the answer while another program holds the lock", get(t, url), "503 []")
	must(t, lock.Rollback())
	eventually(t, "recovery", func() bool { return strings.HasPrefix(get(t, url), "200") })
}
