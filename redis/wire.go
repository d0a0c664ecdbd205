package weirredis

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/core/driver"
)

// What passes between Go and the script. None of it is stored but the slots,
// and the script is named by its hash, so the two sides can change together.

const verbWithdrawn, periodSize = 255, 12

// An answer is a status, a rule's index and seven doubles. Four more follow in a long
// one, the milliseconds of its durations, and then five for each usage. If the call touches
// the ledger, a status and three doubles come next: the last is the length of the ledger that follows.
const (
	answerSize, longSize, usageSize, standingSize = 2 + 7*8, 4 * 8, 5 * 8, 1 + 3*8

	answered     = 0
	answeredLong = 1
	periodWanted = 2 // the call needs the calendar period around the answer's time
)

// isLeased reports whether the script needs the key of the client's leases.
func isLeased(op *driver.Op) bool {
	return op.Plan.Holder >= 0 || op.Verb == driver.Reset || op.Verb == driver.Unthrottle
}

// What the script's takeUsual may do with a call.
const (
	unusual = iota
	usualIfAdmitted
	usualEitherWay
)

// usualnessOf says that. A refusal is usual only under one throttle, since the rules before
// the one that refuses have been charged by then.
func usualnessOf(op *driver.Op, counts byte) byte {
	plan := op.Plan
	switch {
	case op.Verb != driver.Take || op.Report || isLeased(op) || len(plan.Rules) == 0 || (op.Entry != nil) != (plan.Quotas != nil):
		return unusual
	case plan.Quotas != nil && len(plan.Quotas.Rules) > bits.OnesCount8(counts): // two share a count
		return unusual
	case counts >= 1<<driver.Yearly: // its durations are too long for plain numbers
		return unusual
	case plan.Sole != nil && op.Span == 0:
		return usualEitherWay
	}
	return usualIfAdmitted
}

// encode writes a call: a head of one byte for each field, any given time, the
// throttles, the quotas in the order of their periods, any entry, and then what takeUsual
// does not need. Lua hashes every byte and pays for every field, so a question has few.
func encode(op *driver.Op, instants []int64) []byte {
	rules := op.Plan.Rules
	var quotas, counts byte
	for i := range rules {
		if rules[i].IsQuota() {
			quotas, counts = quotas+1, counts|1<<rules[i].Per
		}
	}
	b := make([]byte, 0, 38+34*len(rules)+64*len(instants))
	b = append(b, byte(op.Verb), flag(!op.Now.IsZero()), flag(isLeased(op)), usualnessOf(op, counts), byte(len(rules))-quotas, quotas, counts,
		flag(op.Report), flag(op.Touches())+flag(op.Entry != nil), flag(op.Restore), byte(op.Plan.Longest+1))
	if !op.Now.IsZero() {
		b = appendSpan(b, op.Now.UnixNano())
	}
	// Each rule begins with its place in the plan and the cost, which saves the script a read.
	begin := func(i int) []byte { return appendUint(append(b, byte(i+1)), uint64(op.Cost), 7) }
	for i := range rules {
		if !rules[i].IsQuota() {
			b = appendThrottle(begin(i), &rules[i])
		}
	}
	for per := int64(0); counts>>per != 0; per++ {
		for i := range rules {
			if rules[i].IsQuota() && rules[i].Per == per {
				b = appendQuota(begin(i), &rules[i], instants)
			}
		}
	}
	if op.Entry != nil {
		b = appendPosting(b, op.Entry)
	}
	b = appendUint(appendSpan(b, op.Span+op.Backlog), op.Place, 8) // no verb has both of the first
	if op.Verb > driver.Peek {
		b = appendChange(b, op)
	}
	return b
}

