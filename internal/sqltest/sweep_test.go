//go:build unix

package sqltest_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

func TestExpiredRowsGoInStepsAndOthersStay(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes real time")
	}
	const expired, live = 5000, 100
	eachDatabase(t, func(t *testing.T, d database) {
		d = d.unsynced()
		l, db := limiter(d.store(t), quota(5)), d.patient().pool(t)
		d.fill(t, expired, time.Now().Add(-time.Minute))
		d.fill(t, live, time.Now().Add(time.Hour))
		// Each row of the log is the time at which one was deleted.
		execute(t, db, "CREATE TABLE deletions (at text)")
		if d.dialect == weirsql.Postgres {
			execute(t, db, `CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO deletions VALUES (now()); RETURN NULL; END';
				CREATE TRIGGER note AFTER DELETE ON weir_quotas FOR EACH ROW EXECUTE FUNCTION note()`)
		} else {
			execute(t, db, `CREATE TRIGGER note AFTER DELETE ON weir_quotas BEGIN INSERT INTO deletions VALUES (unixepoch('subsec')); END`)
		}

		wantLeft(t, l.Key("ann"), 4)
		eventually(t, "the expired rows are gone", func() bool { return countRows(t, db) <= live+1 })
		if rows := countRows(t, db); rows != live+1 {
			t.Errorf("%d rows are left, want %d", rows, live+1)
		}
		if most := query[int](t, db, "SELECT count(*) FROM deletions GROUP BY at ORDER BY 1 DESC LIMIT 1"); most > 500 {
			t.Errorf("one statement deleted %d rows", most)
		}
		wantLeft(t, l.Key("ann"), 3)
	})
}

func TestARowExpiresWithinAMinuteOfItsState(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store, db := d.unsynced().storeOnOne(t)
		ann := limiter(store, weir.Window(5, time.Hour)).Key("ann")
		want := func(lasts time.Duration, since time.Time) {
			t.Helper()
			expires := time.Unix(query[int64](t, db, "SELECT expires FROM weir_quotas"), 0)
			if expires.Before(since.Add(lasts)) || expires.After(time.Now().Add(lasts+time.Minute)) {
				t.Errorf("the row expires in %v, want %v and up to a minute", time.Until(expires), lasts)
			}
		}
		start := time.Now()
		wantLeft(t, ann, 4)
		want(time.Hour, start)
		must(t, ann.Block(t.Context(), 48*time.Hour))
		want(48*time.Hour, start)
		must(t, ann.Reset(t.Context()))
		if kept := query[int](t, db, "SELECT count(*) FROM weir_quotas WHERE expires > 0 OR length(value) > 0"); kept != 0 {
			t.Error("Reset left a row that is not due to be removed")
		}
	})
}

func TestClearRemovesAllOfOneLimiter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store, db := d.unsynced().storeOnOne(t)
		d.unsynced().fill(t, 1100, time.Now().Add(time.Hour))
		const others = 20
		for i := range others {
			wantLeft(t, limiter(store, quota(5), weir.WithName("api"+strconv.Itoa(i))).Key("ann"), 4)
		}
		must(t, limiter(store, quota(5)).Clear(t.Context()))
		if rows := countRows(t, db); rows != others+1 {
			t.Errorf("%d rows are left, want %d and the mark", rows, others)
		}
	})
}

func TestASweepThatFailsIsLogged(t *testing.T) {
	d, log := newDatabase(t, weirsql.Postgres), new(logbook)
	ann := limiter(d.store(t, weirsql.WithLogger(log.logger())), quota(5)).Key("ann")
	execute(t, d.pool(t), "REVOKE DELETE ON weir_quotas FROM CURRENT_USER")
	eventually(t, "the failure is logged", func() bool {
		used(t, ann)
		return strings.Contains(log.String(), "expired rows could not be removed") && strings.Contains(log.String(), "permission denied")
	})
}
