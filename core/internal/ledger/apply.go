package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/core/driver"
)

// Begin is the first half of an Op on a ledger that has had its Tick. It does all of any
// but a Take, which needs the answers of the throttles. The ledger must be saved if it has
// changed, and else discarded.
func (l *Ledger) Begin(op *driver.Op, result *driver.Result) (changed bool) {
	entry := op.Entry
	if result.Stamp = l.Now; entry != nil && (l.History < entry.History || op.Verb == driver.Reset && l.Horizon >= entry.Since) {
		result.Status = driver.Stale
		return false
	}
	switch op.Verb {
	case driver.Take, driver.Settle:
		return l.enter(op, result)
	case driver.Grant:
		result.Status = l.grant(op)
		return result.Status == driver.Applied
	case driver.Claim:
		return l.claim(op)
	case driver.Reset:
		return l.reset(op, result)
	case driver.Merge:
		var other Ledger
		if entry == nil || other.Decode(entry.Ledger) != nil {
			result.Status = driver.Stale
			return false
		}
		l.Merge(&other)
		l.forget(0)
		return true
	}
	return false
}

// enter notes the Entry of a Take or a Settle, and does the Settle. A Take uses up its
// number even if it is refused, or a second copy of it might pass.
func (l *Ledger) enter(op *driver.Op, result *driver.Result) (changed bool) {
	isNew := op.Verb == driver.Take || op.Stamp == 0
	if op.Plan.Quotas == nil || op.Verb == driver.Settle && op.Amount == 0 {
		return false
	}
	if op.Entry != nil {
		book, admitted := l.Book(op.Entry.Book), false
		if book != nil {
			admitted = (!isNew || l.IsCurrent(op.Plan, book.Opened)) && book.admit(op.Entry)
		} else if isNew {
			admitted = l.open(op.Entry, QuotasOf(op.Plan))
		}
		if !admitted {
			result.Status = driver.Stale
			return false
		}
		l.Book(op.Entry.Book).touch(l.Now)
	}
	switch {
	case op.Verb == driver.Take:
	case isNew:
		l.Charge(op, op.Amount)
	case op.Entry != nil:
		l.postToBook(op.Entry.Book, op.Amount)
	default:
		l.Post(op.Plan, min(op.Stamp, l.Now), op.Amount)
	}
	return op.Entry != nil || op.Verb == driver.Settle
}

// open adds the record of a new book, unless there may have been one before.
func (l *Ledger) open(entry *driver.Entry, quotas Quotas) bool {
	book := Book{ID: entry.Book, Opened: l.Now, Made: l.Now, Quotas: quotas, Round: entry.Round}
	if entry.Since <= l.Horizon || !book.admit(entry) {
		return false
	}
	l.Books = append(l.Books, book)
	return true
}

func (l *Ledger) postToBook(id uint64, amount int64) {
	book := l.Book(id)
	book.Sum = saturate(book.Sum + amount)
	l.post(book.Quotas, book.Opened, amount)
}

// Try judges a cost under a quota. wall is the time in nanoseconds.
func (l *Ledger) Try(rule *driver.Rule, cost, wall int64, record bool) (v driver.Verdict, full, granted int64) {
	c := l.Count(rule)
	if renews := kinds[rule.Per].renews(c, rule, l.Now); renews != 0 {
		v.Reset = renews*millisecond - wall
	}
	switch v.Left = rule.Limit + c.Extra() - c.Spent(); {
	case cost > v.Left && !rule.Soft:
		if v.Wait = v.Reset; v.Wait == 0 {
			v.Wait = driver.MaxSpan
		}
	case record:
		v.Left, c.Used = v.Left-cost, c.Spent()+cost
	}
	if c.Used > 0 {
		full = v.Reset
	}
	return v, full, c.Extra()
}

