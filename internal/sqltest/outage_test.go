//go:build unix

package sqltest_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirsql "github.com/weir/weir/sql"
)

// An outage returns the database as the limiters reach it, and the ways to fail and mend it.
type outage func(t *testing.T) (d database, fail, mend func())

func restarted(signal syscall.Signal) outage {
	return func(t *testing.T) (database, func(), func()) {
		s := postgresServer(t)
		return newDatabase(t, weirsql.Postgres), func() { s.stop(signal) }, func() { must(t, s.start()) }
	}
}

// sqliteHeldBy is a transaction of the program's own that goes on too long.
func sqliteHeldBy(statements string) outage {
	return func(t *testing.T) (database, func(), func()) {
		if testing.Short() {
			t.Skip("this takes real time")
		}
		d := newDatabase(t, weirsql.SQLite).unsynced()
		own := d.patient().pool(t)
		own.SetMaxOpenConns(1)
		return d, func() { execute(t, own, statements) }, func() { execute(t, own, "ROLLBACK") }
	}
}

var outages = map[string]outage{
	"PostgreSQL frozen": func(t *testing.T) (database, func(), func()) {
		s := postgresServer(t)
		var thaw func()
		return newDatabase(t, weirsql.Postgres), func() { thaw = s.freeze(t) }, func() { thaw() }
	},
	"PostgreSQL restarted": restarted(syscall.SIGINT),
	"PostgreSQL crashed":   restarted(syscall.SIGQUIT),
	"PostgreSQL read-only": func(t *testing.T) (database, func(), func()) {
		s := postgresServer(t)
		return newDatabase(t, weirsql.Postgres), func() { s.setReadOnly(t, "on") }, func() { s.setReadOnly(t, "off") }
	},
	"link frozen": func(t *testing.T) (database, func(), func()) {
		d, network := newDatabase(t, weirsql.Postgres).linked(t)
		return d, func() { network.frozen.Store(true) }, network.mend
	},
	"link cut": func(t *testing.T) (database, func(), func()) {
		d, network := newDatabase(t, weirsql.Postgres).linked(t)
		return d, network.cut, network.mend
	},
	"SQLite held by a writer": sqliteHeldBy("BEGIN IMMEDIATE"),
	"SQLite held by a reader": sqliteHeldBy("BEGIN; SELECT count(*) FROM weir_quotas"),
}

func awaitRecovery(t *testing.T, a weir.Actor) {
	t.Helper()
	eventually(t, "the database answers", func() bool { _, err := a.Usage(t.Context()); return err == nil })
}

func flush(t *testing.T, l *weir.Limiter) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, l.Flush(ctx))
}

func TestInAnOutageThePolicyAppliesAndTheBacklogArrives(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			d, fail, mend := outage(t)
			ctx, log := t.Context(), new(logbook)
			store := d.store(t, weirsql.WithLogger(log.logger()))
			logger := weir.WithLogger(log.logger())
			under := func(policy weir.FailurePolicy, timeout time.Duration) *weir.Limiter {
				return limiter(store, quota(10), weir.WithFailure(policy), weir.WithStoreTimeout(timeout), logger)
			}
			const brief = 150 * time.Millisecond
			// The backlog has a longer timeout, so that a busy machine does not lose it on the way.
			local := under(weir.FailLocal, time.Second)
			ann := local.Key("ann")
			wantLeft(t, ann, 9)
			estimate, err := ann.Take(ctx, 2)
			must(t, err)

			fail()
			mend = sync.OnceFunc(mend)
			defer mend()
			together(5, func(i int) {
				switch i {
				case 0:
					if d, err := under(weir.FailClosed, brief).Key("closed").Take(ctx, 1); d.Allowed || !errors.Is(err, weir.ErrUnavailable) {
						t.Errorf("FailClosed: %+v, %v", d, err)
					}
				case 1:
					if d, _ := under(weir.FailOpen, brief).Key("open").Take(ctx, 1); !d.Allowed || !d.Degraded {
						t.Errorf("FailOpen: %+v", d)
					}
				default: // three failures open the breaker
					if d, _ := local.Key(fmt.Sprint(i)).Take(ctx, 1); !d.Allowed || !d.Degraded {
						t.Errorf("FailLocal: %+v", d)
					}
				}
			})
			if d, _ := ann.Take(ctx, 3); !d.Allowed || !d.Degraded || d.Remaining != 4 {
				t.Errorf("got %+v, want a degraded decision that goes on from the last count", d)
			}
			for _, err := range []error{ann.Settle(ctx, estimate, 4), local.Key("bob").Block(ctx, time.Hour)} {
				if !errors.Is(err, weir.ErrUnavailable) {
					t.Errorf("a call that was kept returned %v", err)
				}
			}

			mend()
			flush(t, local)
			awaitRecovery(t, ann)
			auditor := limiter(d.store(t), quota(10))
			for client, want := range map[string]int{"ann": 1 + 4 + 3, "2": 1, "closed": 0} {
				if got := used(t, auditor.Key(client)); got != want {
					t.Errorf("%s has used %d, want %d", client, got, want)
				}
			}
			if d, err := auditor.Key("bob").Peek(ctx); err != nil || d.Reason() != weir.ReasonBlocked {
				t.Errorf("bob's block did not arrive: %+v, %v", d, err)
			}
			if n := strings.Count(log.String(), "the store is failing\""); n != 1 || strings.Contains(log.String(), "weirsql: expired") {
				t.Errorf("want one line for the outage, got\n%s", log)
			}
		})
	}
}

