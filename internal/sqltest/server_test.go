//go:build unix

package sqltest_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
	weirsql "github.com/weir/weir/sql"
)

// A server is a PostgreSQL on loopback, in a temporary folder.
type server struct {
	programs, dir, addr string
	owner               *syscall.Credential // nil for this process's user
	cmd                 *exec.Cmd
	databases           atomic.Int32
}

// shared is the one server of all tests, since making one takes seconds. A test
// that disturbs it does not run in parallel.
var shared struct {
	once   sync.Once
	server server
	err    error
}

func postgresServer(t testing.TB) *server {
	t.Helper()
	initdb := testenv.Program(t, "initdb")
	shared.once.Do(func() { shared.err = shared.server.create(initdb) })
	must(t, shared.err)
	return &shared.server
}

func (s *server) create(initdb string) (err error) {
	s.programs = filepath.Dir(initdb)
	if s.dir, err = os.MkdirTemp("", "weir-postgres-"); err != nil {
		return err
	}
	if os.Geteuid() == 0 { // which PostgreSQL refuses to run as
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return err
		}
	}
	if output, err := s.command("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.addr = listener.Addr().String()
	return errors.Join(listener.Close(), s.start())
}

func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *server) start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	host, port, _ := net.SplitHostPort(s.addr)
	cmd := s.command("postgres", "-D", "data", "-h", host, "-p", port, "-k", "")
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd = cmd
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = s.administer("SELECT 1"); err == nil {
			return nil
		}
	}
	said, _ := os.ReadFile(log.Name())
	return fmt.Errorf("PostgreSQL did not start: %w: %s", err, said)
}

// stop ends the server by SIGINT, which is a clean shutdown, or SIGQUIT, which is a crash.
func (s *server) stop(signal syscall.Signal) {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(signal)
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// freeze stops the server and each of its backends, which are no process group.
func (s *server) freeze(t testing.TB) (thaw func()) {
	db := s.superuser().pool(t)
	ids := strings.Fields(query[string](t, db, "SELECT string_agg(pid::text, ' ') FROM pg_stat_activity WHERE backend_type = 'client backend'"))
	signal := func(signal syscall.Signal) {
		_ = s.cmd.Process.Signal(signal)
		for _, id := range ids {
			if id, err := strconv.Atoi(id); err == nil {
				_ = syscall.Kill(id, signal) // it may have just ended
			}
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// setReadOnly takes "on" or "off". It applies to open connections too.
func (s *server) setReadOnly(t testing.TB, value string) {
	db := s.superuser().pool(t)
	execute(t, db, "ALTER SYSTEM SET default_transaction_read_only = "+value)
	execute(t, db, "SELECT pg_reload_conf()")
	db.SetMaxIdleConns(0) // the server tells its open connections before it takes a new one
	eventually(t, "the setting applies", func() bool { return query[string](t, db, "SHOW default_transaction_read_only") == value })
}

func (s *server) superuser() database {
	return database{weirsql.Postgres, "postgres://postgres@" + s.addr + "/postgres?sslmode=disable"}
}

func (s *server) remove() {
	if s.stop(syscall.SIGQUIT); s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

func (s *server) administer(statements ...string) error {
	db, err := sql.Open(postgresDriver, s.superuser().source)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.ExecContext(context.Background(), statement); err != nil {
			return err
		}
	}
	return nil
}

// newSource returns the URL of a new user, who has an empty schema of the same name.
// That is as good as a new database, and much quicker to make.
func (s *server) newSource(t testing.TB) string {
	name := fmt.Sprint("user", s.databases.Add(1))
	must(t, s.administer("CREATE ROLE "+name+" LOGIN; CREATE SCHEMA AUTHORIZATION "+name))
	return "postgres://" + name + "@" + s.addr + "/postgres?sslmode=disable"
}