// withdraw returns what stands in the place of a call whose caller has left.
func withdraw(arg []byte) []byte {
	arg = slices.Clone(arg)
	arg[0], arg[3] = verbWithdrawn, unusual
	return arg
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// appendUint writes the last size bytes of n.
func appendUint(b []byte, n uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(b, n<<(64-8*size))[:len(b)+size]
}

func appendThrottle(b []byte, rule *driver.Rule) []byte {
	b = appendSpan(appendUint(b, slotOf(&rule.Terms), 8), rule.Per)
	return appendUint(appendUint(b, uint64(rule.Limit), 4), uint64(rule.Burst), 4)
}

// appendQuota gives the period around each instant and the one after, since a count may last
// into that after a change of schedule. The size of the others follows the first.
func appendQuota(b []byte, rule *driver.Rule, instants []int64) []byte {
	b = append(appendUint(append(b, byte(rule.Per)), uint64(rule.Limit), 7), flag(rule.Soft))
	if rule.Kind == driver.Total {
		return append(appendPeriod(b, driver.Period{}), 0)
	}
	for i, instant := range instants {
		period := rule.PeriodAround(instant)
		if b = appendPeriod(b, period); i == 0 {
			b = append(b, byte(periodSize*(2*len(instants)-1)))
		}
		b = appendPeriod(b, rule.PeriodAround(period.End))
	}
	return b
}

func appendPeriod(b []byte, p driver.Period) []byte {
	return appendUint(appendUint(b, uint64(max(p.Begin, 0)/1e6), periodSize/2), uint64(max(p.End, 0)/1e6), periodSize/2)
}

func appendPosting(b []byte, entry *driver.Entry) []byte {
	b = appendUint(b, entry.Book, 8)
	for _, n := range [...]uint32{entry.Round, entry.Number, entry.Done} {
		b = appendUint(b, uint64(n), 3)
	}
	return appendUint(appendUint(b, uint64(entry.History), 6), uint64(entry.Since), 6)
}

// appendChange ends with the places of a Renew, or the ledger of a Merge.
func appendChange(b []byte, op *driver.Op) []byte {
	b = appendSpan(appendSpan(appendUint(b, uint64(op.Actual), 8), op.At), op.Age)
	b = appendUint(appendUint(appendUint(b, uint64(op.Amount), 8), uint64(op.Stamp), 6), op.ID, 8)
	for _, place := range op.Places {
		b = appendUint(b, place, 8)
	}
	if op.Entry != nil {
		b = append(b, op.Entry.Ledger...)
	}
	return b
}

// slotOf returns the number that names the counter of a throttle.
func slotOf(terms *driver.Terms) uint64 {
	slot := uint64(terms.Per) << 4
	switch terms.Kind {
	case driver.InFlight:
		slot = 0xfd << 56
	case driver.Bucket:
		slot |= 8
	}
	return slot + uint64(terms.Ordinal)
}

// appendSpan writes a span or a time as two numbers that Lua holds exactly: 6 bytes of
// milliseconds, and 3 of the nanoseconds over.
func appendSpan(b []byte, span int64) []byte {
	ms, ns := uint64(span/1e6), uint32(span%1e6)
	return append(binary.BigEndian.AppendUint64(b, ms<<16|uint64(ns>>8)), byte(ns))
}

// A shape is what an answer has, apart from what it says itself.
type shape struct {
	usages   int
	standing bool
}

func shapeOf(op *driver.Op) (s shape) {
	if s.standing = op.Touches(); op.Report && op.Verb <= driver.Peek {
		s.usages = len(op.Plan.Rules)
	}
	return s
}

// size returns the length of the answer that reply begins with, or more than that of a reply that is cut short.
func (s shape) size(reply string) int {
	if reply == "" || reply[0] > answeredLong {
		return answerSize
	}
	size := answerSize + int(reply[0])*longSize + s.usages*usageSize
	if s.standing {
		if size += standingSize; size <= len(reply) {
			length := reader(reply[size-8:])
			size += int(max(0, length.number()))
		}
	}
	return size
}

// A reader takes whole numbers, as little-endian doubles, from the front of an answer.
type reader string

func (r *reader) number() int64 {
	bits := binary.LittleEndian.Uint64([]byte((*r)[:8]))
	*r = (*r)[8:]
	return int64(math.Float64frombits(bits))
}

func (r *reader) span() int64 { return r.number()*1e6 + r.number() }

func (s shape) decode(answer string) (result driver.Result) {
	r := reader(answer[2:])
	result.Rule, result.Left, result.At = int(answer[1]), r.number(), r.span()
	spans := [...]*int64{&result.Wait, &result.Reset, &result.Full, &result.Backlog}
	for _, span := range spans {
		*span = r.number()
	}
	for i := 0; answer[0] == answeredLong && i < len(spans); i++ {
		*spans[i] += r.number() * 1e6
	}
	if result.Wait > 0 { // a refusal has no backlog, and tells of the block in its place
		result.Backlog, result.Blocked = 0, result.Backlog
	}
	if answer[0] == periodWanted {
		return result
	}
	for range s.usages {
		result.Usage = append(result.Usage, driver.Usage{Used: r.number(), Reset: r.span(), Full: r.span()})
	}
	if s.standing {
		result.Status, r = driver.Status(r[0]), r[1:]
		if result.Stamp, result.Granted = r.number(), r.number(); r.number() > 0 {
			result.Ledger = []byte(r)
		}
	}
	return result
}