func TestARestartBetweenCallsFailsNone(t *testing.T) {
	s, d := postgresServer(t), newDatabase(t, weirsql.Postgres)
	ann := limiter(d.store(t), quota(10)).Key("ann")
	wantLeft(t, ann, 9)
	s.stop(syscall.SIGINT)
	must(t, s.start())
	wantLeft(t, ann, 8)
}

func TestTheDefaultTimeoutIsASecond(t *testing.T) {
	d, network := newDatabase(t, weirsql.Postgres).linked(t)
	log := new(logbook)
	ann := weir.MustNew(quota(10), weir.WithName("api"), weir.WithStore(d.store(t)), weir.WithLogger(log.logger())).Key("ann")
	network.frozen.Store(true)
	defer network.mend()
	if got, _ := ann.Take(t.Context(), 1); !got.Degraded || !strings.Contains(log.String(), "no answer from the store in 1s") {
		t.Errorf("got %+v, and the log\n%s", got, log)
	}
}

// Connecting, preparing, reading and writing together take longer than the timeout.
func TestASlowLinkIsNoOutage(t *testing.T) {
	d, network := newDatabase(t, weirsql.Postgres).unsynced().linked(t)
	db := d.pool(t)
	ann := limiter(d.storeOn(t, db), quota(10), weir.WithStoreTimeout(time.Second)).Key("ann")
	db.SetMaxIdleConns(0)
	network.delay.Store(int64(125 * time.Millisecond))
	wantLeft(t, ann, 9)
}

func TestALostAnswerIsNotChargedTwice(t *testing.T) {
	direct := newDatabase(t, weirsql.Postgres)
	d, network := direct.linked(t)
	store, db := d.store(t), direct.pool(t)
	// The write waits for this row, so the answer that is lost is the write's.
	tx, err := db.BeginTx(t.Context(), nil)
	must(t, err)
	name := sha256.Sum256([]byte("api"))
	_, err = tx.Exec("INSERT INTO weir_quotas VALUES ($1, '', 0)", append(name[:16], make([]byte, 16)...))
	must(t, err)
	answer := make(chan error, 1)
	go func() { _, err := store.Apply(t.Context(), keyOf(0), hourly); answer <- err }()
	eventually(t, "the write waits", func() bool { return query[bool](t, db, "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)") })
	network.deaf.Store(true)
	must(t, tx.Rollback())
	eventually(t, "the charge is committed", func() bool { return countRows(t, db) == 1 })
	network.cut()
	network.mend()

	if err := <-answer; err == nil || errors.Is(err, weir.ErrNotApplied) {
		t.Errorf("got %v, want an error that leaves the charge in doubt", err)
	}
	if result, err := store.Apply(t.Context(), keyOf(0), hourly); err != nil || int(result.Left) != 998 {
		t.Errorf("the second call got %+v, %v", result, err)
	}
}

// Two replicas charge the same few clients straight through the store, so each
// answer bounds what the table may hold.
func TestRandomFaultsNeverChargeTwiceOrLoseAnAnsweredCharge(t *testing.T) {
	const replicas, callers, clients, limit = 2, 6, 4, 1_000_000
	direct := newDatabase(t, weirsql.Postgres).unsynced()
	var (
		faults, load      sync.WaitGroup
		over              atomic.Bool
		answered, inDoubt [clients]atomic.Int64
		notApplied        atomic.Int64
	)
	for replica := range replicas {
		d, network := direct.linked(t)
		store := d.store(t)
		faults.Go(func() { misbehave(network, uint64(replica)) })
		for caller := range callers {
			load.Go(func() {
				for n := caller; !over.Load(); n++ {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+caller)*25*time.Millisecond)
					_, err := store.Apply(ctx, keyOf(n%clients), oneOf(limit))
					switch cancel(); {
					case err == nil:
						answered[n%clients].Add(1)
					case errors.Is(err, weir.ErrNotApplied):
						notApplied.Add(1)
						time.Sleep(5 * time.Millisecond)
					default:
						inDoubt[n%clients].Add(1)
					}
				}
			})
		}
	}
	faults.Wait()
	over.Store(true)
	load.Wait()

	auditor := direct.store(t)
	for client := range clients {
		result, err := auditor.Apply(t.Context(), keyOf(client), oneOf(limit))
		must(t, err)
		least, stored := answered[client].Load(), limit-1-result.Left
		if most := least + inDoubt[client].Load(); stored < least || stored > most {
			t.Errorf("client %d has %d charges, want %d to %d", client, stored, least, most)
		}
	}
	if notApplied.Load() == 0 || answered[0].Load() == 0 {
		t.Errorf("%d calls met a fault and %d passed, so this test shows nothing", notApplied.Load(), answered[0].Load())
	}
}

// misbehave puts a link through faults in an order that the seed fixes.
func misbehave(network *link, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	faults := slices.Repeat([]func(){
		network.cut,
		func() { network.frozen.Store(true) },
		func() { network.deaf.Store(true) },
		func() { network.delay.Store(int64(20 * time.Millisecond)) },
	}, 3)
	for _, i := range random.Perm(len(faults)) {
		time.Sleep(time.Duration(random.Int64N(int64(250 * time.Millisecond))))
		faults[i]()
		time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
		network.mend()
	}
}