// Charge is the second half of a Take that fits.
func (l *Ledger) Charge(op *driver.Op, amount int64) {
	var adopted Quotas
	for i := range op.Plan.Quotas.Rules {
		adopted |= l.use(op.Plan, op.Plan.Quotas.Rules[i].Per, adopted)
	}
	if op.Entry == nil {
		l.post(adopted, l.Now, amount)
	} else {
		l.postToBook(op.Entry.Book, amount)
	}
}

// use readies a count for a change, under the lowest of a plan's limits for it.
func (l *Ledger) use(plan *driver.Plan, per int64, done Quotas) Quotas {
	if !done.has(int(per)) {
		var lowest *driver.Rule
		for i := range plan.Quotas.Rules {
			if rule := &plan.Quotas.Rules[i]; rule.Per == per && (lowest == nil || rule.Limit < lowest.Limit) {
				lowest = rule
			}
		}
		l.Counts[per].adopt(lowest, l.Now)
		l.Counts[per].Last = l.Now
	}
	return 1 << per
}

// End is the last step of an Op that has changed the ledger.
func (l *Ledger) End(op *driver.Op) {
	if l.History++; l.Born == 0 {
		l.Born, l.Joined = l.Now, l.Now
	}
	// The records are looked through only when one may have been added, or there is need.
	if entry := cmp.Or(op.Entry, &driver.Entry{}); entry.Book != 0 && entry.Number == 0 || l.isOverfull() {
		l.forget(entry.Book)
	}
}

// grant makes a book of its own, so that a copy of the ledger can bring it back.
func (l *Ledger) grant(op *driver.Op) driver.Status {
	if slices.Contains(l.Grants, op.ID) || op.Entry != nil && l.Book(op.Entry.Book) != nil {
		return driver.Repeated
	}
	per := op.Plan.Rules[op.Plan.Longest].Per
	quotas, c := l.use(op.Plan, per, 0)|granting, &l.Counts[per]
	switch sum := c.Extra() + op.Amount; {
	case sum < 0 || sum > driver.MaxQuota:
		return driver.OutOfRange
	case op.Entry == nil:
		l.post(quotas, l.Now, op.Amount)
	case l.open(op.Entry, quotas):
		l.postToBook(op.Entry.Book, op.Amount)
	default:
		return driver.Stale
	}
	if op.ID != 0 {
		l.Grants = append(l.Grants[max(0, len(l.Grants)+1-maxGrants):], op.ID)
	}
	if op.Amount > 0 && per == 0 {
		c.Anchor = c.Spent()
	}
	c.rearm()
	return driver.Applied
}

func (l *Ledger) claim(op *driver.Op) bool {
	rule := &op.Plan.Rules[op.Plan.Longest]
	c := l.Count(rule)
	outdated := l.Counts[rule.Per].Limit != rule.Limit // the plan has changed since the charge was admitted
	if c.Last == 0 || outdated || c.Teller == uint32(op.ID&math.MaxUint32) || c.Share() <= c.Told {
		return false
	}
	c.From, c.Told, c.Teller = c.Told, c.Share(), uint32(op.ID&math.MaxUint32)
	l.Counts[rule.Per] = c
	return true
}

// reset keeps the counts, empty, since the Mark must last as long as what it has voided.
func (l *Ledger) reset(op *driver.Op, result *driver.Result) bool {
	if op.Plan != nil && op.Plan.Quotas != nil {
		longest := l.Count(&op.Plan.Rules[op.Plan.Longest])
		result.Left = longest.Spent()
		for i := range op.Plan.Quotas.Rules {
			if rule := &op.Plan.Quotas.Rules[i]; l.Counts[rule.Per].End == 0 {
				l.Counts[rule.Per].adopt(rule, l.Now)
			}
		}
	}
	if l.Lapses() == 0 {
		return false
	}
	credit := l.Counts[0].unspent()
	l.Void(l.Now + 1)
	l.Counts[0].Carried, result.Stamp = credit, l.Now
	return true
}
