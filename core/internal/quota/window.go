package quota

import (
	"encoding/binary"

	"github.com/weir/weir/core/driver"
)

// A window's counter is a queue of records, each of hits that leave together. Ends is
// when the newest leaves. The others are in Log, oldest first, each as two
// varints: its hits, which are never 0, and how long after it the next leaves.
// That is 2 to 12 bytes, where a struct would take 16.
type window struct{}

// The Values of a window.
const (
	newestHits = iota // 0 only if the window is empty
	loggedHits        // the sum over Log
	logSpan           // how long before the newest record the oldest leaves
)

const (
	// maxExact is the largest limit at which a window records each hit apart.
	maxExact = 100
	// maxForced logged records are the most to which a forced charge adds another.
	// No limit bounds those, and Redis's format has room for 255.
	maxForced = 128
)

func init() { kinds[driver.Window] = window{} }

// grain is the span within which hits share a record, and so the time of the
// latest of them. It holds a window to about 100 records whatever its limit.
func grain(terms *driver.Terms) int64 {
	if terms.Limit > maxExact {
		return terms.Per / 100
	}
	return 1
}

func (window) adopt(c *Counter, terms *driver.Terms, _ Time) { c.Terms = *terms }

func (w window) try(c *Counter, _ *driver.Rule, at Time, d demand) (v driver.Verdict) {
	if w.oldestEnds(c) <= at.Now {
		w.expire(c, at.Now)
	}
	v.Left = c.Limit - w.hits(c)
	if d.cost > v.Left {
		v.Wait = w.endOfHit(c, d.cost-v.Left) - at.Now
	} else if d.record {
		w.record(c, at.Now, d.cost, true)
		v.Left -= d.cost
	}
	if v.Left < c.Limit {
		v.Reset = w.oldestEnds(c) - at.Now
	}
	return v
}

func (window) hits(c *Counter) int64       { return c.Values[newestHits] + c.Values[loggedHits] }
func (window) oldestEnds(c *Counter) int64 { return c.Ends - c.Values[logSpan] }

// readRecord returns the first record of a log, and the rest.
func readRecord(log []byte) (hits, gap int64, rest []byte) {
	hits, rest = readNumber(log)
	gap, rest = readNumber(rest)
	return hits, gap, rest
}

func appendRecord(log []byte, hits, gap int64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(log, uint64(hits)), uint64(gap))
}

// expire forgets the records that have left by now.
func (w window) expire(c *Counter, now int64) {
	if c.Ends <= now {
		c.Values, c.Log = [3]int64{}, c.Log[:0]
		return
	}
	for len(c.Log) > 0 && w.oldestEnds(c) <= now {
		w.dropOldest(c)
	}
}

func (window) dropOldest(c *Counter) {
	hits, gap, rest := readRecord(c.Log)
	c.Values[loggedHits] -= hits
	c.Values[logSpan] -= gap
	c.Log = rest
}

// record adds hits to the newest record, which then leaves with them, or to a new
// one if its grain has passed.
func (w window) record(c *Counter, now, hits int64, mayPush bool) {
	ends := now + c.Per
	if mayPush && uint64(ends-c.Ends) > uint64(now)%uint64(grain(&c.Terms)) {
		w.push(c, ends, hits)
		return
	}
	if len(c.Log) > 0 && ends > c.Ends {
		w.delayNewest(c, ends-c.Ends)
	}
	c.Ends = ends
	c.Values[newestHits] += hits
}

// force saturates at MaxCount hits by dropping the oldest. That changes no answer:
// until they would have left, the newer ones alone fill any window.
func (w window) force(c *Counter, rule *driver.Rule, at Time, cost, age int64) {
	if age >= c.Per {
		return
	}
	w.adopt(c, &rule.Terms, at) // for its grain
	w.expire(c, at.Now)
	cost = min(cost, driver.MaxCount)
	for over := w.hits(c) + cost - driver.MaxCount; over > 0; over = w.hits(c) + cost - driver.MaxCount {
		w.dropHits(c, over)
	}
	w.record(c, at.Now, cost, w.records(c) < maxForced)
}

