package weirredis

import (
	"encoding/binary"
	"math/bits"
	"time"

	weir "github.com/weir/weir/core"
)

// What passes between Go and the script. None of it is stored but the slot,
// and the script is named by its hash, so the two sides can change together.

type verb byte

const (
	verbTake verb = iota
	verbPeek
	verbRefund
	verbBlock
	verbReset
)

const (
	stampSize   = 16
	requestSize = 6 + 3*stampSize
	ruleSize    = 28 + stampSize
	answerSize  = 5 + 4*stampSize
)

type request struct {
	verb  verb
	now   time.Time // zero for the server's clock
	cost  int
	span  time.Duration // a block, or a refund's backlog
	at    int64         // of the hit to refund
	rules []weir.StoreRule
}

func (r *request) encode() []byte {
	b := append(make([]byte, 0, requestSize+ruleSize*len(r.rules)), byte(r.verb))
	if r.now.IsZero() {
		b = appendStamp(append(b, 0), 0)
	} else {
		b = appendStamp(append(b, 1), r.now.UnixNano())
	}
	b = binary.BigEndian.AppendUint32(b, uint32(r.cost))
	b = appendStamp(appendStamp(b, int64(r.span)), r.at)
	for i, rule := range r.rules {
		b = binary.BigEndian.AppendUint64(b, slot(rule, r.rules[:i]))
		b = appendStamp(b, int64(rule.Per))
		b = binary.BigEndian.AppendUint32(b, uint32(rule.Limit))
		b = binary.BigEndian.AppendUint32(b, uint32(rule.Burst))
		b = binary.BigEndian.AppendUint64(b, grain(rule))
		b = binary.BigEndian.AppendUint32(b, maxHidden(rule))
	}
	return b
}

// slot names a rule's counter: its period, its algorithm, and how many of the
// rules before it have both the same.
func slot(rule weir.StoreRule, before []weir.StoreRule) uint64 {
	id := uint64(rule.Per) << 4
	if rule.Burst != 0 {
		id |= 8
	}
	for _, other := range before {
		if other.Per == rule.Per && (other.Burst == 0) == (rule.Burst == 0) {
			id++
		}
	}
	return id
}

// grain is the span within which a window's hits share a record.
func grain(rule weir.StoreRule) uint64 {
	if rule.Limit > 100 {
		return uint64(rule.Per / 100)
	}
	return 1
}

// maxHidden is the most that a bucket remembers spending above its burst: what
// it refills in ten years, up to the largest count.
func maxHidden(rule weir.StoreRule) uint32 {
	const tenYears, maxCount = 87_660 * time.Hour, 1_000_000_000
	hi, lo := bits.Mul64(uint64(tenYears), uint64(rule.Limit))
	if hi >= uint64(rule.Per) {
		return maxCount
	}
	tokens, _ := bits.Div64(hi, lo, uint64(rule.Per))
	return uint32(min(tokens, maxCount))
}

func decodeAnswer(answer string) weir.StoreResult {
	return weir.StoreResult{
		Rule:       int(answer[0]),
		Remaining:  int(number(answer[1:5])),
		RetryAfter: time.Duration(stamp(answer[5:])),
		NextChange: time.Duration(stamp(answer[5+stampSize:])),
		Backlog:    time.Duration(stamp(answer[5+2*stampSize:])),
		At:         time.Unix(0, stamp(answer[5+3*stampSize:])),
	}
}

// appendStamp writes a time or duration as two numbers that Lua holds exactly:
// milliseconds, and the nanoseconds over.
func appendStamp(b []byte, nanos int64) []byte {
	b = binary.BigEndian.AppendUint64(b, uint64(nanos/1e6))
	return binary.BigEndian.AppendUint64(b, uint64(nanos%1e6))
}

func stamp(s string) int64 { return number(s[:8])*1e6 + number(s[8:stampSize]) }

func number(bigEndian string) (n int64) {
	for i := range len(bigEndian) {
		n = n<<8 | int64(bigEndian[i])
	}
	return n
}
