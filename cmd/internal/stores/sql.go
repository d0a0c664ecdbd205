package stores

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // needs no cgo

	"github.com/weir/weir/cmd/internal/safeurl"
	weirsql "github.com/weir/weir/sql"
)

// idleConnections covers the store's batches and its sweep, so that none has to connect.
const idleConnections = 4

// openPostgres fails while the server is down, since the table has to be checked first.
func openPostgres(ctx context.Context, u *url.URL, logger *slog.Logger) (*Connection, error) {
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		if wrong, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			wrong.ConnString = safeurl.Show(u)
		}
		return nil, err
	}
	return openSQL(ctx, stdlib.OpenDB(*config), weirsql.Postgres, logger)
}

// openSQLiteURL takes what follows "sqlite:".
func openSQLiteURL(ctx context.Context, path string, logger *slog.Logger) (*Connection, error) {
	path = strings.TrimPrefix(path, "//")
	if !isPlainPath(path) {
		return nil, errors.New("sqlite: takes the path of a file and no options, as in sqlite:weir.db")
	}
	return OpenSQLite(ctx, path, logger)
}

func isPlainPath(path string) bool {
	return path != "" && path != ":memory:" && !strings.Contains(path, "?") && !safeurl.MayHoldPassword(path)
}

// OpenSQLite opens the file at path, and makes it, for its owner alone, if it is missing.
func OpenSQLite(ctx context.Context, path string, logger *slog.Logger) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would let everyone read the file, and would not say why it cannot be opened.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	// With a write-ahead log, a commit waits for the disk once and never for a backup.
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_journal_mode=WAL&_synchronous=FULL")
	if err != nil {
		return nil, err
	}
	c, err := openSQL(ctx, db, weirsql.SQLite, logger)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.Name = "sqlite:" + path
	return c, nil
}

func openSQL(ctx context.Context, db *sql.DB, dialect weirsql.Dialect, logger *slog.Logger) (*Connection, error) {
	db.SetMaxIdleConns(idleConnections)
	store, err := weirsql.Open(ctx, db, dialect, weirsql.WithLogger(logger))
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Connection{Store: store, Closer: db}, nil
}
