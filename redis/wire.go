package weirredis

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/weir/weir/core/driver"
)

// What passes between Go and the script. None of it is stored but the slots,
// and the script is named by its hash, so the two sides can change together.

// verbWithdrawn stands in the place of a call whose caller has left.
const verbWithdrawn = 255

// An answer is a status, a rule's index and eight doubles. Five more follow in a long
// one, the milliseconds of its durations, and then five for each usage. If the call touches
// the ledger, a status and three doubles come next: the last is the length of the ledger that follows.
const (
	answerSize, longSize, usageSize, standingSize = 2 + 8*8, 5 * 8, 5 * 8, 1 + 3*8

	answered     = 0
	answeredLong = 1
	periodWanted = 2 // the call needs the calendar period around the answer's time
)

// isLeased reports whether the script needs the key of the client's leases.
func isLeased(op *driver.Op) bool {
	return op.Plan.Holder >= 0 || op.Verb == driver.Reset || op.Verb == driver.Unthrottle
}

func encode(op *driver.Op, instants []int64) []byte {
	b := make([]byte, 0, 72+32*len(op.Plan.Rules)+128*len(instants))
	b = append(b, byte(op.Verb), flag(!op.Now.IsZero()), flag(isLeased(op)), flag(op.Report), flag(op.Touches())+flag(op.Entry != nil), flag(op.Restore))
	var now int64
	if !op.Now.IsZero() {
		now = op.Now.UnixNano()
	}
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(appendSpan(b, now), uint64(op.Cost)), uint64(op.Actual))
	b = appendSpan(appendSpan(appendSpan(b, op.Span+op.Backlog), op.At), op.Age) // no verb has both of the first
	b = append(binary.BigEndian.AppendUint64(b, op.Place), byte(len(op.Plan.Rules)))
	for i := range op.Plan.Rules {
		b = appendRule(b, &op.Plan.Rules[i], instants)
	}
	for _, place := range op.Places {
		b = binary.BigEndian.AppendUint64(b, place)
	}
	if op.Touches() {
		b = appendPosting(b, op)
	}
	return b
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

func appendPosting(b []byte, op *driver.Op) []byte {
	entry := cmp.Or(op.Entry, &driver.Entry{})
	b = append(appendUint(appendUint(appendUint(b, uint64(op.Amount), 8), uint64(op.Stamp), 6), op.ID, 8), byte(op.Plan.Longest+1))
	b = appendUint(b, entry.Book, 8)
	for _, n := range [...]uint32{entry.Round, entry.Number, entry.Done} {
		b = appendUint(b, uint64(n), 3)
	}
	return append(appendUint(appendUint(b, uint64(entry.History), 6), uint64(entry.Since), 6), entry.Ledger...)
}

func appendRule(b []byte, rule *driver.Rule, instants []int64) []byte {
	b = appendSpan(binary.BigEndian.AppendUint64(append(b, byte(rule.Kind)), slotOf(&rule.Terms)), rule.Per)
	b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(b, uint64(rule.Limit)), uint32(rule.Burst)+uint32(flag(rule.Soft))) // a quota has no burst
	if rule.Kind != driver.Calendar {
		return append(b, 0)
	}
	// A count may last into the next period, after a change of schedule.
	b = append(b, byte(32*len(instants)))
	for _, instant := range instants {
		period := rule.PeriodAround(instant)
		for _, p := range [...]driver.Period{period, rule.PeriodAround(period.End)} {
			b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(p.Begin/1e6)), uint64(p.End/1e6))
		}
	}
	return b
}

// slotOf returns the number that names the counter of a rule.
func slotOf(terms *driver.Terms) uint64 {
	slot := uint64(terms.Per) << 4
	switch terms.Kind {
	case driver.InFlight:
		slot = 0xfd << 56
	case driver.Calendar, driver.Total:
		slot = 0xfe << 56 // it has no counter of its own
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
	spans := [...]*int64{&result.Wait, &result.Reset, &result.Full, &result.Backlog, &result.Blocked}
	for _, span := range spans {
		*span = r.number()
	}
	for i := 0; answer[0] == answeredLong && i < len(spans); i++ {
		*spans[i] += r.number() * 1e6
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
