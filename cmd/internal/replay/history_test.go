package replay

import (
	"testing"
	"time"
)

func TestAHistoryStaysSmallHoweverManyLinesItHas(t *testing.T) {
	for _, gap := range []time.Duration{0, time.Microsecond, 777 * time.Millisecond, time.Hour} {
		var h history
		for i := range int64(200_000) {
			h.add(1e18+i*int64(gap), 1, true)
		}
		if cap(h.log) > 8<<10 {
			t.Errorf("a line every %v takes %d bytes", gap, cap(h.log))
		}
	}
}
