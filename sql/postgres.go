package weirsql

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

var postgresStatements = statements{
	bytes:   "bytea",
	integer: "bigint",
	sweep: `DELETE FROM {table} WHERE id = ANY (ARRAY(
		SELECT id FROM {table} WHERE expires <= $1 ORDER BY expires LIMIT $2 FOR UPDATE SKIP LOCKED))`,
	clearRange: `DELETE FROM {table} WHERE id = ANY (ARRAY(
		SELECT id FROM {table} WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3 FOR UPDATE)) RETURNING id`,
}

const (
	// postgresClock is in Unix microseconds. now() would stand still in a transaction.
	postgresClock = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`

	// postgresBegin has the server take the locks back from a process that is frozen
	// or cut off.
	postgresBegin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'`

	// postgresRead gives a row for each id, found or not. The LIMIT keeps it a look-up
	// in the index for each, whatever size the table had when it was planned.
	postgresRead = `SELECT asked.id, stored.value, ` + postgresClock + ` FROM unnest($1::bytea[]) AS asked (id)
		LEFT JOIN LATERAL (SELECT value FROM {table} WHERE id = asked.id LIMIT 1) AS stored ON true`

	// postgresLock is postgresRead with a lock on each row. It makes the missing ones,
	// which SELECT FOR UPDATE would not lock.
	postgresLock = `INSERT INTO {table} AS stored (id, value, expires) SELECT unnest($1::bytea[]), '', 0
		ON CONFLICT (id) DO UPDATE SET expires = stored.expires RETURNING id, value, ` + postgresClock

	// postgresWrite writes each row that is still as it was read, and returns their ids.
	// A row that held something is compared under its lock, and skipped if another has
	// that. Those that held nothing, which $5 lists, are compared when they conflict.
	postgresWrite = `INSERT INTO {table} AS stored (id, value, expires)
		SELECT id, value, expires FROM unnest($1::bytea[], $2::bytea[], $3::bytea[], $4::bigint[]) AS given (id, was, value, expires)
		WHERE was = '' OR EXISTS (SELECT FROM {table} AS present WHERE present.id = given.id AND present.value = given.was FOR UPDATE SKIP LOCKED)
		ON CONFLICT (id) DO UPDATE SET value = excluded.value, expires = excluded.expires
		WHERE coalesce(stored.value, '') = '' OR excluded.id <> ALL ($5::bytea[]) RETURNING id`

	// creationLock is the advisory lock under which a table is made: "weir" in ASCII.
	creationLock = "2003134834"

	// readOnly is the SQLSTATE of a write that a standby refuses.
	readOnly = "25006"

	// readTries gets past the two idle connections that a pool keeps by default, which
	// a restart of the server leaves dead.
	readTries = 3
)

// postgres decides a batch in two round trips, with no lock held between them: it
// reads the rows, and then writes those that nobody has changed since.
//
// The rows that lose go again in a transaction that locks them first. Trying the
// same way again could lose for ever to a replica that is nearer the server.
type postgres struct {
	db    *sql.DB
	name  string
	names *strings.Replacer

	read, lock, write statement

	// whole is what [sendsWhole] told Open. pooled is set once [isMisplaced] has held.
	whole  bool
	pooled atomic.Bool
}

// A statement is one whose parameters are all arrays.
type statement struct{ template, text string }

func newPostgres(db *sql.DB, name string, names *strings.Replacer) *postgres {
	named := func(template string) statement { return statement{template, names.Replace(template)} }
	return &postgres{db: db, name: name, names: names, read: named(postgresRead), lock: named(postgresLock), write: named(postgresWrite)}
}

// bind returns s as the driver is to get it.
func (p *postgres) bind(s statement, arrays ...string) (query string, args []any) {
	if p.whole {
		return p.names.Replace(inline(s.template, arrays)), nil // a table's name may hold $1
	}
	args = make([]any, len(arrays))
	for i, array := range arrays {
		args[i] = array
	}
	return s.text, args
}

// sqlState returns the code of an error that came from the server, or "".
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

// doubt marks the error, if any, of a statement that commits, unless the server has
// said that it refused the statement. The classes of a lost connection, a shutdown and
// a fault in the server can also come after the commit.
func doubt(err error) error {
	state := sqlState(err)
	if err == nil || len(state) == 5 && !slices.Contains([]string{"08", "57", "58", "XX"}, state[:2]) {
		return err
	}
	return inDoubt{err}
}

// giveBack returns conn to the pool, unless err says that its server is read-only.
// After a failover, only a new connection finds the primary. Where transactions are
// serializable by default, a standby refuses even to read, with 0A000.
func giveBack(conn *sql.Conn, err error) {
	if state := sqlState(err); state == readOnly || state == "0A000" {
		discard(conn)
	}
	_ = conn.Close()
}

func (p *postgres) transact(ctx context.Context, do transaction) error {
	if !p.pooled.Load() {
		if err := p.try(ctx, func(ctx context.Context, conn *sql.Conn) error { return do(ctx, conn) }); !isMisplaced(err) {
			return err
		}
		p.pooled.Store(true)
	}
	return p.try(ctx, func(ctx context.Context, conn *sql.Conn) error {
		tidy := &tidySession{Conn: conn}
		defer tidy.close()
		return do(ctx, tidy)
	})
}

