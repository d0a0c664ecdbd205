//go:build unix

package sqltest_test

import (
	"database/sql"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

// standby starts a server that follows s.
func (s *server) standby(t *testing.T) *server {
	dir, err := os.MkdirTemp(s.dir, "standby-")
	must(t, err)
	if s.owner != nil {
		must(t, os.Chown(dir, int(s.owner.Uid), int(s.owner.Gid)))
	}
	initdb, err := filepath.EvalSymlinks(filepath.Join(s.programs, "initdb")) // PATH may have links to only some
	must(t, err)
	follower := &server{programs: filepath.Dir(initdb), dir: dir, addr: freeAddress(t), owner: s.owner}
	t.Cleanup(follower.remove)
	backup := follower.command("pg_basebackup", "-d", s.superuser().source, "-D", "data", "-R", "--checkpoint=fast", "--no-sync")
	if output, err := backup.CombinedOutput(); err != nil {
		t.Fatalf("pg_basebackup: %v: %s", err, output)
	}
	must(t, follower.start())
	return follower
}

// A movingName is a host name that a failover points at another server. Connections
// that are open stay where they are.
type movingName struct {
	link
	target atomic.Pointer[server]
}

func (d database) behind(t *testing.T, name *movingName) database {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close(); name.cut() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go name.serve(client, name.target.Load().addr)
		}
	}()
	source, err := url.Parse(d.source)
	must(t, err)
	source.Host = listener.Addr().String()
	return database{d.dialect, source.String()}
}

func TestAStoreThatReachedAStandbyFindsThePrimaryAgain(t *testing.T) {
	primary, direct := postgresServer(t), newDatabase(t, weirsql.Postgres)
	direct.store(t)
	standby := primary.standby(t)
	eachDriver(t, func(t *testing.T, open func(database) *sql.DB) {
		// Under the first a standby refuses the read, and under the second the write.
		for _, isolation := range []string{"serializable", "repeatable%20read"} {
			name := new(movingName)
			name.target.Store(primary)
			d := direct.behind(t, name).with("default_transaction_isolation=" + isolation)
			ann := limiter(d.storeOn(t, open(d)), quota(10)).Key(t.Name() + isolation)

			name.target.Store(standby)
			name.cut()
			name.mend()
			if _, err := ann.Take(t.Context(), 1); !errors.Is(err, weir.ErrUnavailable) {
				t.Errorf("on the standby, got %v", err)
			}
			_, err := weirsql.Open(t.Context(), open(d), d.dialect)
			wantError(t, err, "standby")

			name.target.Store(primary)
			wantLeft(t, ann, 9)
		}
	})
}
