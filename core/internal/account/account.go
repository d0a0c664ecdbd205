// Package account is a process's side of the ledgers in a store. It makes each change to a
// quota count exactly once, and puts back what the store has lost. It has no clock and does
// no I/O: all goes through a [Link], so a test can play any history of failures.
//
// While all is well, a change is a numbered entry in one of the process's books, and the
// answer brings the client's ledger, of which the [Account] keeps the latest. After anything
// else the account is in doubt. It then lets its calls end, looks at the ledger, and merges
// into it all that it knows, with each book in a new round. That voids every entry that was
// not answered, wherever it is, so a change that is still owed can safely be added.
//
//	account.go   a call while all is well
//	repair.go    the way out of doubt
//	debts.go     what is owed meanwhile
//	accounts.go  all the accounts of a limiter, their bounds and their expiry
package account

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/ledger"
)

const (
	// A book is given up after maxIdle, well before a ledger may forget it.
	maxIdle = ledger.MaxSilence / 2
	// maxSkew is how far this process's clock may be ahead of the store's, and a late copy of
	// a book's first entry still be known for one.
	maxSkew = int64(time.Minute / time.Millisecond)
	// maxTries bounds how often one call meets a ledger that has moved on.
	maxTries = 5
	// maxUntold bounds the Claims that are remembered for want of an answer.
	maxUntold = 64
)

var errUnsettled = errors.New("the client's ledger keeps changing")

// A Link is one call's way to the store.
type Link interface {
	// Send performs op on the account's client.
	Send(op driver.Op) (driver.Result, error)
	// Cleared returns the mark of the limiter's last Clear, or 0.
	Cleared() (int64, error)
	// Wait returns when done is closed.
	Wait(done <-chan struct{})
	// Now is this process's time, as a stamp.
	Now() int64
	// NewID returns a random number other than 0.
	NewID() uint64
}

// An Account is one client's. It is safe for concurrent use.
//
// What the client has spent, as far as this process knows, is known and debts together.
type Account struct {
	all *Accounts
	// Hash finds it in this process, Client in the store, and Name in the log. They never change.
	Hash   uint64
	Client [16]byte
	Name   string
	holds  int // calls that have it from its Accounts, whose lock guards this

	mu     sync.Mutex
	known  []byte // an encoded ledger, which is never changed in place
	looked int64  // the stamp of the latest answer, or 0 if there has been none
	books  []*book
	debts  debts
	untold []uint32 // the IDs of the latest Claims that were not answered

	inDoubt bool
	// uncleared is set from when a ledger is put back until it is sure not to have been cleared.
	uncleared bool
	calls     int           // on their way, each with an Entry
	idle      chan struct{} // closed when those have ended, if a repair waits for that
	repair    *repair       // the one in progress, during which no call starts
}

// A book is what this process has posted to some quotas in one period.
type book struct {
	id     uint64
	plan   *driver.Plan // that it was opened under
	quotas ledger.Quotas
	opened int64 // as in its record, or 0 until the store has told
	since  int64 // the Made of its record, and until then a stamp from before it was sent
	used   int64 // when, by this process's clock

	round, next uint32
	unanswered  []uint32 // in order
	// sum is of the round's opening balance and its answered entries, and writes counts those.
	sum    int64
	writes uint32
	// Until a new round is answered, doubt is the size of the entries that were not, and
	// owed the debts that have gone into sum.
	doubt, owed int64
}

// Do performs op. After an error it counts for no quota, even if it arrives, but for a
// Settle, which the account then owes. A Reset or a Grant may have been applied.
func (a *Account) Do(link Link, op driver.Op) (result driver.Result, err error) {
	for range maxTries {
		if err = a.enter(link); err != nil {
			break
		}
		sent := a.prepare(link, &op)
		if sent.Entry == nil {
			continue // there is a debt to deliver first
		}
		result, err = link.Send(sent.Op)
		if a.finish(&sent, &result, err) || err != nil {
			break
		}
		err = errUnsettled
	}
	if err != nil && op.Verb == driver.Settle {
		result = driver.Result{Stamp: a.Owe(op.Plan, op.Stamp, op.Amount, link.Now())}
	}
	return result, err
}

// enter returns with a.mu locked and no doubt, or else with an error.
func (a *Account) enter(link Link) error {
	for range 2 * maxTries {
		if a.mu.Lock(); !a.inDoubt && a.repair == nil {
			return nil
		}
		a.mu.Unlock()
		if err := a.Repair(link); err != nil {
			return err
		}
	}
	return errUnsettled
}

// A call is an Op on its way.
type call struct {
	driver.Op
	book   *book  // nil if it posts to none
	writes uint32 // the book's, when it was sent
}

func (c *call) amount() int64 { return c.Charge() + c.Amount }

func (a *Account) ledger(now int64) (l ledger.Ledger) {
	_ = l.Decode(a.known) // it has been decoded before
	l.Tick(now)
	return l
}

