package ledger

import (
	"math"

	"github.com/weir/weir/core/driver"
)

// A kind is the rule of one kind of quota. It takes counts by value, which keeps them off the heap.
type kind interface {
	// renew starts the count afresh if that is due, or if it is zero.
	renew(c Count, rule *driver.Rule, now int64) Count
	// renews returns when that is next due, or 0 for never.
	renews(c Count, rule *driver.Rule, now int64) int64
	// begins returns when the period began that holds a stamp.
	begins(rule *driver.Rule, stamp int64) int64
	// lapses returns when the count may be dropped.
	lapses(c Count, per int) int64
}

// kinds are by a rule's Per.
var kinds = [...]kind{total{}, calendar{}, calendar{}, calendar{}, calendar{}}

// A Span is the charges from Begin on, of which the latest was made at Last.
type Span struct{ Begin, Last, Used int64 }

// A Count is what a client has spent under the quotas of one kind of period. It is zero if
// its End is.
type Count struct {
	Span
	// Earlier is the count before this one. It need not be of the period just before.
	Earlier Span
	// End is that of the period in which the count began.
	End int64
	// Hastened says that a change of schedule began it before the End of the last.
	Hastened bool
	// Limit is that of the rule that it was last charged under. Granted adds to it, and so
	// does Carried, which is the unspent grants of an earlier count.
	Limit, Granted, Carried int64

	Notice
}

// A Notice is how much of a count has been told of, in percent.
type Notice struct {
	// The Claim by Teller told of the shares above From, up to Told.
	From, Told uint16
	Teller     uint32
	// Anchor is what a Total had counted at its last grant. Its share is of the rest.
	Anchor int64
	// Peak is the most that had been told when a higher limit rearmed the shares, up to maxPeak.
	// Replicas learn of a new plan one by one, so the lower limit may come back, and must not
	// tell of those again.
	Peak uint8
}

// maxPeak stands for any share. It leaves a bit of its byte for Hastened.
const maxPeak = 127

// Extra returns what grants add to the limit.
func (c *Count) Extra() int64 { return c.Granted + c.Carried }

// Spent is Used, which may be below 0 where a store has lost a charge but not its refund.
func (c *Count) Spent() int64 { return max(c.Used, 0) }

// Share returns how much is used, in whole percent. It is worked out as in Lua.
func (c *Count) Share() uint16 {
	used, limit := max(c.Used-c.Anchor, 0), c.Limit+c.Extra()-c.Anchor
	if limit <= 0 {
		return uint16(100 * min(used, 1))
	}
	return uint16(min(float64(used)*100/float64(limit), math.MaxUint16))
}

// Previous returns the final count of the period just before the present one.
func (c *Count) Previous(rule *driver.Rule, now int64) int64 {
	if kind := kinds[rule.Per]; c.Earlier.Last < kind.begins(rule, min(kind.begins(rule, now), c.Begin)-1) {
		return 0
	}
	return max(c.Earlier.Used, 0)
}

// Begins returns when the rule's period began that holds a stamp. That of a Total is 0.
func Begins(rule *driver.Rule, stamp int64) int64 { return kinds[rule.Per].begins(rule, stamp) }

func (c *Count) lapses(per int) int64 { return kinds[per].lapses(*c, per) }

// unspent returns what is left of the grants, which are spent after the limit.
func (c *Count) unspent() int64 { return max(0, c.Extra()-max(0, c.Used-c.Limit)) }

// adopt brings the count up to date under a rule.
func (c *Count) adopt(rule *driver.Rule, now int64) {
	*c = kinds[rule.Per].renew(*c, rule, now)
	before := c.Limit
	switch c.Limit = rule.Limit; {
	case c.Limit > before:
		peak := uint8(min(max(c.Told, uint16(c.Peak)), maxPeak))
		c.rearm()
		c.Peak = peak
	case c.Limit < before:
		told := c.Share()
		if c.Peak < maxPeak {
			told = min(told, uint16(c.Peak))
		}
		if told > c.Told {
			c.From, c.Told, c.Teller = 0, told, 0
		}
	}
}

// rearm lets the shares be told again that a higher limit has put ahead.
func (c *Count) rearm() {
	if share := c.Share(); share < c.Told {
		c.Notice = Notice{Told: share, Anchor: c.Anchor}
	}
}

func (c *Count) spanAt(stamp int64) *Span {
	switch {
	case c.End == 0 || stamp < c.Earlier.Begin:
		return nil
	case stamp < c.Begin:
		return &c.Earlier
	}
	return &c.Span
}

func (c *Count) post(stamp, amount int64, isGrant bool) {
	switch span := c.spanAt(stamp); {
	case isGrant && span == &c.Span:
		c.Granted += amount
	case !isGrant && span != nil:
		span.Used = saturate(span.Used + amount)
	}
}

func saturate(sum int64) int64 { return min(max(sum, -driver.MaxCharge), driver.MaxCharge) }

// date gives a charge with the given stamp a span to count in, unless it is too old.
func (c *Count) date(rule *driver.Rule, stamp, now int64) {
	if c.Last <= now { // else it is the clock that ran ahead, which only the present can mend
		now = max(stamp, c.Last, c.Begin)
	}
	if *c = kinds[rule.Per].renew(*c, rule, now); c.Limit == 0 {
		c.Limit = rule.Limit
	}
	if stamp < c.Begin {
		if begin := Begins(rule, stamp); begin > c.Earlier.Last {
			c.Earlier = Span{Begin: begin}
		}
	}
	if span := c.spanAt(stamp); span != nil {
		span.Last = max(span.Last, stamp)
	}
}
