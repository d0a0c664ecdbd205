//go:build unix

package sqltest_test

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/lib/pq"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

// eachDriver runs a test with pgx and lib/pq, which send a statement in different ways.
func eachDriver(t *testing.T, test func(t *testing.T, open func(database) *sql.DB)) {
	for name, driver := range map[string]string{"pgx": "pgx", "pq": "postgres"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(d database) *sql.DB {
				db, err := sql.Open(driver, d.source)
				must(t, err)
				t.Cleanup(func() { _ = db.Close() })
				return db
			})
		})
	}
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// pooled returns d as it is reached through PgBouncer in transaction mode, which gives
// each transaction the next of three connections to the server.
func (d database) pooled(t testing.TB) database {
	program, err := exec.LookPath("pgbouncer")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("pgbouncer is not on PATH")
	}
	must(t, err)
	s := postgresServer(t)
	source, err := url.Parse(d.source)
	must(t, err)
	_, serverPort, _ := net.SplitHostPort(source.Host)
	source.Host = freeAddress(t)
	config := filepath.Join(s.dir, "pgbouncer"+source.Port())
	must(t, os.WriteFile(config, fmt.Appendf(nil, "[databases]\npostgres = host=127.0.0.1 port=%s user=%s\n[pgbouncer]\n"+
		"listen_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\n"+
		"pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n", serverPort, source.User, source.Port()), 0o644))
	cmd := exec.Command(program, "-q", config)
	cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Credential: s.owner}
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })

	d.source = source.String()
	db := d.pool(t)
	eventually(t, "PgBouncer answers", func() bool { return db.Ping() == nil })
	for range 3 {
		tx, err := db.Begin()
		must(t, err)
		defer func() { must(t, tx.Rollback()) }()
	}
	return d
}

func TestBehindPgBouncerNoCallFailsAndTheLimitHolds(t *testing.T) {
	eachDriver(t, func(t *testing.T, open func(database) *sql.DB) {
		d := newDatabase(t, weirsql.Postgres).pooled(t)
		// Like statements on two tables would take each other's arguments without an error.
		tables := []string{"first", "$1 {table}"}
		var admitted [2]atomic.Int32
		var replicas [4]*weir.Limiter
		for i := range replicas {
			replicas[i] = limiter(d.storeOn(t, open(d), weirsql.WithTable(tables[i%2])), quota(10))
		}
		together(16, func(i int) {
			for call := range 15 {
				decision, err := replicas[i%4].Key(strconv.Itoa(call%3)).Take(t.Context(), 1)
				if err != nil {
					t.Error(err)
				} else if decision.Allowed {
					admitted[i%2].Add(1)
				}
			}
		})
		for i, table := range tables {
			if got := admitted[i].Load(); got != 30 {
				t.Errorf("table %s admitted %d from three clients, want 30", table, got)
			}
			must(t, replicas[i].Clear(t.Context()))
			wantLeft(t, replicas[i].Key("0"), 9)
		}
	})
}

func TestBehindPgBouncerExpiredRowsAreSwept(t *testing.T) {
	direct := newDatabase(t, weirsql.Postgres)
	store := direct.pooled(t).store(t)
	direct.fill(t, 1200, time.Unix(1, 0))
	wantLeft(t, limiter(store, quota(10)).Key("ann"), 9)
	db := direct.pool(t)
	eventually(t, "the rows are swept", func() bool { return countRows(t, db) == 1 })
}
