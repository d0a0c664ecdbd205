package docs_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

// These are quoted in docs/replicas.md and docs/formats.md.

func TestAQuotaInSQLiteOutlivesItsLimiter(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx := t.Context()
	for _, want := range []int{9_999, 9_998} {
		db, err := sql.Open("sqlite", "app.db?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000")
		if err != nil {
			log.Fatal(err)
		}
		store, err := weirsql.Open(ctx, db, weirsql.SQLite)
		if err != nil {
			log.Fatal(err)
		}
		limits := weir.NewRegistry(weir.WithStore(store))
		limits.For("api").Rate(weir.Calendar(10_000, weir.Monthly, time.Time{})).ByUser().MustRegister()

		if d, err := limits.MustGet("api").User("ann").Take(ctx, 1); err != nil || d.Remaining != want {
			t.Errorf("got %+v, %v; want %d left", d, err, want)
		}
		_ = db.Close()
	}
}

func Example_postgres() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	store, err := weirsql.Open(ctx, db, weirsql.Postgres)
	if err != nil {
		log.Fatal(err)
	}
	weir.NewRegistry(weir.WithStore(store))
}

func Example_schema() {
	fmt.Print(weirsql.Schema(weirsql.Postgres, "weir_quotas"))
	// Output:
	// CREATE TABLE IF NOT EXISTS "weir_quotas" (
	//     id bytea NOT NULL PRIMARY KEY,
	//     value bytea NOT NULL,
	//     expires bigint NOT NULL
	// );
	// CREATE INDEX IF NOT EXISTS "weir_quotas_expires" ON "weir_quotas" (expires);
}
