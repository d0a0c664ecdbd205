//go:build unix

package sqltest_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirstore"
	weirsql "github.com/weir/weir/sql"
)

// baseline is the obvious store: a transaction for each decision, on the same table
// and with the same arithmetic. Its statements are prepared, it has a connection
// for each caller on PostgreSQL, and its callers queue in the process on SQLite.
type baseline struct {
	db          *sql.DB
	turn        *sync.Mutex // nil on PostgreSQL
	read, write *sql.Stmt
}

func newBaseline(b *testing.B, d database) weir.Store {
	read := `INSERT INTO baseline AS stored VALUES ($1, '', 0) ON CONFLICT (id) DO UPDATE SET expires = stored.expires RETURNING value`
	write := `UPDATE baseline SET value = $1, expires = $2 WHERE id = $3`
	var values baseline
	if d.dialect == weirsql.SQLite {
		d, values.turn = d.with("_txlock=immediate"), new(sync.Mutex)
		read = `SELECT value FROM baseline WHERE id = $1`
		write = `INSERT INTO baseline (value, expires, id) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET value = excluded.value, expires = excluded.expires`
	}
	values.db = d.pool(b)
	values.db.SetMaxIdleConns(64)
	execute(b, values.db, weirsql.Schema(d.dialect, "baseline"))
	var err error
	values.read, err = values.db.Prepare(read)
	must(b, err)
	values.write, err = values.db.Prepare(write)
	must(b, err)
	return weirstore.New(values)
}

