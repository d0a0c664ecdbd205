package ledger

import (
	"slices"

	"github.com/weir/weir/core/driver"
)

const (
	// MaxSilence is how long a record is kept after its book was last written.
	MaxSilence = 2 * hour
	maxBooks   = 64
	maxGrants  = 32
	// maxSize bounds an encoded Ledger. It is what Redis's format has room for.
	maxSize = 255 * 13
	// MaxUnanswered bounds how far an Entry's Number may be ahead of its Done.
	MaxUnanswered = 8 * 254
	// MaxNumber bounds an Entry's Number and Round.
	MaxNumber = 1<<24 - 1
)

// A Book is the record of what one process has posted to some Quotas. All of it counts in
// the periods that Opened is in.
type Book struct {
	ID uint64
	// Made is when the record was. Opened is earlier for changes that were delivered late.
	Opened, Made int64
	Quotas       Quotas
	Sum          int64
	// Of two records of a book, the one with the later Round is newer, and then the one with more Writes.
	Round, Writes uint32

	age uint32 // when it was last written, in seconds after Made
	// In this round, the numbers below 8*floor are applied, and those of the bits in applied.
	floor   uint32
	applied []byte // never changed in place
}

func (b *Book) written() int64 { return b.Made + 1000*int64(b.age) }

func (b *Book) touch(now int64) { b.age = uint32(max(0, now-b.Made) / 1000) }

func (b *Book) newerThan(other *Book) bool {
	return b.Round > other.Round || b.Round == other.Round && b.Writes > other.Writes
}

// admit notes an entry's number, unless it has come before or is of another round.
func (b *Book) admit(entry *driver.Entry) bool {
	index, bit := int(entry.Number/8)-int(b.floor), byte(1)<<(entry.Number%8)
	if entry.Round != b.Round || index < 0 || index < len(b.applied) && b.applied[index]&bit != 0 {
		return false
	}
	applied := make([]byte, max(len(b.applied), index+1))
	copy(applied, b.applied)
	applied[index] |= bit
	done := max(0, int(entry.Done/8)-int(b.floor))
	b.floor, b.applied, b.Writes = b.floor+uint32(done), applied[done:], b.Writes+1
	return true
}

// Book returns the record with the given id, or nil. It is valid until one is added or dropped.
func (l *Ledger) Book(id uint64) *Book {
	for i := range l.Books {
		if l.Books[i].ID == id {
			return &l.Books[i]
		}
	}
	return nil
}

// Restate puts a record in the place of any with its ID. It makes those of the plan's counts
// that are missing, or they would begin later without the book's sum.
func (l *Ledger) Restate(plan *driver.Plan, book Book) {
	record := l.Book(book.ID)
	if record == nil {
		l.Books = append(l.Books, Book{})
		record = &l.Books[len(l.Books)-1]
	}
	l.post(record.Quotas, record.Opened, -record.Sum)
	for i := range plan.Rules {
		switch rule := &plan.Rules[i]; {
		case !rule.IsQuota():
		case book.Sum != 0 && l.Counts[rule.Per].Last == 0:
			l.Counts[rule.Per].date(rule, book.Opened, l.Now)
		case l.Counts[rule.Per].End == 0:
			l.Counts[rule.Per].adopt(rule, l.Now) // with no charge, which would tie it to this schedule
		}
	}
	book.Made = max(book.Made, record.Made)
	book.touch(l.Now)
	*record = book
	l.post(book.Quotas, book.Opened, book.Sum)
}

func (l *Ledger) isOverfull() bool { return len(l.Books) > maxBooks || l.size() > maxSize }

// forget leaves to the bases the books that have been silent too long, and then the least
// recently written for as long as there are too many. It spares the one with the given id.
func (l *Ledger) forget(spared uint64) {
	for {
		oldest := -1
		for i := range l.Books {
			if l.Books[i].ID != spared && (oldest < 0 || l.Books[i].written() < l.Books[oldest].written()) {
				oldest = i
			}
		}
		if oldest < 0 || l.Books[oldest].written()+1000 >= l.Now-MaxSilence && !l.isOverfull() {
			return
		}
		l.Horizon = max(l.Horizon, l.Books[oldest].Made)
		l.Now, l.Books = max(l.Now, l.Horizon+1), slices.Delete(l.Books, oldest, oldest+1)
	}
}

// forgot reports whether a book of which l has no record is in its bases.
func (l *Ledger) forgot(book *Book) bool {
	return l.Born <= book.Made && book.Made <= l.Horizon || slices.Contains(l.Grants, book.ID)
}
