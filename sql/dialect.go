package weirsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strconv"
	"time"
)

// A Dialect is a kind of database.
type Dialect int

// The databases that the store works on.
const (
	SQLite   Dialect = iota + 1 // 3.35 or later
	Postgres                    // tested on 15
)

// String returns the name of the database.
func (d Dialect) String() string {
	switch d {
	case SQLite:
		return "SQLite"
	case Postgres:
		return "PostgreSQL"
	}
	return "Dialect(" + strconv.Itoa(int(d)) + ")"
}

// A database is all that differs between the dialects.
type database interface {
	// transact runs do in a transaction that may write, and commits unless do fails.
	// It waits for locks until ctx ends, and may run do more than once.
	transact(ctx context.Context, do transaction) error
	// inspect is Open's first step. It keeps other processes from making the table
	// until the transaction ends.
	inspect(ctx context.Context, conn session) (shape, error)
	// now reads the clock that all users of the database share.
	now(ctx context.Context, conn session) (time.Time, error)
	// update reads the rows of b, has b decide, and writes those that changed. If the
	// store is busy or b has rivals, the database is then left to others for rest.
	update(ctx context.Context, b *batch) (rest time.Duration, err error)
}

// A transaction is the statements between a BEGIN and a COMMIT.
type transaction func(ctx context.Context, conn session) error

// A session runs statements on one connection.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// rollBack leaves conn outside any transaction, or else out of the pool.
func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		discard(conn)
	}
}

// discard closes conn for good, where Close would return it to the pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

// eachRow runs a query, and calls visit after scanning each row into columns.
func eachRow(ctx context.Context, conn session, query string, args, columns []any, visit func()) error {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// sleep returns early, with its error, if ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
