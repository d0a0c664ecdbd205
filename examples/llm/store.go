package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
	weirsql "github.com/weir/weir/sql"
)

const storeKinds = "sqlite:PATH, postgres://HOST/DATABASE or redis://HOST"

// openStore returns the store at address, and its connection to close after Flush.
// Its errors do not repeat a server's address, which may hold a password.
func openStore(ctx context.Context, address string) (weir.Store, io.Closer, error) {
	kind, path, _ := strings.Cut(address, ":")
	if kind == "sqlite" && path != "" {
		return openSQL(ctx, "sqlite", sqliteSource(path), weirsql.SQLite)
	}
	if _, err := url.Parse(address); err != nil {
		return nil, nil, fmt.Errorf("the URL is malformed; want %s", storeKinds)
	}
	switch kind {
	case "postgres", "postgresql":
		return openSQL(ctx, "pgx", address, weirsql.Postgres)
	case "redis", "rediss":
		options, err := redis.ParseURL(address)
		if err != nil {
			return nil, nil, err
		}
		client := redis.NewClient(options)
		return weirredis.New(client), client, nil
	}
	return nil, nil, fmt.Errorf("want %s", storeKinds)
}

// sqliteSource asks for a write-ahead log, with which a commit waits for the disk once and never for a backup.
func sqliteSource(path string) string {
	return "file:" + url.PathEscape(path) + "?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000"
}

func openSQL(ctx context.Context, driver, source string, dialect weirsql.Dialect) (weir.Store, io.Closer, error) {
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, nil, err
	}
	store, err := weirsql.Open(ctx, db, dialect)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return store, db, nil
}
