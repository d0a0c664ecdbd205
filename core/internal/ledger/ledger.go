// Package ledger is the arithmetic of quotas, with no lock and no clock. The Redis script
// has a file of the same name for each of these.
//
// A client's [Ledger] has a count for each kind of period, and in a store a record of each
// book, which is what one process has posted in one period. The counts are what decides.
// The records make a change count once, and let two copies of a ledger be merged.
//
//	ledger.go    the ledger, and posting to it
//	count.go     one count; calendar.go and total.go say when it starts afresh
//	book.go      one record, and forgetting them
//	apply.go     what each verb does
//	merge.go     two copies made one
//	encoding.go  the bytes
//
// Times are stamps: milliseconds since 1970.
package ledger

import (
	"time"

	"github.com/weir/weir/core/driver"
)

const (
	millisecond = int64(time.Millisecond)
	hour        = int64(time.Hour) / millisecond
	day         = 24 * hour

	// MaxStepBack is how far a clock may step back and count as standing still. A longer
	// step shows that its earlier reading was wrong.
	MaxStepBack = hour
)

// A Ledger is all that one client has spent of quotas. The zero Ledger has spent nothing.
//
// Each count is its base and the sums of the Books. The base is what was posted without a
// book, and the books that were forgotten: any that was made from Born to Horizon, and has no record.
type Ledger struct {
	// History counts the writes.
	History int64
	// Now is the ledger's time, which no stamp in it is after.
	Now int64
	// Born is when the ledger began or was reset. One that a store has lost begins again, and
	// Joined is the latest Born among those whose bases are in this one's.
	Born, Joined int64
	Horizon      int64
	// Mark is when it was last reset. Nothing from before that counts.
	Mark int64

	Counts [driver.Yearly + 1]Count // by their rules' Per
	Grants []uint64                 // the latest ids, oldest first
	Books  []Book
}

// Quotas has a bit for each of a ledger's counts, and one that marks a grant.
type Quotas uint8

const granting Quotas = 1 << 7

// QuotasOf returns the counts that a plan charges.
func QuotasOf(plan *driver.Plan) (quotas Quotas) {
	for i := range plan.Rules {
		if rule := &plan.Rules[i]; rule.IsQuota() {
			quotas |= 1 << rule.Per
		}
	}
	return quotas
}

func (q Quotas) has(per int) bool { return q&(1<<per) != 0 }

// HasAny reports whether l has any of the counts.
func (l *Ledger) HasAny(quotas Quotas) bool { return l.present()&quotas != 0 }

// Tick moves the ledger's time to a clock's, and drops what has lapsed.
func (l *Ledger) Tick(now int64) {
	if l.Now > now+MaxStepBack {
		l.Now, l.Born, l.Joined, l.Horizon, l.Mark = now, min(l.Born, now), min(l.Joined, now), min(l.Horizon, now-1), min(l.Mark, now)
		for i := range l.Books {
			book := &l.Books[i]
			book.Opened, book.Made, book.age = min(book.Opened, now), min(book.Made, now), 0
		}
	}
	if l.Born != 0 && l.Lapses() <= now {
		*l = Ledger{}
	}
	l.Now = max(l.Now, now, 1) // 0 is for no stamp
	for per := range l.Counts {
		if c := &l.Counts[per]; c.End != 0 && c.lapses(per) <= l.Now {
			*c = Count{}
		}
	}
}

// Lapses returns when the ledger holds nothing any more.
func (l *Ledger) Lapses() (stamp int64) {
	if len(l.Books) > 0 {
		stamp = l.Now + MaxSilence
	} else if l.Mark != 0 {
		stamp = l.Mark + MaxSilence
	}
	for per := range l.Counts {
		if c := &l.Counts[per]; c.End != 0 {
			stamp = max(stamp, c.lapses(per))
		}
	}
	return stamp
}

// post adds an amount to the period of each count that a stamp is in.
func (l *Ledger) post(quotas Quotas, stamp, amount int64) {
	for per := range l.Counts {
		if c := &l.Counts[per]; quotas.has(per) && c.End != 0 {
			c.post(stamp, amount, quotas&granting != 0)
		}
	}
}

// postBooks adds the books to the bases, or with a sign of -1 takes them out of the counts.
func (l *Ledger) postBooks(sign int64) {
	for i := range l.Books {
		book := &l.Books[i]
		l.post(book.Quotas, book.Opened, sign*book.Sum)
	}
}

// Date readies the counts of a plan for a charge with the given stamp.
func (l *Ledger) Date(plan *driver.Plan, stamp int64) {
	for i := range plan.Rules {
		if rule := &plan.Rules[i]; rule.IsQuota() {
			l.Counts[rule.Per].date(rule, stamp, l.Now)
		}
	}
}

// Post adds an amount to a plan's counts without a book, unless it is from before the Mark.
func (l *Ledger) Post(plan *driver.Plan, stamp, amount int64) {
	if stamp >= l.Mark {
		l.Date(plan, stamp)
		l.post(QuotasOf(plan), stamp, amount)
	}
}

// Alike reports whether a book counts in the same periods as a charge with the given
// stamp, and will do so whatever happens to the ledger from now on.
func (l *Ledger) Alike(quotas Quotas, opened, stamp int64) bool {
	for per := range l.Counts {
		if c := &l.Counts[per]; quotas.has(per) {
			if span := c.spanAt(opened); span != c.spanAt(stamp) || span != nil && max(opened, stamp) > span.Last {
				return false
			}
		}
	}
	return opened >= l.Mark
}

// IsCurrent reports whether a book that was opened so counts in a plan's present periods.
func (l *Ledger) IsCurrent(plan *driver.Plan, opened int64) bool {
	for i := range plan.Rules {
		if rule := &plan.Rules[i]; rule.IsQuota() {
			if c := l.Count(rule); opened < c.Begin {
				return false
			}
		}
	}
	return opened >= l.Mark
}

// Count returns a rule's as it now stands.
func (l *Ledger) Count(rule *driver.Rule) Count {
	c := l.Counts[rule.Per]
	c.adopt(rule, l.Now)
	return c
}

// Import adds a count that was kept without a ledger, and last written at the given time.
// Its Born follows from the count alone, so that importing it twice gives the same ledger.
func (l *Ledger) Import(per, used, began, written, end int64) {
	last := max(1, min(written, end-1))
	began = max(1, min(began, last))
	l.Counts[per] = Count{Span: Span{Begin: began, Last: last, Used: used}, End: end}
	if l.Now = max(l.Now, last); l.Born == 0 || began < l.Born {
		l.Born, l.Joined = began, began
	}
}

// Renews returns when a rule's count is next cleared, or 0 for never.
func (l *Ledger) Renews(rule *driver.Rule) int64 {
	return kinds[rule.Per].renews(l.Count(rule), rule, l.Now)
}