func (p *postgres) try(ctx context.Context, do func(context.Context, *sql.Conn) error) (err error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { giveBack(conn, err) }()
	if _, err = conn.ExecContext(ctx, postgresBegin); err == nil {
		err = do(ctx, conn)
	}
	if err == nil {
		_, err = conn.ExecContext(ctx, "COMMIT")
		err = doubt(err)
	}
	if err != nil {
		rollBack(ctx, conn)
	}
	return err
}

func (p *postgres) inspect(ctx context.Context, conn session) (found shape, err error) {
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+creationLock+")"); err != nil {
		return found, err
	}
	if p.whole, err = sendsWhole(ctx, conn); err != nil {
		return found, err
	}
	var column string
	var indexed bool
	err = eachRow(ctx, conn, `SELECT attname || ' ' || format_type(atttypid, atttypmod),
			attname = 'expires' AND EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum)
		FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
		[]any{quote(p.name)}, []any{&column, &indexed},
		func() { found = shape{append(found.columns, column), found.indexed || indexed} })
	return found, err
}

func (*postgres) now(ctx context.Context, conn session) (time.Time, error) {
	var microseconds int64
	err := eachRow(ctx, conn, "SELECT "+postgresClock, nil, []any{&microseconds}, func() {})
	return time.UnixMicro(microseconds), err
}

func (p *postgres) update(ctx context.Context, b *batch) (rest time.Duration, err error) {
	if b.contended {
		return 0, p.updateInTransaction(ctx, p.lock, b)
	}
	for range readTries {
		if err = p.updateUnlocked(ctx, b); err == nil || b.decided || ctx.Err() != nil {
			break
		}
	}
	return 0, err
}

func (p *postgres) updateUnlocked(ctx context.Context, b *batch) error {
	if !p.pooled.Load() {
		if err := p.updateAtOnce(ctx, b); !isMisplaced(err) {
			return err
		}
		p.pooled.Store(true)
	}
	return p.updateInTransaction(ctx, p.read, b)
}

func (p *postgres) updateInTransaction(ctx context.Context, read statement, b *batch) error {
	return p.transact(ctx, func(ctx context.Context, conn session) error {
		changed, err := p.decide(ctx, conn, read, b)
		if err != nil {
			return err
		}
		defer b.progress()
		return p.writeRows(ctx, conn, changed)
	})
}

// updateAtOnce keeps to one connection, since a [sql.DB] may send a statement again.
func (p *postgres) updateAtOnce(ctx context.Context, b *batch) (err error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { giveBack(conn, err) }()
	changed, err := p.decide(ctx, conn, p.read, b)
	if err != nil {
		return err
	}
	// Where the default isolation is stricter, a row that loses fails the statement.
	if err = p.writeRows(ctx, conn, changed); sqlState(err) == "40001" {
		for _, r := range changed {
			r.lost = true
		}
		return nil
	}
	return doubt(err)
}

// decide reads the rows of b with read, and returns those to write.
func (p *postgres) decide(ctx context.Context, conn session, read statement, b *batch) ([]*row, error) {
	b.progress()
	b.decided = false // as it may be from a try that a pooler spoiled
	var key sql.RawBytes
	var value []byte
	var microseconds int64 // the last row's is the latest
	query, args := p.bind(read, array(b.rows, appendID))
	err := eachRow(ctx, conn, query, args, []any{&key, &value, &microseconds},
		func() { b.find(key).stored.value = value })
	if err != nil {
		return nil, err
	}
	b.progress()
	return b.decide(time.UnixMicro(microseconds)), nil
}

// writeRows marks the rows that it did not write as lost.
func (p *postgres) writeRows(ctx context.Context, conn session, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	empty := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return len(r.stored.value) > 0 })
	query, args := p.bind(p.write,
		array(rows, appendID),
		array(rows, func(text []byte, r *row) []byte { return appendBytes(text, r.stored.value) }),
		array(rows, func(text []byte, r *row) []byte { return appendBytes(text, r.next.value) }),
		array(rows, func(text []byte, r *row) []byte { return strconv.AppendInt(text, r.next.expires, 10) }),
		array(empty, appendID),
	)
	var key sql.RawBytes
	written := make(map[id]bool, len(rows))
	if err := eachRow(ctx, conn, query, args, []any{&key}, func() { written[id(key)] = true }); err != nil {
		return err
	}
	for _, r := range rows {
		r.lost = !written[r.id]
	}
	return nil
}

// array writes an element for each row in PostgreSQL's text for arrays, which is
// the one form that every driver can send.
func array(rows []*row, appendElement func([]byte, *row) []byte) string {
	text := []byte{'{'}
	for i, r := range rows {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendElement(text, r)
	}
	return string(append(text, '}'))
}

func appendBytes(text, value []byte) []byte { return hex.AppendEncode(append(text, `\\x`...), value) }

func appendID(text []byte, r *row) []byte { return appendBytes(text, r.id[:]) }
