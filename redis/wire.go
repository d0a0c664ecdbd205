package weirredis

import (
	"encoding/binary"
	"math"
	"time"

	weir "github.com/weir/weir/core"
)

// What passes between Go and the script. None of it is stored but the slots,
// and the script is named by its hash, so the two sides can change together.

type verb byte

const (
	verbTake verb = iota
	verbPeek
	verbSettle
	verbBlock
	verbReset
	verbUnblock
	verbRenew
	verbWithdrawn // in the place of a call whose caller has left
)

// The numbers of the kinds in lua/kinds.
const (
	kindWindow   = 1
	kindBucket   = 2
	kindCalendar = 4
	kindLeases   = 6
)

// An answer is a status, a rule's index and eight doubles. Five more follow in a long
// one, the milliseconds of its durations, and then five for each usage.
const (
	answerSize, longSize, usageSize = 2 + 8*8, 5 * 8, 5 * 8

	answered     = 0
	answeredLong = 1
	periodWanted = 2 // the call needs the calendar period around the answer's time
)

type request struct {
	verb         verb
	now          time.Time // zero for the server's clock
	cost, actual int
	span         time.Duration // a block, or a refund's backlog
	at           time.Time     // of the charge to settle
	age          time.Duration
	place        uint64
	rules        []weir.StoreRule
	reports      bool // the answer is to have each rule's usage
	renew        []uint64
	restore      bool
	// instants are those around which calendars send their periods.
	instants []time.Time
}

// leased reports whether the script needs the key of the client's leases.
func (r *request) leased() bool {
	for i := range r.rules {
		if r.rules[i].InFlight {
			return true
		}
	}
	return r.verb == verbReset || r.verb == verbRenew
}

func (r *request) encode() []byte {
	b := append(make([]byte, 0, 72+32*len(r.rules)), byte(r.verb))
	for _, flag := range [...]bool{!r.now.IsZero(), r.leased(), r.reports, r.at.IsZero(), r.restore} {
		if b = append(b, 0); flag {
			b[len(b)-1] = 1
		}
	}
	b = appendTime(b, r.now)
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(r.cost)), uint64(r.actual))
	b = appendSpan(appendTime(appendSpan(b, r.span), r.at), r.age)
	b = append(binary.BigEndian.AppendUint64(b, r.place), byte(len(r.rules)))
	for i := range r.rules {
		b = r.appendRule(b, i)
	}
	for _, place := range r.renew {
		b = binary.BigEndian.AppendUint64(b, place)
	}
	return b
}

func (r *request) appendRule(b []byte, index int) []byte {
	rule := &r.rules[index]
	kind, slot := identify(rule)
	for i := range index {
		if _, other := identify(&r.rules[i]); other == slot&^7 {
			slot++
		}
	}
	b = appendSpan(binary.BigEndian.AppendUint64(append(b, kind), slot), rule.Per)
	b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(b, uint64(rule.Limit)), uint32(rule.Burst))
	if kind != kindCalendar {
		return append(b, 0)
	}
	// A count may last into the next period, after a change of schedule.
	b = append(b, byte(32*len(r.instants)))
	for _, instant := range r.instants {
		for range 2 {
			var begin time.Time
			begin, instant = rule.Schedule.Around(instant)
			b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(begin.UnixMilli())), uint64(instant.UnixMilli()))
		}
	}
	return b
}

// identify returns a rule's kind, and the slot that names its counter. Each further
// rule of one call with the same slot has the next.
func identify(rule *weir.StoreRule) (kind byte, slot uint64) {
	switch {
	case rule.InFlight:
		return kindLeases, 0xfd << 56
	case rule.Period != 0:
		return kindCalendar, 0xfe<<56 | uint64(rule.Period)<<8
	case rule.Burst != 0:
		return kindBucket, uint64(rule.Per)<<4 | 8
	}
	return kindWindow, uint64(rule.Per) << 4
}

// appendSpan writes two numbers that Lua holds exactly: 6 bytes of milliseconds,
// and 3 of the nanoseconds over.
func appendSpan(b []byte, d time.Duration) []byte {
	ms, ns := uint64(d/1e6), uint32(d%1e6)
	return append(binary.BigEndian.AppendUint64(b, ms<<16|uint64(ns>>8)), byte(ns))
}

func appendTime(b []byte, t time.Time) []byte {
	if t.IsZero() {
		return appendSpan(b, 0)
	}
	return appendSpan(b, time.Duration(t.UnixNano()))
}

// sizeOfAnswer returns the length of the answer that reply begins with.
func sizeOfAnswer(reply string, usages int) int {
	switch {
	case reply != "" && reply[0] == answered:
		return answerSize + usages*usageSize
	case reply != "" && reply[0] == answeredLong:
		return answerSize + longSize + usages*usageSize
	}
	return answerSize
}

// A reader takes whole numbers, as little-endian doubles, from the front of an answer.
type reader string

func (r *reader) number() int64 {
	bits := binary.LittleEndian.Uint64([]byte((*r)[:8]))
	*r = (*r)[8:]
	return int64(math.Float64frombits(bits))
}

func (r *reader) count() int          { return int(min(r.number(), math.MaxInt)) }
func (r *reader) span() time.Duration { return time.Duration(r.number()*1e6 + r.number()) }

func decodeAnswer(answer string) (result weir.StoreResult, usage []weir.StoreUsage) {
	r := reader(answer[2:])
	result.Rule, result.Remaining, result.At = int(answer[1]), r.count(), time.Unix(0, int64(r.span()))
	spans := [...]*time.Duration{&result.RetryAfter, &result.NextChange, &result.FullAfter, &result.Backlog, &result.BlockedFor}
	for _, span := range spans {
		*span = time.Duration(r.number())
	}
	for i := 0; answer[0] == answeredLong && i < len(spans); i++ {
		*spans[i] += time.Duration(r.number()) * time.Millisecond
	}
	for len(r) > 0 {
		usage = append(usage, weir.StoreUsage{Used: r.count(), ResetAfter: r.span(), FullAfter: r.span()})
	}
	return result, usage
}
