package weirsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

var sqliteStatements = statements{
	bytes:      "BLOB",
	integer:    "INTEGER",
	sweep:      `DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE expires <= $1 LIMIT $2)`,
	clearRange: `DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3) RETURNING id`,
}

// sqlite has one writer at a time, so each transaction takes the write lock first.
//
// It does its own waiting for that lock. SQLite's busy timeout may be unset, and
// where it is set it looks only ten times a second, which loses to a busy writer.
type sqlite struct {
	db   *sql.DB
	name string
	turn chan struct{} // full during a transaction, so that batches and sweeps alternate
	pace pace

	read, upsert, overwrite string
}

func newSQLite(db *sql.DB, name string, names *strings.Replacer) *sqlite {
	return &sqlite{
		db: db, name: name, turn: make(chan struct{}, 1),
		// A column of SQLite's can hold any type, and a damaged row must still scan.
		read: names.Replace(`SELECT id, CAST(value AS BLOB), coalesce(CAST(expires AS INTEGER), 0) FROM {table} WHERE id IN `),
		upsert: names.Replace(`INSERT INTO {table} (value, id, expires) VALUES (coalesce(?, x''), ?, ?)
			ON CONFLICT (id) DO UPDATE SET value = excluded.value, expires = excluded.expires`),
		overwrite: names.Replace(`UPDATE {table} SET value = coalesce(?, x'') WHERE id = ?`),
	}
}

// isBusy goes by SQLite's own words, since each driver has its own type of error.
func isBusy(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "database is locked") || strings.Contains(err.Error(), "table is locked"))
}

// busyPause is random so that processes do not look for the lock in step.
func busyPause() time.Duration { return time.Millisecond/2 + rand.N(time.Millisecond) }

func (s *sqlite) transact(ctx context.Context, do transaction) error {
	for {
		err := s.try(ctx, func() bool { return ctx.Err() != nil }, do)
		if !isBusy(err) {
			return err
		}
		if ended := sleep(ctx, busyPause()); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}

// try runs do in a transaction if the write lock is free. Its commit waits for
// readers to finish, until giveUp says not to.
func (s *sqlite) try(ctx context.Context, giveUp func() bool, do transaction) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// No statement waits from here on, and interrupting one can cost the connection.
	ctx = context.WithoutCancel(ctx)
	restore, err := suspendBusyTimeout(ctx, conn)
	if err != nil {
		return err
	}
	defer restore()
	if _, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if err = do(ctx, conn); err == nil {
		err = commit(ctx, conn, giveUp)
	}
	if err != nil {
		rollBack(ctx, conn)
	}
	return err
}

func suspendBusyTimeout(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	var milliseconds int
	if err := conn.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&milliseconds); err != nil || milliseconds == 0 {
		return func() {}, err
	}
	_, err = conn.ExecContext(ctx, "PRAGMA busy_timeout = 0")
	return func() {
		if _, err := conn.ExecContext(ctx, "PRAGMA busy_timeout = "+strconv.Itoa(milliseconds)); err != nil {
			discard(conn)
		}
	}, err
}

func commit(ctx context.Context, conn *sql.Conn, giveUp func() bool) error {
	for ; ; time.Sleep(busyPause()) {
		switch _, err := conn.ExecContext(ctx, "COMMIT"); {
		case err == nil:
			return nil
		case !isBusy(err):
			return inDoubt{err}
		case giveUp():
			return err
		}
	}
}

func (s *sqlite) inspect(ctx context.Context, conn session) (found shape, err error) {
	var file, column string
	err = eachRow(ctx, conn, `SELECT
		(SELECT file FROM pragma_database_list WHERE name = 'main'),
		EXISTS (SELECT 1 FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS part WHERE part.seqno = 0 AND part.name = 'expires')`,
		[]any{s.name}, []any{&file, &found.indexed}, func() {})
	if err != nil {
		return found, err
	}
	if file == "" && s.db.Stats().MaxOpenConnections != 1 {
		return found, errors.New("a database in memory belongs to one connection, so give it a file or call SetMaxOpenConns(1)")
	}
	err = eachRow(ctx, conn, `SELECT name || ' ' || type FROM pragma_table_info(?)`, []any{s.name}, []any{&column},
		func() { found.columns = append(found.columns, column) })
	return found, err
}

// now is the process's time, since all who use the file are on one machine.
func (*sqlite) now(context.Context, session) (time.Time, error) { return time.Now(), nil }

func (s *sqlite) update(ctx context.Context, b *batch) (rest time.Duration, err error) {
	locked := time.Now()
	err = s.try(ctx, b.overdue, func(ctx context.Context, conn session) error {
		locked = time.Now()
		if err := s.readRows(ctx, conn, b); err != nil {
			return err
		}
		return s.writeRows(ctx, conn, b.decide(locked))
	})
	switch {
	case isBusy(err):
		s.pace.lockedOut()
		return busyPause(), errAgain
	case err != nil:
		return 0, err
	}
	rest, rivals := s.pace.after(time.Since(locked))
	b.rivals = rivals || s.db.Stats().InUse > 0
	return rest, nil
}

func (s *sqlite) readRows(ctx context.Context, conn session, b *batch) error {
	ids := make([]any, len(b.rows))
	for i, r := range b.rows {
		ids[i] = r.id[:]
	}
	var key sql.RawBytes
	var found record
	return eachRow(ctx, conn, s.read+"(?"+strings.Repeat(",?", len(ids)-1)+")", ids, []any{&key, &found.value, &found.expires},
		func() { b.find(key).stored = found })
}

// writeRows names expires only where it changes, since SQLite rewrites the index of
// each column that is named.
func (s *sqlite) writeRows(ctx context.Context, conn session, rows []*row) error {
	var upserts, overwrites [][]any
	for _, r := range rows {
		if r.stored.value != nil && r.next.expires == r.stored.expires {
			overwrites = append(overwrites, []any{r.next.value, r.id[:]})
		} else {
			upserts = append(upserts, []any{r.next.value, r.id[:], r.next.expires})
		}
	}
	if err := executeEach(ctx, conn, s.overwrite, overwrites); err != nil {
		return err
	}
	return executeEach(ctx, conn, s.upsert, upserts)
}

func executeEach(ctx context.Context, conn session, query string, arguments [][]any) error {
	if len(arguments) == 0 {
		return nil
	}
	statement, err := conn.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, args := range arguments {
		if _, err := statement.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
