//go:build go1.25

package lookup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core/internal/clock"
)

const junk = "junk" // the one value that is not genuine

// newCache has room for 300 recent entries and 100 kept ones.
func newCache(fetch Fetch[string], now func() time.Time) *Cache[string] {
	c := New(fetch, func(value *string) bool { return *value != junk }, time.Minute, clock.New(now))
	c.keeper.maxRecent, c.keeper.maxKept = 300, 100
	return c
}

func get(c *Cache[string], id string) (*string, error) {
	return c.Get(context.Background(), id, new(time.Time))
}

func TestMadeUpIDsNeitherGrowTheCacheNorPushOutCustomers(t *testing.T) {
	denied, plan := junk, "plan"
	for name, c := range map[string]struct {
		value *string
		err   error
		asks  int
	}{
		"no value":               {asks: 2},
		"an error":               {err: errors.New("no row"), asks: 2},
		"a value that is junk":   {value: &denied, asks: 2},
		"a plan, asked for once": {value: &plan, asks: 1},
	} {
		var fetched atomic.Int32
		cache := newCache(func(_ context.Context, id string) (*string, error) {
			if !strings.HasPrefix(id, "customer") {
				return c.value, c.err
			}
			fetched.Add(1)
			return &plan, nil
		}, nil)
		ask := func(prefix string, ids, times int) {
			for i := range ids * times {
				_, _ = get(cache, fmt.Sprint(prefix, i/times))
			}
		}
		ask("customer", 50, 2)
		ask("made-up", 3000, c.asks)
		ask("customer", 50, 1)
		if size := cache.entries.Size(); fetched.Load() != 50 || size > 400 {
			t.Errorf("%s: %d fetches for 50 customers, and %d entries", name, fetched.Load(), size)
		}
		if c.value == nil && len(cache.keeper.kept) != 50 {
			t.Errorf("%s: %d entries are kept", name, len(cache.keeper.kept))
		}

		ask("customer who is new", 1, 2)
		ask("more", 300, c.asks)
		if ask("customer who is new", 1, 1); fetched.Load() != 51 {
			t.Errorf("%s: a new customer found no room", name)
		}
	}
}

func TestAFloodIsBoundedAndHoldsUpNoRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hanging, refreshed atomic.Int32
		c := newCache(func(ctx context.Context, id string) (*string, error) {
			if id == "customer" {
				refreshed.Add(1)
				return &id, nil
			}
			hanging.Add(1)
			defer hanging.Add(-1)
			<-ctx.Done()
			return nil, ctx.Err()
		}, nil)
		_, _ = get(c, "customer")
		time.Sleep(time.Minute)

		var wg sync.WaitGroup
		start := time.Now()
		for i := range 1000 {
			wg.Go(func() {
				if _, err := get(c, fmt.Sprint(i)); !errors.Is(err, ErrSlow) {
					t.Errorf("error = %v", err)
				}
			})
			synctest.Wait()
		}
		wg.Wait()
		if hanging.Load() != maxFetches || time.Since(start) != Patience {
			t.Errorf("%d fetches at once, and a wait of %v", hanging.Load(), time.Since(start))
		}
		// The first of the flood is still being fetched, so it has not been pushed out.
		if _, _ = get(c, "0"); time.Since(start) != Patience {
			t.Error("a second request waited for a fetch that was known to be slow")
		}
		value, _ := get(c, "customer")
		if synctest.Wait(); value == nil || refreshed.Load() != 2 {
			t.Errorf("the customer has %v after %d fetches", value, refreshed.Load())
		}

		time.Sleep(maxFetchTime)
		if n := len(c.firsts) + len(c.refreshes); n != 0 {
			t.Errorf("%d turns are still taken", n)
		}
	})
}

func TestAFailureIsTriedAgainThoughTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int32
		frozen := time.Now()
		c := newCache(func(context.Context, string) (*string, error) {
			return nil, fmt.Errorf("failure %d", fetches.Add(1))
		}, func() time.Time { return frozen })
		for _, want := range []string{"failure 1", "failure 1", "failure 2"} {
			if _, err := get(c, "id"); fmt.Sprint(err) != want {
				t.Errorf("error = %v, want %s", err, want)
			}
			time.Sleep(maxFetchTime / 2)
		}
		c.Forget("id")
		if _, err := get(c, "id"); fmt.Sprint(err) != "failure 3" {
			t.Errorf("after Forget, error = %v", err)
		}
	})
}
