package driver

import "time"

// A Verb is what an [Op] does.
type Verb uint8

const (
	// Take charges Cost to every rule of Plan if it fits them all, and holds a
	// place if Place is its id. A refusal starts a block of Span, unless that is 0,
	// a block is running, or only a place is lacking.
	Take Verb = iota
	// Peek is Take without the charge or the place.
	Peek
	// Settle turns a charge of Cost to Plan's throttles into one of Actual, and releases
	// Place. If Actual is lower, the difference is given back as far as it still counts,
	// and At and Backlog are from the charge's Result. If it is higher, the extra is
	// charged even past the limit. Plan's quotas get Amount, in the period of Stamp.
	Settle
	// Block refuses the client for Span, or until the end of a longer block.
	Block
	// Reset forgets the client, but for a dated mark on its quotas and those of Plan, the
	// ids of its grants, and what it has not spent of grants to a Total.
	Reset
	// Unblock lifts the client's block.
	Unblock
	// Renew starts the leases of Places again, if they are still there or Restore is set.
	Renew
	// Unthrottle forgets all but the client's quotas.
	Unthrottle
	// Grant raises the limit of Plan's longest quota by Amount. ID names it, unless that is 0.
	Grant
	// Claim notes the share of Plan's longest quota that is used, if no Claim has found as
	// much, as told by the one who knows ID. That is from 1 to 2^32-1.
	Claim
	// Merge adds to the client's ledger what only Entry.Ledger has.
	Merge
)

// An Op is one use of a client's state. Its Verb says which fields it reads. Nothing
// that it refers to may be changed.
type Op struct {
	Verb    Verb
	Report  bool // fill Result.Usage
	Restore bool
	Known   bool // the client is not one whose key anybody can make up

	// Now is the time by weir.WithClock. If it is zero, the store's own clock applies.
	Now   time.Time
	Plan  *Plan
	Cost  int64  // in a Take or Peek, from 1 to Plan.MaxCost and MaxCharge
	Span  int64  // up to MaxSpan
	Place uint64 // 0 for none; below 2^63

	Actual      int64 // from 0 to MaxCharge
	At, Backlog int64
	// Age is how late a Settle comes. What it would have charged and has since
	// left a window or been refilled is not charged.
	Age int64

	Amount int64 // at most MaxCharge either way
	Stamp  int64 // from the Result of the charge that is settled, or 0 for new work
	ID     uint64
	// Entry is nil where an Op cannot come twice, as in memory.
	Entry *Entry

	Places []uint64
}

// An Entry lets a store apply a change to a client's quotas once, however often it comes.
//
// The client's ledger has a record of each book, which is what one process has posted in one
// period: the sum, and the numbers of its entries. A process that is in doubt about any
// of them starts a new round of the book, with the sum that it knows to be right.
type Entry struct {
	Book   uint64 // random, or a Grant's ID; 0 for an Op that posts nothing
	Round  uint32
	Number uint32 // counts from 0 in each round
	Done   uint32 // all numbers below it are answered
	// History is the ledger's, when the sender last saw it. One with less has lost writes.
	History int64
	// Since is a stamp from before the book was first sent, or 0 if the ledger is known to
	// have had it. A ledger whose horizon has reached Since may have forgotten the book.
	// A Reset needs a horizon before Since in any case.
	Since  int64
	Ledger []byte // for a Merge
}

// Touches reports whether op has to do with the client's ledger.
func (op *Op) Touches() bool {
	return op.Entry != nil || op.Verb == Reset || op.Plan != nil && op.Plan.Quotas != nil && op.Verb != Renew
}

// Charge is what op spends if it passes.
func (op *Op) Charge() int64 {
	if op.Verb == Take {
		return op.Cost
	}
	return 0
}

// A Verdict is one rule's answer to a cost.
type Verdict struct {
	// Left is what remains afterwards. It is negative above the limit.
	Left int64
	// Wait is the time until the cost fits, or 0 if it does. It is MaxSpan for a Total.
	Wait int64
	// Reset is the time until some of what is spent returns, or 0 if nothing is.
	// For a calendar it is the time to the boundary in either case, and for a Total 0.
	Reset int64
	// Backlog, when a bucket is charged, is how long the tokens spent before
	// need to refill, rounded down.
	Backlog int64
}

// A Result is the outcome of an Op. For a Take or a Peek it has the Verdict of
// one rule, except that:
//   - Left is never negative, and in a block it is 0 and Wait covers the block;
//   - in a refusal, Reset is how long the answer stands: until any rule has more
//     left or the block ends;
//   - Backlog is the least among the buckets.
type Result struct {
	Verdict
	// Rule is the one with the longest wait, else the least left, else the latest
	// reset; the first of equals. It is one of places only if that alone refuses,
	// or there is no other.
	Rule int
	// Full is the time until that rule is whole again.
	Full int64
	// At is the time of the Op. It never steps back for one client.
	At int64
	// Blocked is how long the client's block goes on, or 0.
	Blocked int64
	// Usage has an element for each rule, if the Op asks for it.
	Usage []Usage

	// The rest are for an Op that touches the ledger. After a Reset, Left is what the
	// longest quota had counted.
	Status Status
	// Forgetful says that the server may lose what it has acknowledged.
	Forgetful bool
	// Stamp is the ledger's time.
	Stamp int64
	// Granted is what grants have added to the limit of Rule.
	Granted int64
	// Ledger is the client's afterwards, as docs/formats.md describes it, if the Op has an
	// Entry or asks for a Report. It is empty if there is none.
	Ledger []byte
}

// A Status says whether an Op was applied. If not, it has changed nothing.
type Status uint8

const (
	// Applied is also the Status of a refusal.
	Applied Status = iota
	// Stale means that the Entry does not fit the ledger.
	Stale
	// Repeated is for a Grant whose ID is among the client's last 32.
	Repeated
	// OutOfRange is for a Grant that would bring the sum of grants below 0 or above MaxQuota.
	OutOfRange
)

// LacksPlace reports whether the result of op is a refusal only for want of a place.
func (r *Result) LacksPlace(op *Op) bool {
	return r.Wait > 0 && r.Blocked == 0 && r.Rule == op.Plan.Holder
}

// Usage is where a client stands under one rule.
type Usage struct {
	Used int64 // less any grants; it may be above the capacity
	// Reset is the time until a cost of 1 fits or, if it does, until more is left.
	// Full is the time until all is.
	Reset, Full int64
}