// prepare gives op its Entry, and unlocks a.mu. A Settle for which there is no book becomes
// a debt, and then nothing is to be sent yet.
func (a *Account) prepare(link Link, op *driver.Op) (c call) {
	defer a.mu.Unlock()
	l, now := a.ledger(a.looked), link.Now()
	entry := &driver.Entry{History: l.History, Since: l.Horizon + 1}
	since := max(entry.Since, now-maxSkew)
	switch quotas := ledger.QuotasOf(op.Plan); {
	case op.Verb == driver.Grant:
		if entry.Book, entry.Since = op.ID, since; op.ID == 0 {
			entry.Book = link.NewID()
		}
	case quotas == 0 || op.Verb != driver.Take && op.Amount == 0:
	case op.Verb == driver.Take || op.Stamp == 0:
		a.closeIdleBooks(now)
		if c.book = a.find(quotas, func(b *book) bool { return b.opened == 0 || l.IsCurrent(op.Plan, b.opened) }); c.book == nil {
			c.book = &book{id: link.NewID(), plan: op.Plan, quotas: quotas, since: since}
			a.books = append(a.books, c.book)
		}
	default:
		if c.book = a.find(quotas, func(b *book) bool { return b.opened != 0 && l.Alike(quotas, b.opened, op.Stamp) }); c.book == nil || op.Stamp < l.Mark {
			a.owe(op.Plan, op.Stamp, op.Amount)
			op.Amount = 0
			return call{}
		}
	}
	if b := c.book; b != nil {
		b.unanswered = append(b.unanswered, b.next)
		entry.Book, entry.Round, entry.Number, entry.Done = b.id, b.round, b.next, b.unanswered[0]
		if entry.Since = 0; b.opened == 0 {
			entry.Since = b.since
		}
		if b.next, b.used, c.writes = b.next+1, now, b.writes; b.next-entry.Done >= ledger.MaxUnanswered || b.next == ledger.MaxNumber {
			a.doubt()
		}
	}
	c.Op, a.calls = *op, a.calls+1
	c.Entry = entry
	return c
}

func (a *Account) closeIdleBooks(now int64) {
	a.books = slices.DeleteFunc(a.books, func(b *book) bool { return len(b.unanswered) == 0 && now-b.used > maxIdle })
}

func (a *Account) find(quotas ledger.Quotas, fits func(*book) bool) *book {
	for _, b := range slices.Backward(a.books) {
		if b.quotas == quotas && fits(b) {
			return b
		}
	}
	return nil
}

// finish takes in how a call has ended, and reports whether its result stands.
func (a *Account) finish(c *call, result *driver.Result, err error) (stands bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	b := c.book
	if b != nil {
		i, _ := slices.BinarySearch(b.unanswered, c.Entry.Number)
		b.unanswered = slices.Delete(b.unanswered, i, i+1)
	}
	if a.calls--; a.calls == 0 && a.idle != nil {
		close(a.idle)
		a.idle = nil
	}
	if err != nil {
		if b != nil && !errors.Is(err, driver.ErrNotApplied) && !errors.Is(err, driver.ErrClientState) {
			b.doubt += max(c.amount(), -c.amount())
			a.doubt()
		}
		return false
	}

	var answer ledger.Ledger
	_ = answer.Decode(result.Ledger) // the link has checked it
	answer.Tick(result.Stamp)
	whole := a.learn(&answer, c.Entry.History, result)
	if b != nil {
		a.check(c, answer.Book(b.id), result)
	}
	return result.Status != driver.Stale && (whole || c.Verb != driver.Peek)
}

// learn takes in a ledger from the store, and reports whether that has lost nothing. It had
// the given history before it was asked for.
func (a *Account) learn(answer *ledger.Ledger, history int64, result *driver.Result) (whole bool) {
	if result.Stamp > a.looked || result.Stamp < a.looked-ledger.MaxStepBack {
		a.looked = result.Stamp
	}
	switch known := a.ledger(a.looked); {
	case history <= answer.History && answer.History < known.History && !known.Lacks(answer): // a later answer has overtaken it
	case answer.History >= known.History && !answer.Lacks(&known):
		a.known = result.Ledger
	default:
		both := *answer
		both.Books = slices.Clone(answer.Books)
		both.Merge(&known)
		a.known = both.Encode(nil)
		a.doubt()
		return false
	}
	return true
}

// check enters an answered call in its book, and holds that against the store's record.
func (a *Account) check(c *call, record *ledger.Book, result *driver.Result) {
	b, amount := c.book, c.amount()
	if c.Verb == driver.Take && result.Wait > 0 {
		amount = 0
	}
	switch {
	case result.Status == driver.Stale || record == nil:
		if record != nil { // another copy of it may have been applied
			b.doubt += max(c.amount(), -c.amount())
		}
		a.doubt()
		return
	case b.opened != 0 && b.opened != record.Opened: // the store has lost the book, and opened it again
		a.owe(c.Plan, max(c.Stamp, record.Opened), amount)
		a.doubt()
		return
	}
	b.opened, b.since = record.Opened, record.Made
	b.sum, b.writes = saturate(b.sum+amount), b.writes+1
	if len(b.unanswered) == 0 {
		known := a.ledger(a.looked)
		if latest := known.Book(b.id); latest != nil && (latest.Writes != b.writes || latest.Sum != b.sum) {
			a.doubt()
		}
	}
	if record.Writes <= c.writes {
		a.doubt()
	}
}

func (a *Account) doubt() {
	if !a.inDoubt {
		a.inDoubt = true
		a.all.list(a, true)
	}
}

// Teller takes out the ID of a Claim that was not answered, or returns 0 if there is none. It
// prefers the one that was last seen in the ledger, since another would overwrite that.
func (a *Account) Teller(seen uint32) (id uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.untold) > 0 {
		i := max(0, slices.Index(a.untold, seen))
		id = a.untold[i]
		a.untold = slices.Delete(a.untold, i, i+1)
	}
	return id
}

// Untold notes that a Claim was not answered, so that the next can find what it has claimed.
func (a *Account) Untold(id uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.untold = append(a.untold[max(0, len(a.untold)+1-maxUntold):], id)
}
