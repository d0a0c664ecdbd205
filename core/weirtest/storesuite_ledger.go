package weirtest

import (
	"context"
	"fmt"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

var ledgerCases = []storeCase{
	{"calendar-change", "the first boundary after the last charge clears a count, but early only once in a period", func(t *trial) {
		c := t.client(monthlyFrom(5, 1))
		c.grant(3, "")
		c.allowed(6, 2)
		c.at(weir.Calendar(1, weir.Daily, time.Time{})).allowed(1, 0)
		c.at(monthlyFrom(5, 20)).refused(3, 19*day)
		t.clock.Advance(19 * day)
		c.at(monthlyFrom(5, 20)).allowed(7, 0) // with the 2 that were left of the grant
		t.clock.Advance(2 * day)
		c.at(monthlyFrom(5, 21)).refused(1, 30*day)
		t.clock.Advance(30 * day)
		c.at(monthlyFrom(5, 21)).allowed(5, 0)
	}},
	{"calendar-zone", "a corrected zone skips no renewal", func(t *trial) {
		t.client(monthlyFrom(5, 1)).allowed(5, 0)
		t.clock.Advance(31*day - hour)
		t.client(monthlyFrom(5, 1)).at(weir.Calendar(5, weir.Monthly, time.Date(2020, 1, 1, 0, 0, 0, 0, time.FixedZone("", 3600)))).allowed(5, 0)
	}},
	{"calendar-previous", "Previous is the count of the period just before, and a late settlement corrects it", func(t *trial) {
		c := t.client(monthlyFrom(9, 1))
		d := c.allowed(4, 5)
		t.clock.Advance(31 * day)
		c.allowed(1, 8)
		c.settle(d, 7)
		c.stands("1 of 9, 7 before")
		t.clock.Advance(59 * day)
		c.stands("0 of 9, 0 before")
	}},
	{"clock-ahead", "one reading of the clock that is far ahead locks nobody out, and loses nothing", func(t *trial) {
		c := t.client(weir.Calendar(5, weir.Yearly, time.Time{}).And(weir.Window(3, minute)))
		c.allowed(2, 1)
		t.clock.Advance(366 * day)
		c.allowed(1, 2)
		t.clock.Advance(-366 * day)
		c.allowed(2, 0)
		c.refused(1, 365*day)
		t.clock.Advance(365 * day)
		c.allowed(3, 0)
	}},
	{"total", "a Total never renews, and a Reset keeps only what is unspent of its grants", func(t *trial) {
		c := t.client(weir.Total(2))
		c.grant(10, "a")
		early := c.allowed(5, 7)
		t.clock.Advance(3000 * day)
		c.refused(8, 0)
		c.reset()
		c.refund(early)
		c.grant(10, "a")
		c.stands("0 of 9, 0 before")
	}},
	{"grant", "a grant raises the longest quota until its period ends, once for each id", func(t *trial) {
		c := t.client(weir.Calendar(50, weir.Daily, time.Time{}).And(monthlyFrom(5, 1)))
		for _, id := range []string{"a", "a", "", "", "b"} {
			c.grant(10, id)
		}
		c.grant(-1, "")
		if c.actor().Grant(t.Context(), -40, "c") == nil {
			t.Fatal("more was taken back than was granted")
		}
		c.allowed(44, 0)
		t.clock.Advance(31 * day)
		c.grant(10, "b")
		c.has(5)
	}},
	{"soft", "a soft quota counts past its limit, and Spend past any", func(t *trial) {
		c := t.client(monthlyFrom(5, 1).Soft().And(monthlyFrom(20, 1)))
		c.allowed(12, 0)
		c.refused(9, 31*day)
		t.must(c.actor().Spend(t.Context(), 9))
		c.uses("21 21")
	}},
	{"unthrottle", "Unthrottle lifts throttles and blocks, and keeps quotas", func(t *trial) {
		c := t.client(weir.Window(3, minute).And(monthlyFrom(5, 1)))
		c.allowed(3, 0)
		c.block(hour)
		t.must(c.actor().Unthrottle(t.Context()))
		c.allowed(2, 0)
	}},
	{"crossed", "one charge in a period crosses a share, until a higher limit puts that ahead again", func(t *trial) {
		var crossings []int
		c := t.client(monthlyFrom(10, 1), weir.WithOnCharge(func(_ context.Context, charge weir.Charge) {
			if charge.Crossed(80) {
				crossings = append(crossings, charge.Quotas[0].Used)
			}
		}))
		c.allowed(7, 3)
		c.refund(c.allowed(2, 1))
		c.allowed(3, 0)
		c.grant(10, "")
		c.allowed(6, 4)
		c.at(monthlyFrom(40, 1)).allowed(30, 4)
		t.clock.Advance(31 * day)
		c.allowed(8, 2)
		if got := fmt.Sprint(crossings); got != "[9 16 46 8]" {
			t.Fatalf("80%% was crossed at %s, want [9 16 46 8]", got)
		}
	}},
	{"crossed-plans", "a plan that is out of date, on another replica or in an open request, crosses no share again", func(t *trial) {
		var crossings []int
		old := t.client(monthlyFrom(100, 1), weir.WithOnCharge(func(_ context.Context, charge weir.Charge) {
			if charge.Crossed(80) || charge.Crossed(100) {
				crossings = append(crossings, charge.Quotas[0].Used)
			}
		}))
		upgraded, open := old.at(monthlyFrom(1000, 1)), old.allowed(85, 15)
		upgraded.allowed(1, 914)
		old.allowed(1, 13)
		upgraded.allowed(1, 912)
		old.settle(open, 185)
		upgraded.allowed(612, 200)
		if got := fmt.Sprint(crossings); got != "[85 800]" {
			t.Fatalf("shares were crossed at %s, want [85 800]", got)
		}
	}},
	{"entries", "an entry counts once, in whatever order its copies come", func(t *trial) {
		if t.store == nil {
			return
		}
		plan := driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Total, Limit: 99}})
		var left int64
		for _, number := range []uint32{1, 0, 1, 20, 0, 20, 2} {
			entry := &driver.Entry{Book: 0x9e3779b97f4a7c15, Number: number, Since: 1}
			result, err := t.store.Apply(t.Context(), weir.StoreKey{Limiter: t.id}, driver.Op{Now: t.clock.Now(), Plan: plan, Cost: 1, Entry: entry})
			t.must(err)
			left = result.Left
		}
		if left != 95 {
			t.Fatalf("%d are left after four entries, want 95", left)
		}
	}},
}

func (s subject) grant(n int, id string) {
	s.t.Helper()
	s.t.must(s.actor().Grant(s.t.Context(), n, id))
}

// stands checks what Usage says of the first rate.
func (s subject) stands(want string) {
	s.t.Helper()
	usage, err := s.actor().Usage(s.t.Context())
	s.t.must(err)
	if u := usage.Rates[0]; fmt.Sprintf("%d of %d, %d before", u.Used, u.Limit, u.Previous) != want {
		s.t.Fatalf("the usage is %+v, want %s", u, want)
	}
}
