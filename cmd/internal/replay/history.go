package replay

import (
	"encoding/binary"
	"slices"
	"time"
)

// spans are the lengths of time in which peaks are found, each with its unit in a rate
// and its name. A hundredth of each is a multiple of a hundredth of the one before.
var spans = [...]struct {
	length     time.Duration
	unit, name string
}{
	{time.Second, "s", "second"}, {time.Minute, "min", "minute"}, {time.Hour, "h", "hour"}, {24 * time.Hour, "day", "day"},
}

const (
	minuteSpan = 1
	// maxExact is the most that a span can hold before its records are merged. A client's
	// history therefore has a bounded size, however many lines it has.
	maxExact = 500
)

// A history is one client's last day, with its peak in each span. The zero history is empty.
//
// Its log is a queue of records, oldest first, each of two varints: the time since the
// record before, and a cost. Each span has a window on the end of that one log.
type history struct {
	log     []byte
	latest  int64 // the Unix nanosecond of the last record
	windows [len(spans)]window
}

// A window is the records that are less than a span old.
type window struct {
	start     int   // in the log
	before    int64 // the time of the record before start
	sum, peak int64
}

// add takes a request that is no earlier than the last. One that does not stay, since it
// is refunded, still needed room when it came.
func (h *history) add(now, cost int64, stays bool) {
	for i := range h.windows {
		w := &h.windows[i]
		for oldest := now - int64(spans[i].length); w.start < len(h.log); {
			gap, spent, size := readRecord(h.log[w.start:])
			if w.before+gap > oldest {
				break
			}
			w.start, w.before, w.sum = w.start+size, w.before+gap, w.sum-spent
		}
		w.peak = max(w.peak, w.sum+cost)
	}
	if !stays {
		return
	}
	var room [2 * binary.MaxVarintLen64]byte
	record := appendRecord(room[:0], now-h.latest, cost)
	if len(h.log)+len(record) > cap(h.log) {
		h.compact()
	}
	h.log, h.latest = append(h.log, record...), now
	for i := range h.windows {
		h.windows[i].sum += cost
	}
}

// compact drops what is over a day old and thins what is crowded. It leaves a share of the
// log free, so that its cost is spread over the records that fill that.
func (h *history) compact() {
	kept := make([]byte, 0, 4096)
	for i := len(spans) - 1; i >= 0; i-- {
		w, end := &h.windows[i], len(h.log)
		if i > 0 {
			end = h.windows[i-1].start
		}
		records := h.log[w.start:end] // those that are in no shorter span
		if w.start = len(kept); w.sum > maxExact {
			kept = appendThinned(kept, records, w.before, int64(spans[i].length/100))
		} else {
			kept = append(kept, records...)
		}
	}
	h.log = append(slices.Grow(h.log[:0], len(kept)+len(kept)/4+8), kept...)
}

// appendThinned merges the records of each grain of time into its last one, as a limiter's
// window does.
func appendThinned(log, records []byte, before, grain int64) []byte {
	at, sum := before, int64(0)
	for len(records) > 0 {
		gap, cost, size := readRecord(records)
		if sum > 0 && (at+gap)/grain != at/grain {
			log, before, sum = appendRecord(log, at-before, sum), at, 0
		}
		records, at, sum = records[size:], at+gap, sum+cost
	}
	if sum > 0 {
		log = appendRecord(log, at-before, sum)
	}
	return log
}

// appendRecord keeps a gap of whole seconds, as most logs have, as a negative count of them.
func appendRecord(log []byte, gap, cost int64) []byte {
	if gap%int64(time.Second) == 0 {
		gap /= -int64(time.Second)
	}
	return binary.AppendUvarint(binary.AppendVarint(log, gap), uint64(cost))
}

func readRecord(log []byte) (gap, cost int64, size int) {
	gap, gapSize := binary.Varint(log)
	if gap < 0 {
		gap *= -int64(time.Second)
	}
	spent, costSize := binary.Uvarint(log[gapSize:])
	return gap, int64(spent), gapSize + costSize
}