func (v baseline) Update(_ context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	if v.turn != nil {
		v.turn.Lock()
		defer v.turn.Unlock()
	}
	tx, err := v.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	id := append(make([]byte, 16), key.Client[:]...)
	var value []byte
	if err := tx.Stmt(v.read).QueryRow(id).Scan(&value); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if write := change(value, time.Now()); write.Value != nil {
		if _, err := tx.Stmt(v.write).Exec(write.Value, write.Expires.Unix(), id); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (baseline) Clear(context.Context, string) error { return errors.ErrUnsupported }

// A load is callers who each make one allowed decision after another.
type load struct {
	limiter *weir.Limiter
	clients int64 // taken in turn; 0 for a new one each time
	next    atomic.Int64

	mu      sync.Mutex
	waits   []time.Duration
	elapsed time.Duration
}

const warmUp = 1000

func newLoad(b *testing.B, store weir.Store, clients int64) *load {
	l := &load{limiter: limiter(store, quota(1e9)), clients: clients}
	l.run(b, 64, func() bool { return l.next.Load() < max(clients, 256) }) // makes the rows and the connections
	// A write-ahead log is slower to sync until it has grown to its 1,000 pages.
	l.run(b, 1, func() bool { return l.next.Load() < max(clients, 256)+warmUp })
	l.waits, l.elapsed = nil, 0
	return l
}

func (l *load) run(b *testing.B, callers int, goOn func() bool) {
	start := time.Now()
	together(callers, func(int) {
		var waits []time.Duration
		for goOn() {
			client := l.next.Add(1)
			if l.clients > 0 {
				client %= l.clients
			}
			asked := time.Now()
			if d, err := l.limiter.Key(strconv.FormatInt(client, 10)).Take(b.Context(), 1); err != nil || !d.Allowed {
				b.Errorf("Take: %+v, %v", d, err)
				break
			}
			waits = append(waits, time.Since(asked))
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waits = append(l.waits, waits...)
	})
	l.elapsed += time.Since(start)
}

// round is short, so that loads which take turns meet the same noise.
func (l *load) round(b *testing.B, callers int) {
	end := time.Now().Add(250 * time.Millisecond)
	l.run(b, callers, func() bool { return time.Now().Before(end) })
}

func (l *load) perSecond() float64 { return float64(len(l.waits)) / l.elapsed.Seconds() }

// wait returns a quantile of the waits, in milliseconds.
func (l *load) wait(quantile float64) float64 {
	slices.Sort(l.waits)
	return l.waits[int(quantile*float64(len(l.waits)-1))].Seconds() * 1000
}

// eachSetup runs with every commit synced to the disk.
func eachSetup(b *testing.B, run func(b *testing.B, fresh func() database)) {
	b.Run("SQLite", func(b *testing.B) { run(b, func() database { return newDatabase(b, weirsql.SQLite) }) })
	b.Run("SQLite-WAL", func(b *testing.B) {
		run(b, func() database {
			return newDatabase(b, weirsql.SQLite).writeAhead().with(sqliteSetting("synchronous", "FULL"))
		})
	})
	b.Run("PostgreSQL", func(b *testing.B) { run(b, func() database { return newDatabase(b, weirsql.Postgres) }) })
}

// BenchmarkDecision gives the store and the baseline a round each in every iteration.
func BenchmarkDecision(b *testing.B) {
	eachSetup(b, func(b *testing.B, fresh func() database) {
		for _, c := range []struct {
			name    string
			callers int
			clients int64
		}{{"lone", 1, 1000}, {"64", 64, 1000}, {"64-new-clients", 64, 0}, {"64-one-client", 64, 1}} {
			b.Run(c.name, func(b *testing.B) {
				store, plain := newLoad(b, fresh().store(b), c.clients), newLoad(b, newBaseline(b, fresh()), c.clients)
				for b.Loop() {
					store.round(b, c.callers)
					plain.round(b, c.callers)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(store.perSecond(), "decisions/s")
				b.ReportMetric(store.perSecond()/plain.perSecond(), "x-baseline")
				b.ReportMetric(store.wait(0.5), "median-ms")
				b.ReportMetric(plain.wait(0.5), "baseline-median-ms")
			})
		}
	})
}

// BenchmarkRows compares decisions for new clients, whose ids fall all over the
// index, in a table of a hundred thousand rows and one of a million.
func BenchmarkRows(b *testing.B) {
	eachSetup(b, func(b *testing.B, fresh func() database) {
		var lone, crowd [2]*load
		for i, rows := range []int{100_000, 1_000_000} {
			d := fresh()
			store := d.store(b)
			d.fill(b, rows, time.Now().Add(time.Hour))
			lone[i], crowd[i] = newLoad(b, store, 0), newLoad(b, store, 0)
			crowd[i].next.Add(1 << 40)
		}
		for b.Loop() {
			for i := range 2 {
				lone[i].round(b, 1)
				crowd[i].round(b, 64)
			}
		}
		b.ReportMetric(0, "ns/op")
		for i, size := range []string{"100k", "1M"} {
			b.ReportMetric(lone[i].wait(0.5), fmt.Sprint("lone-ms-", size))
			b.ReportMetric(crowd[i].perSecond(), fmt.Sprint("decisions/s-", size))
		}
	})
}

// BenchmarkRowSize counts the indexes too.
func BenchmarkRowSize(b *testing.B) {
	const clients = 100_000
	for _, dialect := range dialects {
		b.Run(dialect.String(), func(b *testing.B) {
			d := newDatabase(b, dialect)
			d.store(b)
			d.fill(b, clients, time.Now().Add(time.Hour))
			size := "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
			if dialect == weirsql.Postgres {
				size = "SELECT pg_total_relation_size('weir_quotas')"
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(query[float64](b, d.pool(b), size)/clients, "B/client")
		})
	}
}

// BenchmarkSweep has 64 callers decide until a million expired rows are gone.
func BenchmarkSweep(b *testing.B) {
	eachSetup(b, func(b *testing.B, fresh func() database) {
		for b.Loop() {
			d := fresh()
			store, db := d.store(b), d.patient().pool(b)
			d.fill(b, 1_000_000, time.Now().Add(-time.Hour))
			l := newLoad(b, store, 1000)
			for query[bool](b, db, "SELECT min(expires) < $1 FROM weir_quotas", time.Now().Unix()) {
				l.round(b, 64)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(l.elapsed.Seconds(), "seconds")
			b.ReportMetric(l.perSecond(), "decisions/s")
			b.ReportMetric(l.wait(0.99), "p99-ms")
			b.ReportMetric(l.wait(1), "longest-ms")
		}
	})
}

// BenchmarkOwnWrites is a program's own writes to a SQLite file, with the usual busy
// timeout, while a store on its pool, and perhaps others, work as fast as they can.
func BenchmarkOwnWrites(b *testing.B) {
	for _, c := range []struct{ stores, callers int }{{1, 1}, {1, 64}, {2, 64}, {3, 1}, {3, 64}} {
		b.Run(fmt.Sprintf("%d-stores-%d-callers", c.stores, c.callers), func(b *testing.B) {
			d := newDatabase(b, weirsql.SQLite)
			own := d.with(sqliteSetting("busy_timeout", "5000")).pool(b)
			execute(b, own, "CREATE TABLE orders (n integer)")
			var over atomic.Bool
			var loads sync.WaitGroup
			all := []*load{newLoad(b, d.storeOn(b, own), 100)}
			for len(all) < c.stores {
				all = append(all, newLoad(b, d.store(b), 100))
			}
			for _, l := range all {
				loads.Go(func() { l.run(b, c.callers, func() bool { return !over.Load() }) })
			}
			var writes load
			var failed float64
			for b.Loop() {
				time.Sleep(20 * time.Millisecond)
				asked := time.Now()
				if _, err := own.Exec("INSERT INTO orders VALUES (1)"); err != nil {
					failed++
				}
				writes.waits = append(writes.waits, time.Since(asked))
			}
			over.Store(true)
			loads.Wait()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(writes.wait(0.5), "median-ms")
			b.ReportMetric(writes.wait(1), "longest-ms")
			b.ReportMetric(failed, "failed")
			var decisions float64
			for _, l := range all {
				decisions += l.perSecond()
			}
			b.ReportMetric(decisions, "decisions/s")
		})
	}
}
