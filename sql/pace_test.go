package weirsql

import (
	"testing"
	"time"
)

func TestRestsGrowWhileOthersWriteAndThenShrink(t *testing.T) {
	var p pace
	play := func(batches int, lockedOut bool, held, want time.Duration, wantRivals bool) {
		t.Helper()
		var rest time.Duration
		var rivals bool
		for range batches {
			if lockedOut {
				p.lockedOut()
			}
			rest, rivals = p.after(held)
		}
		if rest != want || rivals != wantRivals {
			t.Errorf("got a rest of %v and rivals %t, want %v and %t", rest, rivals, want, wantRivals)
		}
	}
	const ms = time.Millisecond
	play(1, false, 8*ms, 2*ms, false)
	play(1, true, 8*ms, 3*ms, true)
	play(100, true, ms, 16*ms, true)
	play(1, true, 8*ms, 50*ms, true)
	play(15, false, 8*ms, 2*ms, false)
}
