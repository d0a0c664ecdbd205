package weir

import (
	"encoding/binary"
	"net/http"
	"strings"
	"sync/atomic"
)

// A trail lets a gate see that an earlier one has charged the same request.
//
// A gate leaves a mark in the spare capacity of X-RateLimit-Reset's values,
// where nothing sends it and no allocation is needed. Only a gate that finds
// quota headers already set looks for one. If other middleware copies or
// replaces the header, the mark is lost, and with it only a finding.
//
// A mark is markPrefix and then the serial of each engine that was charged,
// other than through Costing.
type trail struct {
	own    string
	joined atomic.Pointer[string] // the last mark made of an earlier one and own
}

const (
	markPrefix   = "\x00weir"
	serialLength = 8
	maxMark      = 64 * serialLength // in case a request is routed in a loop
)

func (t *trail) init(limiters []*Limiter) {
	mark := []byte(markPrefix)
	for _, l := range limiters {
		if l.cost == 0 {
			mark = binary.BigEndian.AppendUint64(mark, l.engine.serial)
		}
	}
	t.own = string(mark)
}

// follow reports the charges that the mark in h already has. It adds the gate's
// own to that mark, and returns the result.
func (t *trail) follow(h http.Header, charges []charge) string {
	values := h[resetHeader]
	if len(values) != 1 || cap(values) != 2 || !strings.HasPrefix(values[:2][1], markPrefix) {
		return t.own
	}
	mark, added := &values[:2][1], t.own[len(markPrefix):]
	for i := range charges {
		if c := &charges[i]; !c.skipped && isMarked(*mark, c.engine) && isMarked(t.own, c.engine) {
			c.engine.doctor.chargedTwice()
		}
	}
	if len(*mark) > maxMark {
		return *mark
	}
	joined := t.joined.Load()
	if joined == nil || len(*joined) != len(*mark)+len(added) || !strings.HasPrefix(*joined, *mark) {
		both := *mark + added
		joined = &both
		t.joined.Store(joined)
	}
	*mark = *joined
	return *mark
}

func isMarked(mark string, e *engine) bool {
	var serial [serialLength]byte
	binary.BigEndian.PutUint64(serial[:], e.serial)
	for rest := mark[len(markPrefix):]; len(rest) >= serialLength; rest = rest[serialLength:] {
		if rest[:serialLength] == string(serial[:]) {
			return true
		}
	}
	return false
}
