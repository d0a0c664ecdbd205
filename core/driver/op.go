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
	// Settle turns a charge of Cost to Plan into one of Actual, and releases Place.
	// If Actual is lower, the difference is given back as far as it still counts, and
	// At and Backlog are from the charge's Result. If it is higher, the extra is
	// charged even past the limit.
	Settle
	// Block refuses the client for Span, or until the end of a longer block.
	Block
	// Reset forgets the client.
	Reset
	// Unblock lifts the client's block.
	Unblock
	// Renew starts the leases of Places again, if they are still there or Restore is set.
	Renew
)

// Untimed is the At of a charge that was itself delivered late. Only calendars
// take it back, and they go by Age.
const Untimed = -1

// An Op is one use of a client's state. Its Verb says which fields it reads. Nothing
// that it refers to may be changed.
type Op struct {
	Verb    Verb
	Report  bool // fill Result.Usage
	Restore bool

	// Now is the time by weir.WithClock. If it is zero, the store's own clock applies.
	Now   time.Time
	Plan  *Plan
	Cost  int64  // in a Take or Peek, from 1 to Plan.MaxCost
	Span  int64  // up to MaxSpan
	Place uint64 // 0 for none; below 2^63

	Actual      int64 // from 0 to MaxCharge
	At, Backlog int64
	// Age is how late a Settle comes. What it would have charged and has since
	// left a window, been refilled or ended with its period is not charged.
	Age int64

	Places []uint64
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
	// Wait is the time until the cost fits, or 0 if it does.
	Wait int64
	// Reset is the time until some of what is spent returns, or 0 if nothing is.
	// For a calendar it is the time to the boundary in either case.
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
}

// LacksPlace reports whether the result of op is a refusal only for want of a place.
func (r *Result) LacksPlace(op *Op) bool {
	return r.Wait > 0 && r.Blocked == 0 && r.Rule == op.Plan.Holder
}

// Usage is where a client stands under one rule.
type Usage struct {
	Used int64 // it may be above the capacity
	// Reset is the time until a cost of 1 fits or, if it does, until more is left.
	// Full is the time until all is.
	Reset, Full int64
}
