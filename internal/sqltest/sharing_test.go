//go:build unix

package sqltest_test

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	weirsql "github.com/weir/weir/sql"
)

// keyOf is that of client i.
func keyOf(i int) weir.StoreKey {
	return weir.StoreKey{Limiter: "api", Client: [16]byte{byte(i), byte(i >> 8)}}
}

func oneOf(perHour int64) driver.Op {
	return driver.Op{Cost: 1, Plan: driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: perHour, Per: int64(time.Hour)}})}
}

var hourly = oneOf(1000)

// storeOnOne returns a store with one connection, which a test can keep from it.
func (d database) storeOnOne(t *testing.T) (*weirsql.Store, *sql.DB) {
	db := d.pool(t)
	db.SetMaxOpenConns(1)
	return d.storeOn(t, db), db
}

func TestConcurrentCallsShareATransaction(t *testing.T) {
	const callers = 64
	eachDatabase(t, func(t *testing.T, d database) {
		store, db := d.storeOnOne(t)
		held, err := db.Conn(t.Context())
		must(t, err)
		var asking sync.WaitGroup
		asking.Add(callers)
		go func() { asking.Wait(); runtime.Gosched(); _ = held.Close() }()

		// A transaction reads the clock once.
		var mu sync.Mutex
		transactions := map[int64]bool{}
		together(callers, func(i int) {
			asking.Done()
			result, err := store.Apply(t.Context(), keyOf(i%32), hourly)
			if err != nil || result.Wait != 0 {
				t.Errorf("Take: %+v, %v", result, err)
			}
			mu.Lock()
			defer mu.Unlock()
			transactions[result.At] = true
		})
		if len(transactions) > callers/8 {
			t.Errorf("%d calls took %d transactions", callers, len(transactions))
		}
		if result, err := store.Apply(t.Context(), keyOf(7), hourly); err != nil || int(result.Left) != 997 {
			t.Errorf("a client's third call got %+v, %v", result, err)
		}
	})
}

func TestACallThatGaveUpIsNeverApplied(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store, db := d.unsynced().storeOnOne(t)
		held, err := db.Conn(t.Context())
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		together(8, func(int) {
			if _, err := store.Apply(ctx, keyOf(0), hourly); !errors.Is(err, weir.ErrNotApplied) {
				t.Errorf("got %v, want ErrNotApplied", err)
			}
		})
		must(t, held.Close())
		if result, err := store.Apply(t.Context(), keyOf(0), hourly); err != nil || int(result.Left) != 999 {
			t.Errorf("the first call that went through got %+v, %v", result, err)
		}
	})
}

func TestTheConnectionComesBackAsItWas(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		settings := `SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) || (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') FROM pg_settings`
		if d.dialect == weirsql.SQLite {
			settings = `SELECT concat_ws(' ', timeout, journal_mode, synchronous, locking_mode, user_version, auto_vacuum) FROM pragma_busy_timeout,
				pragma_journal_mode, pragma_synchronous, pragma_locking_mode, pragma_user_version, pragma_auto_vacuum`
		}
		db := d.patient().pool(t)
		db.SetMaxOpenConns(1)
		before := query[string](t, db, settings)
		l := limiter(d.storeOn(t, db), quota(5))
		wantLeft(t, l.Key("ann"), 4)
		must(t, l.Clear(t.Context()))
		if after := query[string](t, db, settings); after != before {
			t.Errorf("the settings were\n%s\nand are\n%s", before, after)
		}
		if rows := countRows(t, d.patient().pool(t)); rows != 1 {
			t.Errorf("another connection sees %d rows after Clear, want only its mark", rows)
		}
	})
}

// Each replica takes the clients in its own order, so that locks taken in the order
// of arrival would deadlock.
func TestReplicasThatCompeteForRowsLoseNoCharge(t *testing.T) {
	const replicas, callers, clients = 3, 8, 12
	check := func(t *testing.T, d database) {
		var limiters [replicas]*weir.Limiter
		for i := range limiters {
			limiters[i] = limiter(d.unsynced().store(t), quota(1000))
		}
		together(replicas*callers, func(caller int) {
			replica := caller % replicas
			for i := range clients {
				client := (caller + i*[]int{1, 5, 11}[replica]) % clients
				if d, err := limiters[replica].Key(strconv.Itoa(client)).Take(t.Context(), 1); err != nil || !d.Allowed {
					t.Errorf("Take: %+v, %v", d, err)
				}
			}
		})
		for client := range clients {
			if got := used(t, limiters[0].Key(strconv.Itoa(client))); got != replicas*callers {
				t.Errorf("client %d has used %d, want %d", client, got, replicas*callers)
			}
		}
	}
	eachDatabase(t, check)
	t.Run("serializable", func(t *testing.T) {
		check(t, newDatabase(t, weirsql.Postgres).with("default_transaction_isolation=serializable"))
	})
	t.Run("SQLite-WAL", func(t *testing.T) { check(t, newDatabase(t, weirsql.SQLite).writeAhead()) })
}

func TestALockedRowHoldsUpOnlyItsClient(t *testing.T) {
	d := newDatabase(t, weirsql.Postgres)
	l, db := limiter(d.store(t), quota(5)), d.pool(t)
	wantLeft(t, l.Key("ann"), 4)
	tx, err := db.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = tx.Exec("SELECT FROM weir_quotas FOR UPDATE")
	must(t, err)

	var ann sync.WaitGroup
	ann.Go(func() { _, err = l.Key("ann").Take(t.Context(), 1) })
	eventually(t, "ann waits for the lock", func() bool { return query[bool](t, db, "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)") })
	wantLeft(t, l.Key("bob"), 4)
	must(t, tx.Rollback())
	ann.Wait()
	must(t, err)
	wantLeft(t, l.Key("ann"), 2)
}
