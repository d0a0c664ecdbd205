package ledger

import "slices"

// Void drops all from before a mark, which becomes the Mark unless that is later.
func (l *Ledger) Void(mark int64) {
	if mark <= l.Mark {
		return
	}
	l.postBooks(-1)
	if l.Born < mark {
		l.Born, l.Joined, l.Horizon = mark, mark, 0
		for per := range l.Counts {
			c := &l.Counts[per]
			c.Used, c.Earlier.Used, c.Granted, c.Carried, c.Notice = 0, 0, 0, 0, Notice{}
		}
	}
	l.Mark, l.Now, l.Horizon = mark, max(l.Now, mark), max(l.Horizon, mark-1)
	l.Books = slices.DeleteFunc(l.Books, func(book Book) bool { return book.Opened < mark })
	l.postBooks(1)
}

// Lacks reports whether an earlier copy of the ledger has anything that l has lost.
func (l *Ledger) Lacks(earlier *Ledger) bool {
	if earlier.Mark > l.Mark || earlier.Horizon > l.Horizon || max(l.Mark, 1) <= earlier.Born && earlier.Born < l.Born {
		return true
	}
	for i := range earlier.Books {
		book := &earlier.Books[i]
		if record := l.Book(book.ID); record != nil && book.newerThan(record) || record == nil && book.Opened >= l.Mark && !l.forgot(book) {
			return true
		}
	}
	return false
}

// Merge adds what only the other copy has. It uses that to work in.
func (l *Ledger) Merge(other *Ledger) {
	other.Tick(l.Now)
	l.Void(other.Mark)
	other.Void(l.Mark)
	l.postBooks(-1)
	other.postBooks(-1)
	for i := range other.Books { // what is put back waits two hours for any newer copy
		other.Books[i].touch(l.Now)
	}

	longer, shorter := l, other
	if other.History > l.History {
		longer, shorter = other, l
	}
	// The bases of the copy that goes back furthest stand, and then of the one that has
	// forgotten most. The other's add to them if it began after all that they hold.
	first, second := longer, shorter
	if second.Born != 0 && (first.Born == 0 || second.Born < first.Born || second.Born == first.Born && second.Horizon > first.Horizon) {
		first, second = second, first
	}
	both := second.Born > max(first.Joined, first.Horizon)

	var books []Book
	for _, book := range first.Books {
		if twin := second.Book(book.ID); twin != nil {
			made := max(book.Made, twin.Made) // so that a Horizon which forgets it covers both
			if twin.newerThan(&book) {
				book = *twin
			}
			book.Made = made
		} else if both && second.forgot(&book) {
			continue
		}
		books = append(books, book)
	}
	for _, book := range second.Books {
		if first.Book(book.ID) == nil && !first.forgot(&book) {
			books = append(books, book)
		}
	}
	grants := slices.Clone(first.Grants)
	for _, id := range second.Grants {
		if !slices.Contains(grants, id) {
			grants = append(grants, id)
		}
	}
	for per := range l.Counts {
		c := join(&longer.Counts[per], &shorter.Counts[per])
		if c.addBase(&first.Counts[per]); both {
			c.addBase(&second.Counts[per])
		}
		l.Counts[per] = c
	}
	born, joined, horizon := first.Born, first.Joined, first.Horizon
	if both {
		joined, horizon = second.Joined, max(horizon, second.Horizon)
	}
	l.History, l.Now = longer.History, max(l.Now, other.Now)
	l.Born, l.Joined, l.Horizon, l.Books, l.Grants = born, joined, horizon, books, grants[max(0, len(grants)-maxGrants):]
	l.postBooks(1)
}

// join returns an empty count with the periods that two copies of one have come to, and
// if they are in the same, the Notice of the first.
func join(a, b *Count) Count {
	notice := a.Notice
	if a.End == 0 || b.End != 0 && b.Begin < a.Begin {
		a, b = b, a
	}
	c := *a
	switch {
	case b.End == 0:
	case b.Begin > a.Begin && b.Begin > a.Last: // b has been cleared since
		c = *b
		c.Earlier = later(b.Earlier, a.Span)
	default:
		if c.Notice = notice; b.Last > a.Last {
			c.Last, c.Limit = b.Last, b.Limit
		}
		if b.Begin == a.Begin {
			c.Earlier, c.End, c.Hastened, c.Carried = later(a.Earlier, b.Earlier), max(a.End, b.End), a.Hastened || b.Hastened, max(a.Carried, b.Carried)
		}
	}
	c.Used, c.Earlier.Used, c.Granted = 0, 0, 0
	return c
}

// later returns the later of two spans, or both as one if they overlap.
func later(a, b Span) Span {
	switch {
	case a.Begin > b.Last || b.Last == 0:
		return a
	case b.Begin > a.Last || a.Last == 0:
		return b
	}
	return Span{Begin: min(a.Begin, b.Begin), Last: max(a.Last, b.Last)}
}

func (c *Count) addBase(base *Count) {
	last := max(base.Begin, base.Last)
	c.post(last, base.Used, false)
	c.post(last, base.Granted, true)
	c.post(base.Earlier.Last, base.Earlier.Used, false)
}
