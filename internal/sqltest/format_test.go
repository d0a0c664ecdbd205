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
				continue // it is a ledger now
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

// ledgerSample is a value as a release wrote it, so it is never edited. Its client spent 30 on
// 1 January 2030, and a day later spent 12 and was granted 500 under the id "paid".
const ledgerSample = "01000024c7c736471a00000000000000000035010000000000000087cbc7b91246000000000000000000000000000000000700000000000000000000" +
	"00000000000000000000000000000000000000000301b8dfec100001b8dac5b40001b8dac5b40001b8dac5b400000000000000030102000000000000" +
	"01b8dfec10000497a1e03c00000000000000002a00000000000003e800000000000001f4000000000000000000000000000000000000000000000000" +
	"0000000000000000000000002a000000000000000001b8dfec100001b8dfec100001b8e5126c00000000000000000c00000000000000640000000000" +
	"00000000000000000000000001b8dac5b40001b8dac5b400000000000000001e00000000000000000000000000000000268ad70eb5bc47370f322b42" +
	"3ee8947101b8dfec100001b8dfec1000000000000000000c03000000000000000000010000000101268ad70eb5bc473701b8dfec100001b8dfec1000" +
	"00000000000001f48100000000000000000001000000010143eeda51"

func TestALedgerIsRead(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store, db := d.unsynced().storeOnOne(t)
		clock, id := weirtest.NewClock(), unhex(t, readSample(t).Rows["42"].ID)
		a := limiter(store, weir.Calendar(100, weir.Daily, time.Time{}).And(weir.Total(1000)), weir.WithClock(clock.Now)).User("42")
		execute(t, db, "INSERT INTO weir_quotas VALUES ($1, $2, $3)", id, unhex(t, ledgerSample), time.Now().Add(time.Hour).Unix())
		clock.Advance(24*time.Hour + time.Minute)
		must(t, a.Grant(t.Context(), 500, "paid"))
		must(t, a.Spend(t.Context(), 1))
		usage, err := a.Usage(t.Context())
		must(t, err)
		if today, total := usage.Rates[0], usage.Rates[1]; today.Used != 13 || today.Previous != 30 || total.Used != 43 || total.Limit != 1500 {
			t.Errorf("the usage is %+v; want 13 today, 30 the day before, and 43 of 1500 in all", usage.Rates)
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
