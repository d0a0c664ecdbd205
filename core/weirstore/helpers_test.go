package weirstore_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirstore"
)

var (
	start = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

	ada = weir.StoreKey{Limiter: "login", Client: [16]byte([]byte("digest-of-ada..."))}
	bob = weir.StoreKey{Limiter: "login", Client: [16]byte([]byte("digest-of-bob..."))}

	window = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: 3, Per: int64(time.Minute)}})
	bucket = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Bucket, Limit: 1, Per: int64(10 * time.Second), Burst: 5}})
	joined = driver.NewPlan(window.Rules[0], driver.Rule{Terms: driver.Terms{Kind: driver.Bucket, Limit: 1, Per: int64(time.Hour), Burst: 4}})
)

// values is [weirstore.Values] for one goroutine, with a clock that the test sets.
type values struct {
	now    time.Time
	byKey  map[weir.StoreKey][]byte
	writes []weirstore.Write // that changed something
	// stale is what the next Update shows change first, as if it lost a race for each.
	stale [][]byte
	err   error // fails an Update after change has run
}

func (v *values) Update(_ context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	for _, value := range v.stale {
		change(value, v.now)
	}
	v.stale = nil
	lent := bytes.Clone(v.byKey[key])
	write := change(lent, v.now)
	if !bytes.Equal(lent, v.byKey[key]) {
		panic("change altered the value that it was lent")
	}
	clear(lent) // as a database may, once its transaction ends
	switch {
	case v.err != nil:
		return v.err
	case write.Delete:
		delete(v.byKey, key)
	case write.Value != nil:
		v.byKey[key] = write.Value
	default:
		return nil
	}
	v.writes = append(v.writes, write)
	return nil
}

func (v *values) Clear(_ context.Context, limiter string) error {
	maps.DeleteFunc(v.byKey, func(key weir.StoreKey, _ []byte) bool { return key.Limiter == limiter })
	return nil
}

// A fixture is a store, and what it has written and logged.
type fixture struct {
	values
	t     testing.TB
	store *weirstore.Store
	log   strings.Builder
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, values: values{now: start, byKey: map[weir.StoreKey][]byte{}}}
	f.store = weirstore.New(&f.values, weirstore.WithLogger(slog.New(slog.NewTextHandler(&f.log, nil))))
	return f
}

func (f *fixture) advance(d time.Duration) { f.now = f.now.Add(d) }

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) apply(key weir.StoreKey, op driver.Op) driver.Result {
	f.t.Helper()
	result, err := f.store.Apply(f.t.Context(), key, op)
	f.must(err)
	return result
}

func (f *fixture) allowed(key weir.StoreKey, rules *driver.Plan, cost, left int) driver.Result {
	f.t.Helper()
	result := f.apply(key, driver.Op{Plan: rules, Cost: int64(cost)})
	if result.Wait != 0 || result.Left != int64(left) {
		f.t.Fatalf("got %+v, want a cost of %d allowed with %d left", result, cost, left)
	}
	return result
}

func (f *fixture) refused(key weir.StoreKey, rules *driver.Plan, cost int, wait time.Duration) {
	f.t.Helper()
	if result := f.apply(key, driver.Op{Plan: rules, Cost: int64(cost)}); result.Wait != int64(wait) {
		f.t.Fatalf("got %+v, want a cost of %d refused for %v", result, cost, wait)
	}
}

func (f *fixture) logged(want int) {
	f.t.Helper()
	if got := strings.Count(f.log.String(), "\n"); got != want {
		f.t.Fatalf("logged %d lines, want %d:\n%s", got, want, &f.log)
	}
}

// spent returns the value of a client who spent cost of window at start.
func spent(t testing.TB, cost int) []byte {
	f := newFixture(t)
	f.allowed(ada, window, cost, 3-cost)
	return f.byKey[ada]
}

const checksumSize = 4

// sealed returns body with the checksum that every version ends in.
func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

// rewritten returns a sound value that differs from value in one byte.
func rewritten(value []byte, offset int, to byte) []byte {
	body := slices.Clone(value[:len(value)-checksumSize])
	body[offset] = to
	return sealed(body)
}
