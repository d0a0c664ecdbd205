package weirsql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	weir "github.com/weir/weir/core"
)

const (
	defaultTable = "weir_quotas"
	indexSuffix  = "_expires"
	// maxTableName leaves room for indexSuffix in the 63 bytes at which PostgreSQL
	// cuts a name short.
	maxTableName = 63 - len(indexSuffix)
)

// An id is a row's key: half is a digest of the limiter's name, and half the
// client's. So a name of any length and any bytes fits the index, and a limiter's
// rows are one range of it.
type id [32]byte

func idOf(key weir.StoreKey) id {
	digest := sha256.Sum256([]byte(key.Limiter))
	copy(digest[16:], key.Client[:])
	return digest
}

// expiry is what the column expires holds for a value that lasts until t. It is
// rounded up to a minute, so that most of a busy client's writes leave its index alone.
func expiry(t time.Time) int64 { return t.Truncate(time.Minute).Add(time.Minute).Unix() }

// A table is the store's table in one database.
type table struct {
	database
	statements
}

// statements is the SQL that is run alike in each dialect.
type statements struct {
	// bytes and integer are the types of the columns, as inspect reports them.
	bytes, integer string
	// sweep deletes up to $2 rows that had expired at $1.
	sweep string
	// clearRange deletes the first $3 rows with ids from $1 to $2, and returns the ids.
	clearRange string

	names *strings.Replacer // fills in {table} and {index}
}

func newTable(db *sql.DB, dialect Dialect, name string) (*table, error) {
	if name == "" || len(name) > maxTableName || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return nil, fmt.Errorf("the table's name %q must be 1 to %d bytes of UTF-8, with no NUL", name, maxTableName)
	}
	names := strings.NewReplacer("{table}", quote(name), "{index}", quote(name+indexSuffix))
	var t table
	switch dialect {
	case SQLite:
		t = table{newSQLite(db, name, names), sqliteStatements}
	case Postgres:
		t = table{newPostgres(db, name, names), postgresStatements}
	default:
		return nil, fmt.Errorf("%v is neither weirsql.SQLite nor weirsql.Postgres", dialect)
	}
	t.names = names
	return &t, nil
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Schema returns the SQL that makes the store's table and its index, for programs
// that run their own migrations. An empty table means the default name. Schema
// panics for a dialect or a name that [Open] would refuse.
func Schema(dialect Dialect, table string) string {
	if table == "" {
		table = defaultTable
	}
	t, err := newTable(nil, dialect, table)
	if err != nil {
		panic("weirsql: Schema: " + err.Error())
	}
	return t.schema()
}

func (t *table) schema() string {
	return t.names.Replace(`CREATE TABLE IF NOT EXISTS {table} (
    id ` + t.bytes + ` NOT NULL PRIMARY KEY,
    value ` + t.bytes + ` NOT NULL,
    expires ` + t.integer + ` NOT NULL
);
CREATE INDEX IF NOT EXISTS {index} ON {table} (expires);
`)
}

// A shape is what a database says of a table. A missing table has no columns.
type shape struct {
	columns []string // each is a name, a space and a type
	indexed bool     // an index begins with expires
}

// prepare makes the table if it is missing, and checks that the store can use it.
func (t *table) prepare(ctx context.Context) error {
	err := t.transact(ctx, func(ctx context.Context, conn session) error {
		found, err := t.inspect(ctx, conn)
		if err != nil {
			return err
		}
		if found.columns == nil {
			if _, err := conn.ExecContext(ctx, t.schema()); err != nil {
				return fmt.Errorf("it is missing and could not be made, so have its owner run the SQL of weirsql.Schema: %w", err)
			}
			if found, err = t.inspect(ctx, conn); err != nil {
				return err
			}
		}
		if err := t.checkShape(found); err != nil {
			return err
		}
		return t.tryWriting(ctx, conn)
	})
	if sqlState(err) == readOnly {
		return fmt.Errorf("the server is a standby, or else read-only, and the store needs the primary: %w", cmp.Or(errors.Unwrap(err), err))
	}
	return err
}

// checkShape refuses further columns too: such a table is probably somebody
// else's, and the store would delete its rows.
func (t *table) checkShape(found shape) error {
	want := []string{"id " + t.bytes, "value " + t.bytes, "expires " + t.integer}
	if !slices.EqualFunc(slices.Sorted(slices.Values(found.columns)), slices.Sorted(slices.Values(want)), strings.EqualFold) {
		return fmt.Errorf("it has the columns (%s), but the store needs (%s); choose another name with WithTable",
			strings.Join(found.columns, ", "), strings.Join(want, ", "))
	}
	if !found.indexed {
		return errors.New("it has no index on expires; weirsql.Schema gives the SQL that makes one")
	}
	return nil
}

// tryWriting uses each permission that the store needs, on a row that is no client's.
func (t *table) tryWriting(ctx context.Context, conn session) error {
	for _, statement := range []string{
		`INSERT INTO {table} (id, value, expires) VALUES ($1, $1, 0)
			ON CONFLICT (id) DO UPDATE SET value = excluded.value, expires = excluded.expires`,
		`DELETE FROM {table} WHERE id = $1`,
	} {
		if _, err := conn.ExecContext(ctx, t.names.Replace(statement), []byte{0}); err != nil {
			return fmt.Errorf("the store needs id as its primary key, and the right to SELECT, INSERT, UPDATE and DELETE: %w", err)
		}
	}
	return nil
}
