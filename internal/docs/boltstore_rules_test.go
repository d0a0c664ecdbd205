package docs_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirstore"
	"github.com/weir/weir/core/weirtest"
)

// openBolt does not wait for the disk, which only a crash of the machine would show.
func openBolt(t *testing.T, directory string) *bbolt.DB {
	t.Helper()
	db, err := bbolt.Open(filepath.Join(directory, "weir.db"), 0o600, &bbolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestBoltStore(t *testing.T) {
	weirtest.TestStore(t, func(t *testing.T) weir.Store {
		return weirstore.New(BoltValues{openBolt(t, t.TempDir())})
	})
}

var oneAnHour = driver.Op{Cost: 1, Plan: driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: 1, Per: int64(time.Hour)}})}

func boltAdmits(t *testing.T, db *bbolt.DB, limiter string, client byte) bool {
	t.Helper()
	result, err := weirstore.New(BoltValues{db}).Apply(t.Context(), weir.StoreKey{Limiter: limiter, Client: [16]byte{client}}, oneAnHour)
	if err != nil {
		t.Fatal(err)
	}
	return result.Wait == 0
}

func TestBoltStateSurvivesReopening(t *testing.T) {
	directory := t.TempDir()
	for run, want := range []bool{true, false} {
		db := openBolt(t, directory)
		store := weirstore.New(BoltValues{db})
		limiter := weir.MustNew(weir.Window(1, time.Hour), weir.WithName("login"), weir.WithStore(store), weir.WithStoreTimeout(5*time.Second))
		if d, err := limiter.Key("ada").Take(t.Context(), 1); err != nil || d.Degraded || d.Allowed != want {
			t.Fatalf("run %d: got %+v, %v; want allowed to be %t", run, d, err, want)
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBoltKeepsLimitersOfAnyNameApart(t *testing.T) {
	db := openBolt(t, t.TempDir())
	names := []string{"", "a", "ab", "a\x00", "\xff/é", strings.Repeat("a", bbolt.MaxKeySize+1)}
	for i, name := range names {
		if !boltAdmits(t, db, name, 0) {
			t.Fatalf("name %d shares a budget", i)
		}
	}
	for cleared := range names {
		if err := (BoltValues{db}).Clear(t.Context(), names[cleared]); err != nil {
			t.Fatal(err)
		}
		for i, name := range names {
			if got := boltAdmits(t, db, name, 0); got != (i == cleared) {
				t.Errorf("after clearing name %d, name %d admits: %t", cleared, i, got)
			}
		}
	}
}

func TestBoltSweepsOnlyWhatHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := openBolt(t, t.TempDir())
		sweepLeaves := func(want int) {
			t.Helper()
			var got int
			err := errors.Join(BoltValues{db}.Sweep(time.Now()), db.View(func(tx *bbolt.Tx) error {
				got = tx.Bucket(boltBucket).Stats().KeyN
				return nil
			}))
			if err != nil || got != want {
				t.Errorf("a sweep left %d records, %v; want %d", got, err, want)
			}
		}
		time.Sleep(time.Second / 2) // so that the records expire between two seconds
		for client := range byte(200) {
			boltAdmits(t, db, "early", client)
		}
		time.Sleep(time.Hour - 1)
		boltAdmits(t, db, "late", 0)
		sweepLeaves(201)
		time.Sleep(time.Second)
		sweepLeaves(1)
	})
}

func TestBoltSaysWhenNothingWasApplied(t *testing.T) {
	db := openBolt(t, t.TempDir())
	store := weirstore.New(BoltValues{db})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := store.Apply(ended, weir.StoreKey{Limiter: "login"}, oneAnHour); !errors.Is(err, weir.ErrNotApplied) || !boltAdmits(t, db, "login", 0) {
		t.Errorf("after the context ended: got %v, want ErrNotApplied and no charge", err)
	}
	db.Close()
	if _, err := store.Apply(t.Context(), weir.StoreKey{Limiter: "login"}, oneAnHour); !errors.Is(err, weir.ErrNotApplied) {
		t.Errorf("on a closed file: got %v, want ErrNotApplied", err)
	}
}
