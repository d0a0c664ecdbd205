//go:build unix

package sqltest_test

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"os"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirsql "github.com/weir/weir/sql"
)

// A sample is a table as a release wrote it. It is in users' databases, so never
// edit or remove one.
type sample struct {
	Schema map[string]string // by dialect
	Rows   map[string]struct{ ID, Value string }
}

func readSample(t *testing.T) (s sample) {
	text, err := os.ReadFile("testdata/format-v1.json")
	must(t, err)
	must(t, json.Unmarshal(text, &s))
	if len(s.Rows) != len(histories) {
		t.Fatalf("the sample has %d rows, want %d", len(s.Rows), len(histories))
	}
	return s
}

// A history is how a user of the limiter "api" came by a row, from midnight UTC on
// 1 January 2030, and how long a further cost of 1 must wait 20 seconds after it.
type history struct {
	rate weir.Rate
	play func(*testing.T, weir.Actor, *weirtest.Clock)
	wait time.Duration
}

func spend(t *testing.T, a weir.Actor, cost int) weir.Decision {
	d, err := a.TryAcquire(t.Context(), cost)
	if err != nil || !d.Allowed {
		t.Fatalf("TryAcquire: %+v, %v", d, err)
	}
	return d
}

var histories = map[string]history{
	"42": {weir.Window(3, time.Minute), func(t *testing.T, a weir.Actor, clock *weirtest.Clock) {
		spend(t, a, 1)
		clock.Advance(10 * time.Second)
		spend(t, a, 2)
	}, 40 * time.Second},
	"bucket": {weir.Bucket(1, time.Minute, 5), func(t *testing.T, a weir.Actor, _ *weirtest.Clock) { spend(t, a, 5) }, 40 * time.Second},
	"debt": {weir.Bucket(1, time.Minute, 5), func(t *testing.T, a weir.Actor, _ *weirtest.Clock) {
		must(t, a.Settle(t.Context(), spend(t, a, 1), 8))
	}, 220 * time.Second},
	"calendar": {weir.Calendar(1e12, weir.Monthly, time.Time{}), func(t *testing.T, a weir.Actor, _ *weirtest.Clock) {
		spend(t, a, 1e12)
	}, 31*24*time.Hour - 20*time.Second},
	"joined": {weir.Window(9, time.Minute).And(weir.Calendar(2, weir.Daily, time.Time{})), func(t *testing.T, a weir.Actor, _ *weirtest.Clock) {
		spend(t, a, 2)
	}, 24*time.Hour - 20*time.Second},
	"blocked": {weir.Window(3, time.Minute), func(t *testing.T, a weir.Actor, _ *weirtest.Clock) {
		must(t, a.Block(t.Context(), 15*time.Minute))
	}, 880 * time.Second},
	"place": {weir.InFlight(1), func(t *testing.T, a weir.Actor, _ *weirtest.Clock) { spend(t, a, 1) }, time.Second},
}

func unhex(t *testing.T, text string) []byte {
	decoded, err := hex.DecodeString(text)
	must(t, err)
	return decoded
}

func TestVersionOneIsRead(t *testing.T) {
	s := readSample(t)
	eachDatabase(t, func(t *testing.T, d database) {
		db, clock := d.unsynced().patient().pool(t), weirtest.NewClock()
		execute(t, db, s.Schema[d.dialect.String()])
		for _, row := range s.Rows {
			execute(t, db, "INSERT INTO weir_quotas VALUES ($1, $2, $3)", unhex(t, row.ID), unhex(t, row.Value), time.Now().Add(time.Hour).Unix())
		}
		store := d.storeOn(t, db)
		clock.Advance(20 * time.Second)
		for user, h := range histories {
			got, err := limiter(store, h.rate, weir.WithClock(clock.Now)).User(user).Take(t.Context(), 1)
			if err != nil || got.RetryAfter != h.wait {
				t.Errorf("%s: got %+v, %v; want a wait of %v", user, got, err, h.wait)
			}
		}
	})
}

func TestVersionOneIsWritten(t *testing.T) {
	s := readSample(t)
	eachDatabase(t, func(t *testing.T, d database) {
		if got := weirsql.Schema(d.dialect, ""); got != s.Schema[d.dialect.String()] {
			t.Errorf("the schema is now\n%s", got)
		}
		store, db := d.unsynced().storeOnOne(t)
		for user, h := range histories {
			if strings.Contains(h.rate.String(), "calendar") {
				continue // it is a ledger now, of which core/weirstore has a sample
			}
			clock := weirtest.NewClock()
			h.play(t, limiter(store, h.rate, weir.WithClock(clock.Now)).User(user), clock)
			got, want := query[[]byte](t, db, "SELECT value FROM weir_quotas WHERE id = $1", unhex(t, s.Rows[user].ID)), unhex(t, s.Rows[user].Value)
			if user == "place" && len(got) == len(want) { // its id is random, and so its checksum
				copy(got[len(got)-20:], want[len(want)-20:][:8])
				got = sealed(got[:len(got)-4])
			}
			if string(got) != string(want) {
				t.Errorf("%s is stored as %x", user, got)
			}
		}
	})
}

func sealed(value []byte) []byte {
	return binary.LittleEndian.AppendUint32(value, crc32.ChecksumIEEE(value))
}

func TestADamagedRowCostsOnlyItsClient(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		damages := []string{"value = substr(value, 1, 30)", "value = substr(value, 2)", "value = 'not a value'"}
		if d.dialect == weirsql.SQLite { // whose columns hold any type
			damages = append(damages, "value = 1.5, expires = 'soon'")
		}
		db, log := d.unsynced().patient().pool(t), new(logbook)
		l := limiter(d.storeOn(t, db, weirsql.WithLogger(log.logger())), quota(100))
		wantLeft(t, l.User("42"), 99)
		for i, damage := range damages {
			wantLeft(t, l.User("bob"), 99-i)
			execute(t, db, "UPDATE weir_quotas SET "+damage+" WHERE id = $1", unhex(t, readSample(t).Rows["42"].ID))
			wantLeft(t, l.User("42"), 98-i) // this process puts the count back
			if n := strings.Count(log.String(), "damaged"); n != i+1 {
				t.Fatalf("after %s, the log is\n%s", damage, log)
			}
		}
	})
}
