package account

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/ledger"
)

// A repair is one try to end an account's doubt. Its err may be read once done is closed.
type repair struct {
	done chan struct{}
	err  error
}

var (
	errInterrupted = errors.New("the repair of the client's ledger was interrupted")
	noRules        = driver.NewPlan()
)

// Repair ends the account's doubt, or waits for the repair that is in progress.
func (a *Account) Repair(link Link) error {
	a.mu.Lock()
	r := a.repair
	if r != nil || !a.inDoubt {
		if a.mu.Unlock(); r == nil {
			return nil
		}
		link.Wait(r.done)
		return r.err
	}
	r = &repair{done: make(chan struct{}), err: errInterrupted}
	if a.repair = r; a.calls > 0 {
		a.idle = make(chan struct{})
	}
	idle := a.idle
	a.mu.Unlock()
	defer a.endRepair(r)
	if idle != nil {
		link.Wait(idle)
	}
	r.err = errUnsettled
	for try := 0; try < maxTries && errors.Is(r.err, errUnsettled); try++ {
		r.err = a.merge(link)
	}
	return r.err
}

func (a *Account) endRepair(r *repair) {
	a.mu.Lock()
	a.repair = nil
	close(r.done)
	var amount int64
	unusable := errors.Is(r.err, driver.ErrClientState)
	if unusable {
		amount = a.outstanding()
	}
	if a.inDoubt = r.err != nil || len(a.debts) > 0; !a.inDoubt || unusable { // only the client's next call tries again
		a.all.list(a, false)
	}
	a.mu.Unlock()
	a.all.report(a, amount)
}

// merge makes the store's ledger agree with all that the account knows.
func (a *Account) merge(link Link) error {
	a.mu.Lock()
	owedUntil := a.debts.latest()
	a.mu.Unlock()
	look, err := link.Send(driver.Op{Verb: driver.Peek, Plan: noRules, Cost: 1, Entry: new(driver.Entry)})
	if err != nil {
		return err
	}
	var l ledger.Ledger
	_ = l.Decode(look.Ledger) // the link has checked it
	l.Tick(look.Stamp)
	entry := &driver.Entry{History: l.History}

	// A ledger that has begun again may have been lost or cleared. The mark of a Clear is
	// kept apart, so it is read before the merge and, in case of a race, after it.
	a.mu.Lock()
	known := a.ledger(look.Stamp)
	a.uncleared = a.uncleared || l.Born == 0 || l.Born != known.Born || l.Lacks(&known)
	uncleared := a.uncleared
	a.mu.Unlock()
	var mark int64
	if uncleared {
		if mark, err = link.Cleared(); err != nil {
			return err
		}
	}
	entry.Ledger = a.restate(link, &l, mark, owedUntil)
	merged, err := link.Send(driver.Op{Verb: driver.Merge, Plan: noRules, Entry: entry})
	if err != nil {
		return err
	}
	if uncleared {
		if mark, err = link.Cleared(); err != nil {
			return err
		}
	}
	if merged.Status == driver.Stale || mark > l.Mark || !a.confirm(&merged) {
		return errUnsettled
	}
	return nil
}

// restate returns the store's ledger with all that the account knows: its books, each in a
// new round, and in them the debts from before the ledger was read. Those were owedUntil a
// stamp, which this process's clock may have put ahead of the store's. A later debt waits for
// the next repair, since its period may have begun meanwhile.
func (a *Account) restate(link Link, l *ledger.Ledger, mark, owedUntil int64) []byte {
	var lost int64
	defer func() { a.all.report(a, lost) }()
	now := link.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	known := a.ledger(l.Now)
	l.Merge(&known)
	l.Void(mark)
	a.looked = l.Now

	a.books = slices.DeleteFunc(a.books, func(b *book) bool {
		record := l.Book(b.id)
		voided := 0 < b.opened && b.opened < l.Mark
		// A mark alone does not end a book that was never answered: its first entry may yet arrive.
		forgotten := b.since <= l.Horizon && (b.opened != 0 || l.Horizon >= l.Mark)
		switch {
		case voided || record == nil && (forgotten || b.sum != 0 && !l.HasAny(b.quotas)):
			if !voided && l.Horizon >= l.Mark {
				lost += cmp.Or(b.owed, b.doubt)
			}
			return true
		case b.opened == 0 && record != nil:
			b.opened, b.since = record.Opened, record.Made
		case b.opened == 0 || b.since > l.Now:
			b.opened, b.since = min(cmp.Or(b.opened, l.Now), l.Now), l.Now
		case record == nil: // a ledger can forget only what was made since it was born
			b.since = max(b.since, cmp.Or(l.Born, l.Now))
		}
		b.doubt = max(b.doubt, b.owed, -b.owed) // which new debts may cancel, though it has arrived
		return false
	})
	var later debts
	for _, d := range a.debts {
		if d.stamp > max(owedUntil, l.Now) {
			later = append(later, d)
		} else if stamp := min(d.stamp, l.Now); stamp >= l.Mark {
			l.Date(d.plan, stamp)
			b := a.find(d.quotas, func(b *book) bool { return now-b.used <= maxIdle && l.Alike(d.quotas, b.opened, stamp) })
			if b == nil {
				b = &book{id: link.NewID(), plan: d.plan, quotas: d.quotas, opened: stamp, since: l.Now}
				a.books = append(a.books, b)
			}
			b.sum, b.owed, b.used = saturate(b.sum+d.amount), saturate(b.owed+d.amount), now
			b.write(l)
		}
	}
	a.debts = later
	for _, b := range a.books {
		b.round, b.next, b.writes = b.round+1, 0, 0
		b.write(l)
	}
	if l.Born == 0 {
		l.Born, l.Joined = l.Now, l.Now
	}
	a.known = l.Encode(nil)
	return a.known
}

func (b *book) write(l *ledger.Ledger) {
	l.Restate(b.plan, ledger.Book{ID: b.id, Opened: b.opened, Made: b.since, Quotas: b.quotas, Sum: b.sum, Round: b.round})
}

// confirm takes in the answer to a Merge, and reports whether that has all the books.
func (a *Account) confirm(merged *driver.Result) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.known, a.looked, a.uncleared = merged.Ledger, merged.Stamp, false
	l, all := a.ledger(a.looked), true
	for _, b := range a.books {
		if record := l.Book(b.id); record != nil && record.Round == b.round {
			b.doubt, b.owed = 0, 0
		} else {
			all = false
		}
	}
	return all
}

// Void drops all that the account knows, after a Clear with the given mark.
func (a *Account) Void(mark int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.looked = max(a.looked, mark)
	l := a.ledger(a.looked)
	l.Void(max(mark, a.ledger(mark-1).Now+1))
	a.known, a.looked = l.Encode(nil), l.Now
	a.debts = slices.DeleteFunc(a.debts, func(d debt) bool { return d.stamp < l.Mark })
}

// Outstanding returns what the account owes, or if that is nothing, the size of the entries
// that the store may have counted in error.
func (a *Account) Outstanding() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.outstanding()
}

func (a *Account) outstanding() int64 {
	var owed, doubt int64
	for _, d := range a.debts {
		owed = saturate(owed + d.amount)
	}
	for _, b := range a.books {
		owed, doubt = saturate(owed+b.owed), saturate(doubt+b.doubt)
	}
	return cmp.Or(owed, doubt)
}

func saturate(sum int64) int64 { return min(max(sum, -driver.MaxCharge), driver.MaxCharge) }
