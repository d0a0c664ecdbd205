package quota

import (
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/ledger"
)

// All of a client's quotas are one counter, whose Log is an encoded ledger.Ledger and whose
// Ends is wall time. No Plan has a rule of this kind.
const ledgerKind driver.Kind = 7

// isKnown is the Value of a ledger that is 1, in memory, if an Op has said Known.
const isKnown = 0

const (
	millisecond = int64(time.Millisecond)
	day         = int64(24 * time.Hour)
)

// usualPeriod is the length of each kind of period, by a quota's Per.
var usualPeriod = [...]int64{driver.MaxSpan, day, 7 * day, 30 * day, 365 * day}

func init() { kinds[ledgerKind], kinds[driver.Calendar] = ledgerCounter{}, ledgerCounter{} }

type ledgerCounter struct{ timeless }

func (ledgerCounter) try(*Counter, *driver.Rule, Time, demand) driver.Verdict {
	return driver.Verdict{}
}
func (ledgerCounter) lasts(c *Counter, at Time) int64 { return c.Ends - at.Wall }

var ledgerTerms = driver.Terms{Kind: ledgerKind}

// CheckLedger returns an error if the client has a ledger that cannot be read.
func (s *State) CheckLedger() error { return s.readLedger(new(ledger.Ledger)) }

func (s *State) readLedger(l *ledger.Ledger) error {
	if c := s.find(&ledgerTerms); c != nil {
		return l.Decode(c.Log)
	}
	return nil
}

func (s *State) writeLedger(l *ledger.Ledger) *Counter {
	c := s.find(&ledgerTerms)
	if c == nil {
		c = s.add(&ledgerTerms)
	}
	if s.Leased {
		c.Log = nil // its books may refer to it
	}
	c.Log, c.Ends = l.Encode(c.Log), l.Lapses()*millisecond
	return c
}

// applyWithLedger is Apply for an Op that touches the ledger.
//
// A Take or a Peek whose Entry brings a ledger is judged by that, and leaves the client's own
// alone. That is how memory decides in the place of a store.
func (s *State) applyWithLedger(op *driver.Op, at Time, result *driver.Result) bool {
	var l ledger.Ledger
	if op.Verb <= driver.Peek && op.Entry != nil && op.Entry.Ledger != nil {
		_ = l.Decode(op.Entry.Ledger) // it is this process's own
		l.Tick(at.Wall / millisecond)
		result.Stamp = l.Now
		return s.throttle(op, &l, at, result)
	}
	_ = s.readLedger(&l) // see CheckLedger
	l.Tick(at.Wall / millisecond)
	posted, throttled := l.Begin(op, result), false
	if result.Status == driver.Applied {
		throttled = s.throttle(op, &l, at, result)
		if op.Verb == driver.Take && result.Wait == 0 && op.Plan.Quotas != nil {
			l.Charge(op, op.Cost)
			posted = true
		}
	}
	if posted {
		l.End(op)
		if c := s.writeLedger(&l); op.Known && !s.Leased {
			c.Values[isKnown] = 1
		}
	}
	if c := s.find(&ledgerTerms); c != nil && (op.Entry != nil || op.Report) {
		result.Ledger = slices.Clone(c.Log)
	}
	return posted || throttled
}

// Migrate moves into the ledger any calendars that have counters of their own, as in the
// first stored format. lastWrite is the wall time at which s was saved.
func (s *State) Migrate(lastWrite int64) {
	const periodCount, countBegan = 0, 2 // its Values
	var l ledger.Ledger
	s.Counters = slices.DeleteFunc(s.Counters, func(c Counter) bool {
		if c.Kind == driver.Calendar && c.Ordinal == 0 {
			l.Import(c.Per, c.Values[periodCount], c.Values[countBegan]/millisecond, lastWrite/millisecond, c.Ends/millisecond)
			l.Counts[c.Per].Limit = c.Limit
		}
		return c.Kind == driver.Calendar
	})
	if l.Born != 0 {
		s.writeLedger(&l)
	}
}

// weighLedger adds the client's quotas to what Weigh has found.
func (s *State) weighLedger(at Time, weigh func(spent, capacity, span int64)) {
	var l ledger.Ledger
	_ = s.readLedger(&l) // it is as writeLedger wrote it
	for per := range l.Counts {
		if c := &l.Counts[per]; at.Wall/millisecond < c.End {
			weigh(c.Spent()+c.Extra(), max(c.Limit, 1), usualPeriod[per])
		}
	}
}
