//go:build unix

package sqltest_test

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

func TestMain(m *testing.M) {
	if encoded := os.Getenv(jobVariable); encoded != "" {
		var j job
		if err := json.Unmarshal([]byte(encoded), &j); err != nil {
			panic(err)
		}
		j.run()
		return
	}
	defer shared.server.remove()
	m.Run()
}

// A database is one that a test has to itself. It starts empty.
type database struct {
	dialect weirsql.Dialect
	source  string
}

var dialects = []weirsql.Dialect{weirsql.SQLite, weirsql.Postgres}

func newDatabase(t testing.TB, dialect weirsql.Dialect) database {
	t.Helper()
	if dialect == weirsql.Postgres {
		return database{dialect, postgresServer(t).newSource(t)}
	}
	return database{dialect, filepath.Join(t.TempDir(), "app.db")}
}

func eachDatabase(t *testing.T, test func(*testing.T, database)) {
	for _, dialect := range dialects {
		t.Run(dialect.String(), func(t *testing.T) { test(t, newDatabase(t, dialect)) })
	}
}

// with adds a parameter to the data source.
func (d database) with(parameter string) database {
	if strings.Contains(d.source, "?") {
		return database{d.dialect, d.source + "&" + parameter}
	}
	return database{d.dialect, d.source + "?" + parameter}
}

// unsynced is for tests that make many commits and do not depend on the disk.
func (d database) unsynced() database {
	if d.dialect == weirsql.Postgres {
		return d.with("synchronous_commit=off")
	}
	return d.with(sqliteSetting("synchronous", "OFF"))
}

// writeAhead is SQLite with a write-ahead log.
func (d database) writeAhead() database { return d.with(sqliteSetting("journal_mode", "WAL")) }

// patient is for a test's own statements, which wait for the store's.
func (d database) patient() database {
	if d.dialect == weirsql.Postgres {
		return d
	}
	return d.with(sqliteSetting("busy_timeout", "60000"))
}

func (d database) driver() string {
	if d.dialect == weirsql.Postgres {
		return postgresDriver
	}
	return sqliteDriver
}

// pool opens a new pool, as another process would.
func (d database) pool(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(d.driver(), d.source)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (d database) storeOn(t testing.TB, db *sql.DB, opts ...weirsql.Option) *weirsql.Store {
	t.Helper()
	store, err := weirsql.Open(t.Context(), db, d.dialect, opts...)
	must(t, err)
	return store
}

// store opens a store on a pool of its own.
func (d database) store(t testing.TB, opts ...weirsql.Option) *weirsql.Store {
	t.Helper()
	return d.storeOn(t, d.pool(t), opts...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t testing.TB, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement, args...)
	must(t, err)
}

func query[T any](t testing.TB, db *sql.DB, statement string, args ...any) (result T) {
	t.Helper()
	must(t, db.QueryRowContext(t.Context(), statement, args...).Scan(&result))
	return result
}

func countRows(t testing.TB, db *sql.DB) int {
	t.Helper()
	return query[int](t, db, "SELECT count(*) FROM weir_quotas")
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// together runs n calls of do at once, and waits for them.
func together(n int, do func(i int)) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { do(i) })
	}
	calls.Wait()
}

var quiet = weir.WithLogger(slog.New(slog.DiscardHandler))

// limiter is named "api", and by default neither times out nor hides a failure.
func limiter(store weir.Store, rate weir.Rate, opts ...weir.Option) *weir.Limiter {
	return weir.MustNew(rate, append([]weir.Option{
		weir.WithName("api"), weir.WithStore(store), quiet,
		weir.WithStoreTimeout(time.Minute), weir.WithFailure(weir.FailClosed),
	}, opts...)...)
}

// quota is a calendar whose period does not end during a test.
func quota(limit int) weir.Rate { return weir.Calendar(limit, weir.Yearly, started.Add(-time.Hour)) }

var started = time.Now().UTC()

// wantLeft takes 1, and requires that the database allowed it and left so much.
func wantLeft(t testing.TB, a weir.Actor, left int) {
	t.Helper()
	d, err := a.Take(t.Context(), 1)
	if err != nil || !d.Allowed || d.Degraded || d.Remaining != left {
		t.Fatalf("Take: %+v, %v; want allowed by the database with %d left", d, err, left)
	}
}

// used is what the database says that a has spent of its first rate.
func used(t testing.TB, a weir.Actor) int {
	t.Helper()
	usage, err := a.Usage(t.Context())
	must(t, err)
	return usage.Rates[0].Used
}

// A logbook collects what is logged.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

// fill adds rows of the usual size to the limiter "api", for clients that nobody asks about.
func (d database) fill(t testing.TB, rows int, expires time.Time) {
	t.Helper()
	db, name := d.patient().pool(t), sha256.Sum256([]byte("api"))
	if d.dialect == weirsql.Postgres {
		execute(t, db, `INSERT INTO weir_quotas SELECT $1::bytea || uuid_send(gen_random_uuid()), $2::bytea, $3::bigint FROM generate_series(1, $4::int)`,
			name[:16], make([]byte, 79), expires.Unix(), rows)
		return
	}
	execute(t, db, `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
		INSERT INTO weir_quotas SELECT CAST(? || randomblob(16) AS BLOB), zeroblob(79), ? FROM numbers`, rows, name[:16], expires.Unix())
}
