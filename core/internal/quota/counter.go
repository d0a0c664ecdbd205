package quota

import "github.com/weir/weir/core/driver"

// kinds holds the rule of each Kind, put there by the kind's own file.
var kinds [256]kind

// A Counter is what one client has spent under the rules that share it. One
// with only its Terms set has spent nothing.
type Counter struct {
	driver.Terms
	// Ends is when what was spent stops counting.
	Ends int64
	// Values are never negative, and the second is below 2^32. Each kind names the
	// indexes that it uses.
	Values [3]int64
	// Log is a list that only the kind can read.
	Log []byte

	number uint8 // that its Terms last had in a Dictionary, or 0
}

// A kind is the rule of one Kind. A method reads and changes nothing but its
// arguments, and the Counter is always of that Kind. Windows and buckets need no
// Rule to try a cost or to tell when they are full.
type kind interface {
	// adopt moves the counter to new terms that share it.
	adopt(c *Counter, terms *driver.Terms, at Time)
	// try judges a cost under a rule whose terms the counter has adopted, and
	// records the cost if it fits and the demand says to.
	try(c *Counter, rule *driver.Rule, at Time, d demand) driver.Verdict
	// force charges a cost of the given age, even past the limit. The client may
	// have moved to other terms than the rule's.
	force(c *Counter, rule *driver.Rule, at Time, cost, age int64)
	// refund gives back as much of a hit as still counts and is not to be kept.
	refund(c *Counter, rule *driver.Rule, at Time, h hit)
	// untilFull is the time until the whole capacity is left; 0 or less if it is.
	untilFull(c *Counter, rule *driver.Rule, at Time) int64
	// lasts is how long the counter must be kept; 0 or less if it holds nothing.
	lasts(c *Counter, at Time) int64
	// spent is how much of its capacity the client would gain by losing it.
	spent(c *Counter, at Time) int64
	// span is how long the terms take to give back their whole capacity.
	span(terms *driver.Terms) int64
}

// Span is how long a rule takes to give back its whole capacity.
func Span(r *driver.Rule) int64 {
	if r.IsQuota() {
		return usualPeriod[r.Per]
	}
	return kinds[r.Kind].span(&r.Terms)
}

// timeless is for kinds that no cost is charged to.
type timeless struct{}

func (timeless) adopt(c *Counter, terms *driver.Terms, _ Time)    { c.Terms = *terms }
func (timeless) force(*Counter, *driver.Rule, Time, int64, int64) {}
func (timeless) refund(*Counter, *driver.Rule, Time, hit)         {}
func (timeless) untilFull(*Counter, *driver.Rule, Time) int64     { return 0 }
func (timeless) spent(*Counter, Time) int64                       { return 0 }
func (timeless) span(*driver.Terms) int64                         { return 0 }

// A demand is what a request asks of one rule.
type demand struct {
	cost   int64 // from 1 to the rule's capacity
	record bool
}

// A hit is an earlier charge, as a Settle describes it.
type hit struct {
	cost, keep, at, backlog int64
}

// outranks reports whether v rather than other is the one to tell the client.
func outranks(v, other driver.Verdict) bool {
	if v.Wait != other.Wait {
		return v.Wait > other.Wait
	}
	if v.Left != other.Left {
		return v.Left < other.Left
	}
	return v.Reset > other.Reset
}
