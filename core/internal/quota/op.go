package quota

// A Verb is what an [Op] does.
type Verb uint8

const (
	// Take charges Cost to every rule of Plan if it fits them all, and holds a
	// place if Place is its id. A refusal starts a block of Span, unless that is 0,
	// a block is running, or only a place is lacking.
	Take Verb = iota
	// Peek is Take without the charge or the place.
	Peek
	// Settle turns a charge of Cost to Plan into one of Actual, and releases the
	// place with the handle Place. If Actual is lower, the difference is given back
	// as far as it still counts, and At and Backlog are from the charge's Result. If
	// it is higher, the extra is charged even past the limit.
	Settle
	// Renew starts the leases of Lists.Places again, if they are still there or
	// Restore is set.
	Renew
	// Mirror copies what a store has answered to a Take: each calendar's count from
	// Lists.Seen, and a place if Place is its id.
	Mirror
	// Ban blocks the client for Span, or until the end of a longer block.
	Ban
	// Unban lifts the client's block.
	Unban
	// Reset forgets the client.
	Reset
)

// Untimed is the At of a charge that was itself delivered late. Only calendars
// take it back, and they go by Age.
const Untimed = -1

// An Op is one use of a client's state. Its Verb says which fields it reads.
type Op struct {
	Verb    Verb
	Report  bool // fill Result.Usage
	Restore bool

	Plan  *Plan
	Cost  int64  // in a Take or Peek, from 1 to Plan.MaxCost
	Span  int64  // up to MaxSpan
	Place uint64 // 0 for none; below 2^63

	Actual      int64 // from 0 to MaxCharge
	At, Backlog int64
	// Age is how late a Settle comes. What it would have charged and has since
	// left a window, been refilled or ended with its period is not charged.
	Age int64

	Lists *Lists
}

// Lists are the arguments that few Ops have.
type Lists struct {
	Places []uint64
	Seen   []Usage
}

// Charge is what op spends if it passes.
func (op *Op) Charge() int64 {
	if op.Verb == Take {
		return op.Cost
	}
	return 0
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
	// At is the Now of the Op.
	At int64
	// Blocked is how long the client's block goes on, or 0.
	Blocked int64
	// Place is the handle of the place that was taken, or 0.
	Place uint64
	// Usage has an element for each rule, if the Op asks for it.
	Usage []Usage
	// Changed reports that the State must be saved. If it is false the State
	// must be discarded, as the Op may have used it to work in.
	Changed bool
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