// dropHits takes up to hits out of the oldest record.
func (w window) dropHits(c *Counter, hits int64) {
	if len(c.Log) == 0 {
		c.Values[newestHits] -= hits
		return
	}
	oldest, _, _ := readRecord(c.Log)
	if oldest <= hits {
		w.dropOldest(c)
		return
	}
	// The shorter varint ends where the old one did.
	_, rest := readNumber(c.Log)
	fewer := binary.AppendUvarint(nil, uint64(oldest-hits))
	c.Log = c.Log[len(c.Log)-len(rest)-len(fewer):]
	copy(c.Log, fewer)
	c.Values[loggedHits] -= hits
}

func (window) records(c *Counter) (logged int) {
	for _, b := range c.Log {
		logged += int(^b >> 7) // only the last byte of a varint is below 0x80
	}
	return logged / 2
}

// delayNewest widens the gap before the newest record, which ends the log.
func (window) delayNewest(c *Counter, by int64) {
	start := len(c.Log) - 1
	for c.Log[start-1] >= 0x80 { // only the last byte of a varint is below
		start--
	}
	gap, _ := readNumber(c.Log[start:])
	c.Log = binary.AppendUvarint(c.Log[:start], uint64(gap+by))
	c.Values[logSpan] += by
}

// endOfHit returns when the nth oldest hit leaves.
func (w window) endOfHit(c *Counter, nth int64) int64 {
	if nth > c.Values[loggedHits] {
		return c.Ends
	}
	ends := w.oldestEnds(c)
	for hits, gap, rest := readRecord(c.Log); nth > hits; hits, gap, rest = readRecord(rest) {
		nth, ends = nth-hits, ends+gap
	}
	return ends
}

// refund takes a hit out of the record that holds it: the oldest that is no
// older than the hit, if that is in the hit's grain. If it is not, the client
// was reset since.
func (w window) refund(c *Counter, rule *driver.Rule, at Time, h hit) {
	hitEnds := h.at + c.Per
	if hitEnds <= at.Now || hitEnds > c.Ends {
		return
	}
	size := grain(&rule.Terms)
	grainEnds := hitEnds - h.at%size + size

	// The queue is built again in place. Writing never overtakes reading, since
	// fewer hits take no more bytes, nor does one gap in the place of two.
	ends, newest, log := w.oldestEnds(c), c.Values[newestHits], c.Log
	c.Ends, c.Values, c.Log = 0, [3]int64{}, c.Log[:0]
	for last := false; !last; {
		hits, gap := newest, int64(0)
		if last = len(log) == 0; !last {
			hits, gap, log = readRecord(log)
		}
		if ends >= hitEnds && ends < grainEnds {
			hits, grainEnds = max(0, hits-(h.cost-h.keep)), 0
		}
		if hits > 0 {
			w.push(c, ends, hits)
		}
		ends += gap
	}
}

// push adds a record that is newer than all others.
func (window) push(c *Counter, ends, hits int64) {
	if newest := c.Values[newestHits]; newest > 0 {
		c.Log = appendRecord(c.Log, newest, ends-c.Ends)
		c.Values[loggedHits] += newest
		c.Values[logSpan] += ends - c.Ends
	}
	c.Ends, c.Values[newestHits] = ends, hits
}

func (w window) untilFull(c *Counter, _ *driver.Rule, at Time) int64 { return w.lasts(c, at) }

func (window) lasts(c *Counter, at Time) int64 { return c.Ends - at.Now }

func (w window) spent(c *Counter, at Time) int64 {
	w.expire(c, at.Now)
	return w.hits(c)
}

func (window) span(terms *driver.Terms) int64 { return terms.Per }

// readNumber returns the varint that starts a log, and the rest.
func readNumber(log []byte) (number int64, rest []byte) {
	value, size := binary.Uvarint(log)
	if size <= 0 {
		return driver.MaxCount, nil // the log is damaged; this ends any walk through it
	}
	return int64(value), log[size:]
}
