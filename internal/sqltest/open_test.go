//go:build unix

package sqltest_test

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func (d database) openError(t *testing.T, opts ...weirsql.Option) error {
	_, err := weirsql.Open(t.Context(), d.pool(t), d.dialect, opts...)
	return err
}

func TestNamesStayText(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		db := d.unsynced().patient().pool(t)
		execute(t, db, "CREATE TABLE orders (n integer)")
		for _, table := range []string{
			`x"; DROP TABLE orders; --`, `it's $1 ? :a \`, "{table}{index}", "public.orders", "Quota Größe", "select", strings.Repeat("n", 55),
		} {
			store := d.storeOn(t, db, weirsql.WithTable(table))
			d.storeOn(t, db, weirsql.WithTable(table)) // finds it again
			kept := limiter(store, quota(5)).Key("ann")
			wantLeft(t, kept, 4)
			for _, name := range []string{`'); DROP TABLE orders; --`, "%", "api\x00\xff", strings.Repeat("long", 2000)} {
				l := limiter(store, quota(5), weir.WithName(name))
				wantLeft(t, l.Key("ann"), 4)
				must(t, l.Clear(t.Context()))
			}
			wantLeft(t, kept, 3)
			if rows := query[int](t, db, `SELECT count(*) FROM "`+strings.ReplaceAll(table, `"`, `""`)+`"`); rows != 5 {
				t.Errorf("the table %q has %d rows, want 1 and the mark of each Clear", table, rows)
			}
		}
		execute(t, db, "INSERT INTO orders VALUES (1)")
	})
}

func TestOpenRefusesWrongArguments(t *testing.T) {
	d := newDatabase(t, weirsql.SQLite)
	for _, name := range []string{"", strings.Repeat("n", 56), "a\x00b", "\xff"} {
		wantError(t, d.openError(t, weirsql.WithTable(name)), "the table's name", "1 to 55 bytes")
	}
	wantError(t, d.openError(t, nil), "Option is nil")
	_, err := weirsql.Open(t.Context(), nil, weirsql.SQLite)
	wantError(t, err, "database is nil")
	_, err = weirsql.Open(t.Context(), d.pool(t), 0)
	wantError(t, err, "Dialect(0) is neither")
}

func TestOpenNamesTheDialectWhenItIsTheWrongOne(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		wrong := weirsql.SQLite + weirsql.Postgres - d.dialect
		_, err := weirsql.Open(t.Context(), d.pool(t), wrong)
		wantError(t, err, wrong.String())
	})
}

func TestOpenRefusesATableOfAnotherShape(t *testing.T) {
	for name, c := range map[string]struct{ old, changed, message string }{
		"another column":   {"value", "amount", "amount"},
		"a further column": {"expires ", "note text, expires ", "WithTable"},
		"another type":     {"expires ", "expires text, n ", "expires text"},
		"no primary key":   {" PRIMARY KEY", "", "primary key"},
		"no index":         {"(expires)", "(value)", "no index on expires"},
	} {
		t.Run(name, func(t *testing.T) {
			eachDatabase(t, func(t *testing.T, d database) {
				d = d.unsynced()
				execute(t, d.pool(t), strings.Replace(weirsql.Schema(d.dialect, ""), c.old, c.changed, 1))
				err := d.openError(t)
				if wantError(t, err, `table "weir_quotas"`); err != nil && !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(c.message)) {
					t.Errorf("got %v, want %q in it", err, c.message)
				}
			})
		})
	}
}

func TestOpenNeedsFourRightsAndNoMore(t *testing.T) {
	owner, guest := newDatabase(t, weirsql.Postgres), newDatabase(t, weirsql.Postgres)
	userOf := func(d database) string {
		source, err := url.Parse(d.source)
		must(t, err)
		return source.User.Username()
	}
	db, schema, user := owner.pool(t), userOf(owner), userOf(guest)
	guest = guest.with("search_path=" + schema)
	execute(t, db, "GRANT USAGE ON SCHEMA "+schema+" TO "+user)
	wantError(t, guest.openError(t), "could not be made", "weirsql.Schema", "permission denied")

	execute(t, db, weirsql.Schema(weirsql.Postgres, ""))
	const grant = "GRANT SELECT, INSERT, UPDATE, DELETE ON weir_quotas TO "
	for _, right := range []string{"SELECT", "INSERT", "UPDATE", "DELETE"} {
		execute(t, db, grant+user+"; REVOKE "+right+" ON weir_quotas FROM "+user)
		wantError(t, guest.openError(t), "SELECT, INSERT, UPDATE and DELETE", "permission denied")
	}
	execute(t, db, grant+user)
	owner.fill(t, 1, time.Now().Add(-time.Hour))
	l := limiter(guest.store(t), quota(5))
	wantLeft(t, l.Key("ann"), 4)
	eventually(t, "the expired row is gone", func() bool { return countRows(t, db) == 1 })
	must(t, l.Clear(t.Context()))
}

func TestOpenRefusesADatabaseThatIsReadOnly(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		d.unsynced().store(t)
		if d.dialect == weirsql.SQLite {
			wantError(t, database{d.dialect, "file:" + d.source + "?mode=ro"}.openError(t), "readonly")
		} else {
			wantError(t, d.with("default_transaction_read_only=on").openError(t), "read-only")
		}
	})
}

func TestADatabaseInMemoryNeedsAPoolOfOne(t *testing.T) {
	d := database{weirsql.SQLite, ":memory:"}
	wantError(t, d.openError(t), "SetMaxOpenConns(1)")
	store, _ := d.storeOnOne(t)
	wantLeft(t, limiter(store, quota(5)).Key("ann"), 4)
}

func TestOpenWaitsForALockOnlyAsLongAsItsContext(t *testing.T) {
	d := newDatabase(t, weirsql.SQLite).patient()
	own := d.pool(t)
	execute(t, own, "BEGIN IMMEDIATE")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := weirsql.Open(ctx, d.pool(t), d.dialect); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestReplicasMakeTheTableTogether(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		var pools [8]*sql.DB
		for i := range pools {
			pools[i] = d.unsynced().pool(t)
			must(t, pools[i].Ping())
		}
		together(len(pools), func(i int) {
			if _, err := weirsql.Open(t.Context(), pools[i], d.dialect); err != nil {
				t.Error(err)
			}
		})
		if rows := countRows(t, pools[0]); rows != 0 {
			t.Errorf("Open left %d rows", rows)
		}
	})
}
