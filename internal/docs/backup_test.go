package docs_test

import (
	"database/sql"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

var sqliteSource = regexp.MustCompile(`sql\.Open\("sqlite", "\w+\.db([^"]*)"`)

func TestWithTheManualsSQLiteABackupIsNoOutage(t *testing.T) {
	pages, found := files(t, ".md"), 0
	pages["sql/doc.go"] = files(t, ".go")["sql/doc.go"]
	for name, page := range pages {
		for _, m := range sqliteSource.FindAllStringSubmatch(page, -1) {
			found++
			t.Run(name, func(t *testing.T) { chargeDuringABackup(t, m[1]) })
		}
	}
	if found == 0 {
		t.Error("no page opens SQLite")
	}
}

func chargeDuringABackup(t *testing.T, settings string) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx := t.Context()
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "app.db")+settings)
	check(err)
	defer db.Close()
	store, err := weirsql.Open(ctx, db, weirsql.SQLite)
	check(err)

	// A backup is one long read.
	backup, err := db.BeginTx(ctx, nil)
	check(err)
	check(backup.QueryRowContext(ctx, "SELECT count(*) FROM weir_quotas").Scan(new(int)))
	_, err = weir.MustNew(weir.Calendar(100, weir.Monthly, time.Time{}), weir.WithName("api"), weir.WithStore(store),
		weir.WithFailure(weir.FailClosed), weir.WithStoreTimeout(10*time.Second)).Key("ann").Take(ctx, 1)
	check(err)
	check(backup.Rollback())
}
