package refused

import (
	"time"

	"github.com/weir/weir/core/driver"
)

// trustFor is how long a refusal is repeated without asking again, and so how
// late a reset or refund on another replica takes effect.
const trustFor = 500 * time.Millisecond

// A note is what is known of one client. Its times are by the limiter's clock,
// and count from when an answer arrived, so that no wait is told too short.
type note struct {
	answers [2]answer // newest first; two, since routes may differ in cost
	// Until spentUntil the client has nothing left, at any cost, under a rate whose
	// MaxCost is no more than spentCapacity.
	spentUntil, spentCapacity int64
	spentRule                 int
	// Until blockedUntil it is refused under every rate.
	blockedUntil int64

	changes uint32    // that this process has made to the client
	heard   time.Time // in real time, when the store last answered
	flight  *Flight   // the question that is on its way, or nil
}

// An answer is the store's reply to a question that charged nothing. The zero
// answer is none.
type answer struct {
	question
	result driver.Result
	asked  time.Time // in real time
}

// A question is what of an Op decides its answer. A refusal is the same for a
// Take and a Peek.
type question struct {
	plan       *driver.Plan
	cost, span int64
	peek       bool
}

func questionOf(op *driver.Op) question {
	return question{op.Plan, op.Cost, op.Span, op.Verb == driver.Peek}
}

func (q *question) matches(op *driver.Op) bool {
	return q.plan != nil && q.cost == op.Cost && q.span == op.Span && q.plan.Equal(op.Plan)
}

// serves reports whether an answer to q will do for op. That of a Peek does not
// for a Take, which also moves the client to its rate.
func (q *question) serves(op *driver.Op) bool {
	return q.matches(op) && (!q.peek || op.Verb == driver.Peek)
}

func (a *answer) end() int64 { return a.result.At + a.result.Wait }

// end is when the note stops saying anything.
func (n *note) end() int64 {
	return max(n.spentUntil, n.blockedUntil, n.answers[0].end(), n.answers[0].result.At+int64(trustFor))
}

// learn takes in an answer that arrived at now.
func (n *note) learn(op *driver.Op, asked time.Time, now int64, result *driver.Result) {
	charged := result.Wait == 0 && op.Verb == driver.Take
	n.heard, n.blockedUntil = time.Now(), now+result.Blocked
	until := now + result.Reset
	if !charged && op.Cost == 1 {
		until = now + result.Wait
	}
	if result.Left > 0 || result.Blocked > 0 || op.Plan.Quotas != nil && op.Plan.Rules[result.Rule].IsQuota() { // the account knows of those
		n.spentUntil = 0
	} else if charged || until > n.spentUntil {
		n.spentUntil, n.spentCapacity, n.spentRule = until, op.Plan.MaxCost, result.Rule
	}

	earlier := n.answers
	if n.answers = [2]answer{}; charged {
		return
	}
	n.answers[0] = answer{questionOf(op), *result, asked}
	n.answers[0].result.At, n.answers[0].result.Usage, n.answers[0].result.Ledger = now, nil, nil
	// Only another cost is kept: other rules or a new block may outdate an answer.
	for _, a := range earlier {
		if a.plan != nil && a.cost != op.Cost && a.span == op.Span && a.plan.Equal(op.Plan) {
			n.answers[1] = a
			break
		}
	}
}

// repeat fills result if the store has just answered op, and only another
// replica can have changed that.
func (n *note) repeat(op *driver.Op, now int64, result *driver.Result) bool {
	for i := range n.answers {
		a := &n.answers[i]
		if !a.serves(op) {
			continue
		}
		stands := int64(trustFor)
		if a.result.Wait > 0 {
			stands = min(stands, a.result.Reset, a.result.Wait)
		}
		if now-a.result.At < stands && time.Since(a.asked) < trustFor {
			n.replay(a, now, result)
			return true
		}
	}
	return false
}

func (n *note) replay(a *answer, now int64, result *driver.Result) {
	now = max(now, a.result.At) // another goroutine may have learned it since
	result.Rule, result.At, result.Left, result.Granted = a.result.Rule, now, a.result.Left, a.result.Granted
	result.Full = max(0, a.result.At+a.result.Full-now)
	result.Wait, result.Blocked = max(0, a.end()-now), max(0, n.blockedUntil-now)
}

// recall fills result if, when last heard of, the client could not pass op yet.
func (n *note) recall(op *driver.Op, now int64, result *driver.Result) bool {
	for i := range n.answers {
		if a := &n.answers[i]; a.matches(op) && max(now, a.result.At, n.blockedUntil-1) < a.end() {
			n.replay(a, now, result)
			return true
		}
	}
	until := n.blockedUntil
	if op.Plan.MaxCost <= n.spentCapacity {
		until = max(until, n.spentUntil)
	}
	if until <= now {
		return false
	}
	result.At, result.Wait, result.Blocked = now, until-now, max(0, n.blockedUntil-now)
	// The rule that is spent, or at least one that is not of places.
	if result.Rule = n.spentRule; result.Rule >= len(op.Plan.Rules) || result.Rule == op.Plan.Holder {
		result.Rule = 0
		if op.Plan.Holder == 0 && len(op.Plan.Rules) > 1 {
			result.Rule = 1
		}
	}
	return true
}

// floodedBy reports whether the store had this client waiting a moment ago, so
// that many more like op may be about to ask.
func (n *note) floodedBy(op *driver.Op) bool {
	waiting := n.spentUntil > 0 || n.answers[0].result.Wait > 0 || n.answers[1].result.Wait > 0
	return waiting && time.Since(n.heard) < 2*trustFor && (n.flight == nil || n.flight.serves(op))
}
