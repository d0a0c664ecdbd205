package weiradmin_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

var listedName = regexp.MustCompile(`<a href="\?customer=[^"]*"><bdi>(.*?)</bdi>`)

// list returns the list once its figures have been read, and the names on it.
func (v *visitor) list(query string) (w *httptest.ResponseRecorder, names string) {
	for w = v.open(query); strings.Contains(v.page, "are being read"); {
		w = v.open(query)
	}
	for _, name := range listedName.FindAllStringSubmatch(v.page, -1) {
		names += name[1] + ";"
	}
	return w, names
}

func TestCustomersAreSortedSearchedAndDownloaded(t *testing.T) {
	s := newSite(anyone, customers(
		weiradmin.Customer{ID: "1", Name: "Big Co", Plan: "pro", Budgets: []weiradmin.Budget{{Limiter: "api", ID: "1"}}},
		weiradmin.Customer{ID: "2", Name: "small co"}, weiradmin.Customer{ID: "3", Name: "=SUM(1,2)"},
		weiradmin.Customer{Name: "Hashed", Budgets: []weiradmin.Budget{{Limiter: "api"}}},
	), weiradmin.WithLookup(func(_ context.Context, c *weiradmin.Client) error {
		if c.ID == "1" {
			c.Rate = monthly(100)
		}
		return nil
	}))
	api := s.sell(t, "10/calendar month")
	take(t, api.User("1").At(monthly(100)), 50)
	take(t, api.User("2"), 9)
	v := s.visit()
	for query, order := range map[string]string{
		"share": "small co;Big Co;=SUM(1,2);Hashed;", "used": "Big Co;small co;=SUM(1,2);Hashed;", "name": "=SUM(1,2);Big Co;Hashed;small co;",
		"name&q=+CO": "Big Co;small co;", "share&q=nobody&page=9": "",
	} {
		if _, names := v.list("?customers=" + query); names != order {
			t.Errorf("%s: %s, want %s", query, names, order)
		}
	}
	want(t, v.find(t, "co"), 200, "2 customers with", "Figures are from 00:00:00 UTC")
	want(t, v.find(t, "big co"), 200, "<h2><bdi>Big Co<", "Plan <strong><bdi>pro<", "of 100 used")
	want(t, v.find(t, "hashed"), 200, "Not known", "Only a digest")
	want(t, v.open("?customer=4"), 404, "no such customer")
	want(t, v.open("?customers=share&format=csv"), 200, `customer,limiter,plan,period_start,period_end,used,limit,id,read_at
small co,api,,2030-01-01T00:00:00Z,2030-02-01T00:00:00Z,9,10,2,2030-01-01T00:00:00Z
Big Co,api,pro,2030-01-01T00:00:00Z,2030-02-01T00:00:00Z,50,100,1,2030-01-01T00:00:00Z
"'=SUM(1,2)",api,`)
	want(t, newSite(anyone).visit().open("?customers=share"), 404, "WithCustomers")
}

// A countingStore counts its calls, and holds them while it has a gate.
type countingStore struct {
	weirtest.Store
	calls atomic.Int64
	gate  chan struct{}
}

func (s *countingStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if s.calls.Add(1); s.gate != nil {
		<-s.gate
	}
	return s.Store.Apply(ctx, key, op)
}

func numbered(n int) weiradmin.Option {
	all := make([]weiradmin.Customer, n)
	for i := range all {
		all[i].Name = fmt.Sprintf("c%06d", i)
	}
	return customers(all...)
}

func TestALongListIsReadInTheBackgroundOnceAMinute(t *testing.T) {
	const many = 1001
	s, store := newSite(anyone, numbered(many)), &countingStore{gate: make(chan struct{})}
	s.sell(t, "10/calendar month", weir.WithStore(store))
	s.add("throttle", weir.ByUser(), weir.WithStore(store))
	v := s.visit()
	v.open("?customer=none") // it waits for the names
	want(t, v.open("?customers=share"), 200, "1,001 have not been read yet", "Not read yet", "Page 1 of 21")
	want(t, v.open("?format=csv"), 503, "still being read")
	close(store.gate)
	if _, names := v.list("?customers=name&page=21"); names != "c001000;" {
		t.Errorf("the last page has %s", names)
	}
	s.clock.Advance(59 * time.Second)
	if want(t, v.open("?customers=share"), 200, "(59 s ago)"); store.calls.Load() != many {
		t.Errorf("%d calls to the store for %d quotas", store.calls.Load(), many)
	}
	s.clock.Advance(time.Second)
	w, _ := v.list("?customers=share")
	want(t, w, 200, "from 00:01:00 UTC or later")
}

func TestTheListKeepsItsOldFiguresInAnOutage(t *testing.T) {
	s, store := newSite(anyone, numbered(30)), new(countingStore)
	take(t, s.sell(t, "10/calendar month", weir.WithStore(store)).User("c000007"), 9)
	v := s.visit()
	v.list("?customers=share")
	store.Fail(errors.New("connection refused"))
	s.clock.Advance(time.Hour)
	w, _ := v.list("?customers=share")
	want(t, w, 200, "90%", "(1 h ago)", "old or missing")
}

func TestCustomersWithBadPlansHoldUpNoOthers(t *testing.T) {
	s := newSite(anyone, numbered(30))
	take(t, s.sell(t, "10/calendar month", weir.WithRateLookup(func(_ context.Context, id string) (weir.Rate, error) {
		if id < "c000020" {
			return weir.Rate{}, errors.New("no plan")
		}
		return weir.Rate{}, nil
	}, time.Hour)).User("c000029"), 9)
	v := s.visit()
	w, _ := v.list("?customers=share")
	want(t, w, 200, "90%", "Cannot be read", "old or missing")
	want(t, v.open("?format=csv"), 200, ",9,10,c000029,", "c000000,,,,,,,c000000,")
}

func TestAFaultOfTheCustomersFunctionIsNamed(t *testing.T) {
	for message, fn := range map[string]func(context.Context) ([]weiradmin.Customer, error){
		"database is down": func(context.Context) ([]weiradmin.Customer, error) { return nil, errors.New("database is down") },
		"panic: oops":      func(context.Context) ([]weiradmin.Customer, error) { panic("oops") },
		"given twice": func(context.Context) ([]weiradmin.Customer, error) {
			return []weiradmin.Customer{{Name: "a"}, {ID: "a"}}, nil
		},
	} {
		v := newSite(anyone, weiradmin.WithCustomers(fn)).visit()
		w, _ := v.list("?customers=share")
		want(t, w, 200, "could not be listed", message)
		want(t, v.open("?format=csv"), 503, message)
		want(t, v.open("?customer=a"), 503, message)
		want(t, v.open("?user=ann"), 200, "by-user")
	}
}

// BenchmarkListOf100000 is one view of the list, sorted by share, once its figures have been read.
func BenchmarkListOf100000(b *testing.B) {
	const many = 100_000
	s := newSite(anyone, numbered(many))
	api := s.sell(b, "1000/calendar month")
	for i := range many {
		if err := api.User(fmt.Sprintf("c%06d", i)).Spend(b.Context(), i*7919%1000); err != nil {
			b.Fatal(err)
		}
	}
	v := s.visit()
	v.list("?customers=share")
	for b.Loop() {
		send(s, "GET", "/?customers=share", "", html...)
	}
}
